//! `builtin:azurerm`.
