//! Resolves and compares paths, so that no other spelling of a path gets past a rule.

mod hidden;
pub(crate) mod names;
pub(crate) mod resolve;

pub(crate) use hidden::HiddenFiles;
