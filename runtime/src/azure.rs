//! Azure tokens for a program's own requests, got as the engine's `azurerm` backend gets them.

pub use crate::credentials::azure::{Login, Sender, Settings};
