//! Serves the sandboxed providers to an engine that tfbox did not start.
//!
//! Such an engine starts a plugin for each provider configuration in each phase. Each is only a
//! relay to one host for the whole run, so the cancel, the locks and the journal span them all.

mod log;
mod ordering_check;
pub mod relay;
pub mod server;
