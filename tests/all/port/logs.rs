//! A port's logs go where a native provider's do.

use std::fs;

use super::{APPLY, LEGACY, MODERN, trial};
use crate::project;

const DEBUG: &str = "about to make first";
const INFO: &str = "the server named it";

#[test]
fn logs_reach_standard_error_or_the_file_at_their_own_level() {
    for provider in [&LEGACY, &MODERN] {
        let project = project();
        let _api = provider.start(&project, "", &provider.thing(""));
        let apply = project.tfbox(APPLY).env("TF_LOG", "info").succeeds();
        assert!(apply.stderr.contains(INFO), "{apply}");
        apply.never_says(DEBUG);

        let file = project.outside("log");
        let again = project.tfbox(APPLY).arg(format!("-replace={}", provider.address()));
        again.env("TF_LOG", "debug").env("TF_LOG_PATH", &file).succeeds().never_says(INFO);
        let log = fs::read_to_string(file).unwrap();
        for (level, message) in [("DEBUG", DEBUG), ("INFO", INFO)] {
            let found = log.lines().any(|line| line.contains(message) && line.contains(level));
            assert!(found, "no {level} line of {} holds {message:?}", provider.name);
        }
    }
}

#[test]
fn a_structured_log_keeps_its_fields() {
    let project = project();
    let _api = MODERN.start(&project, "", &MODERN.thing(""));

    project.tfbox(APPLY).env("TF_LOG_PROVIDER", "info").succeeds().says("tint-red");
}

#[test]
fn nothing_is_printed_unless_it_is_asked_for() {
    let print = trial("a", "print", "noise").replace("\"noise\"", "sensitive(\"noise\")");
    for (provider, more) in [(&LEGACY, print.as_str()), (&MODERN, "")] {
        let project = project();
        let _api = provider.start(&project, "", &(provider.thing("") + more));

        let apply = project.apply();
        apply.never_says(INFO).never_says(DEBUG).never_says("noise");
        assert!(apply.stderr.lines().all(|line| line.starts_with("tfbox: ")), "{apply}");
    }
}
