//! Decides which of a policy's tables a root module needs. The others are never loaded or built.

use tfbox_engine::{Requirements, State};
use tfbox_runtime::text;

use crate::project::config::Sandboxed;

pub fn is_in_configuration(entry: &Sandboxed, requirements: &Requirements) -> bool {
    // A file that tfbox can't parse names a provider that it uses, in a source or in a type.
    let is_named = |file| {
        text::read(file).map_or(true, |text| text.to_lowercase().contains(&entry.source.type_name))
    };
    requirements.of(&entry.source).next().is_some()
        || requirements.is_partial && requirements.edited.keys().any(|file| is_named(file))
}

/// The engine needs a provider for as long as state has its objects, even if only to delete them.
pub fn is_in_state(entry: &Sandboxed, state: Option<&State>) -> bool {
    state.is_some_and(|state| state.types_of(&entry.source).next().is_some())
}
