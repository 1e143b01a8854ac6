//! Finds the values of `sensitive` variables, so that the run can redact them from what it prints
//! and stores. The engine doesn't tell providers which values are sensitive.

use tfbox_engine::variables::{given, texts};
use tfbox_engine::{Invocation, Requirements, modules};
use tfbox_runtime::{Run, text};

use crate::ui::{hint, say};

pub fn hide(invocation: &Invocation, requirements: &Requirements, run: &Run) {
    say::hide_sensitive_of(run);
    let (variables, files) = (&requirements.variables, requirements.edited.keys());
    let sources = || files.clone().flat_map(|file| text::read(file));
    // The journal must not reveal values that state encryption protects.
    if requirements.encrypts_state {
        run.store_nothing_in_the_clear(&Vec::from_iter(sources()).join(" "));
    }
    // A file that didn't parse may declare a sensitive variable.
    let has_unread = requirements.is_partial && sources().any(|text| text.contains("sensitive"));
    if variables.sensitive.is_empty()
        && variables.literals.is_empty()
        && variables.computed.is_empty()
        && !has_unread
    {
        return;
    }
    run.keep_visible(&hint::tfbox(""));
    let (mut given, is_whole) = given(invocation);
    let mut unknown = variables.computed.clone();
    for (name, default) in &variables.sensitive {
        let mut values = given.remove(name).unwrap_or_default();
        values.extend(default.clone());
        // The engine prompts for a variable that has no value.
        unknown.extend((values.is_empty() || !is_whole).then(|| name.clone()));
        values.iter().flat_map(texts).for_each(|text| run.add_sensitive(&text));
    }
    variables.literals.iter().flat_map(|it| texts(&it.1)).for_each(|text| run.add_sensitive(&text));
    let known =
        Vec::from_iter(variables.sensitive.keys().chain(variables.literals.iter().map(|it| &it.0)));
    let arguments = modules::arguments_fed_by(&unknown, &known, files.clone());
    if !unknown.is_empty() || !arguments.is_empty() || has_unread {
        let others = given
            .values()
            .flatten()
            .flat_map(texts)
            .filter(|_| !variables.taints_others && !has_unread);
        let public = Vec::from_iter(sources().chain(others)).join(" ");
        run.suspect((!has_unread).then_some(arguments), &public);
    }
}
