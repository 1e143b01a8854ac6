//! Decides which of a policy's tables a root module needs. The others are never loaded or built.

use std::path::Path;

use tfbox_engine::{Arguments, Invocation, Requirements, State};
use tfbox_runtime::text;

use crate::project::config::Sandboxed;

pub fn is_used(entry: &Sandboxed, requirements: &Requirements, state: Option<&State>) -> bool {
    is_in_configuration(entry, requirements) || is_in_state(entry, state)
}

pub fn is_in_configuration(entry: &Sandboxed, requirements: &Requirements) -> bool {
    // A file that tfbox can't parse names a provider that it uses, in a source or in a type.
    requirements.of(&entry.source).next().is_some()
        || requirements.of_tests.iter().any(|it| it.meets(&entry.source))
        || requirements.is_partial && requirements.edited.keys().any(|it| is_named_in(entry, it))
}

/// `show` may be given any state file.
pub fn is_shown(entry: &Sandboxed, invocation: &Invocation) -> bool {
    let arguments = Arguments::of(invocation);
    let file = arguments.saved_plan().map(|name| invocation.folder().join(name));
    invocation.command() == "show" && file.is_some_and(|it| it.is_file() && is_named_in(entry, &it))
}

fn is_named_in(entry: &Sandboxed, file: &Path) -> bool {
    text::read(file).map_or(true, |text| text.to_lowercase().contains(&entry.source.type_name))
}

/// The engine needs a provider for as long as state has its objects, even if only to delete them.
pub fn is_in_state(entry: &Sandboxed, state: Option<&State>) -> bool {
    state.is_some_and(|state| state.types_of(&entry.source).next().is_some())
}
