//! Everything that tfbox itself prints.

pub mod hint;
pub mod logging;
pub mod progress;
pub mod say;
pub mod status;
