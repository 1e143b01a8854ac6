//! Calls a provider as the engine would, without an engine, and checks its behaviour.

mod cancel;
mod client;
pub mod declared;
mod example;
mod exercise;
mod harness;
mod lifecycle;
mod plans;
pub mod probe;
mod report;
mod requests;
mod resource;
pub mod schema;

pub use client::{Client, Plan, Rejected};
pub use example::{Example, Setting, owns};
pub use exercise::{Options, exercise};
pub use harness::{Harness, Loader};
pub use report::{Hint, Report, Reporter, Verdict};
pub use requests::{decode_config, encode};
