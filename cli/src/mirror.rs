//! Serves the sandboxed providers to an engine that tfbox did not start.
//!
//! Such an engine starts a plugin for each provider configuration in each phase. Each plugin is
//! only a [`relay`] to one [`server`] process (the host process, in the user docs), so
//! cancellation, the locks and the journal span the whole run.

mod log;
mod ordering_check;
pub mod relay;
pub mod server;
