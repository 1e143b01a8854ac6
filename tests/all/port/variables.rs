//! A variable that is set, and that a port looks for, is never dropped in silence.

use tfbox_tests::{Project, on_both_engines};

use super::{APPLY, LEGACY, after, applied_trial, follow_advice, result, trial};
use crate::project;

on_both_engines!(one_that_is_not_granted_is_refused_before_any_write);

fn one_that_is_not_granted_is_refused_before_any_write(project: Project) {
    let thing = after(&LEGACY.thing(""), "data.legacy_trial.a");
    let api =
        LEGACY.start(&project, "", &(trial("a", "variable", "NAMESPACE UNSET REGION") + &thing));
    let apply = || project.tfbox(APPLY).env("NAMESPACE", "team-a").env("REGION", "north");

    let refused = apply().fails();
    refused
        .says(r#"allow_env = ["NAMESPACE", "REGION"]"#)
        .says(r#"hide_env = ["NAMESPACE", "REGION"]"#);
    refused.never_says("team-a");
    assert!(api.requests().is_empty());

    follow_advice(&project, &refused, "hide_env");
    apply().succeeds().never_says("Warning");
    assert_eq!(result(&project, "a"), "  ");

    project.edit("tfbox.toml", "hide_env", "allow_env");
    apply().succeeds();
    assert_eq!(result(&project, "a"), "team-a  north");
}

#[test]
fn a_create_that_has_only_computed_without_one_does_not_reach_state() {
    let project = project();
    LEGACY.start(&project, "", &applied_trial("a", "variable", "NAMESPACE"));

    project.tfbox(APPLY).env("NAMESPACE", "team-a").fails().says("hide_env");
    assert!(project.instances("legacy_trial.a").is_empty());
}

#[test]
fn reading_the_whole_list_counts_as_looking_for_those_with_the_providers_name() {
    let project = project();
    LEGACY.start(&project, "", &trial("a", "listed_variable", "LEGACY_REGION"));
    let apply = || project.tfbox(APPLY).env("LEGACY_REGION", "north").env("OTHER_TOKEN", "hunter2");

    let refused = apply().fails();
    refused.says(r#"allow_env = ["LEGACY_REGION"]"#);
    follow_advice(&project, &refused, "allow_env");
    apply().succeeds();
    assert_eq!(result(&project, "a"), "north");
}

#[test]
fn those_of_go_and_of_common_libraries_are_no_cause_to_refuse() {
    let project = project();
    let _api =
        LEGACY.start(&project, "", &(LEGACY.thing("") + &trial("a", "zone", "Europe/Paris")));
    let variables = [
        ("TZ", "UTC"),
        ("TERM", "xterm"),
        ("NO_COLOR", "1"),
        ("LANG", "C"),
        ("ZONEINFO", "/nowhere"),
        ("NO_PROXY", "example.com"),
        ("GODEBUG", "http2client=0"),
        ("GRPC_GO_LOG_SEVERITY_LEVEL", "error"),
        ("TF_LOG_PATH", "log"),
        ("TF_APPEND_USER_AGENT", "pipeline"),
        ("UNREAD_TOKEN", "hunter2"),
    ];

    let apply =
        variables.iter().fold(project.tfbox(APPLY), |run, (name, value)| run.env(name, value));
    apply.succeeds().never_says("Warning");
}
