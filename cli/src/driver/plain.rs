//! Serves the sandboxed providers to an engine that tfbox did not start.
//!
//! Such an engine starts a plugin for each provider configuration in each phase. Each is only a
//! relay to one host for the whole run, so the cancel, the locks and the journal span them all.

mod foresight;
pub mod host;
mod log;
mod meeting;
mod parent;
pub mod relay;

pub use meeting::wait_for_earlier_runs;
