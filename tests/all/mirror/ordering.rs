//! A delete that needs the driver's ordering.

use std::fs;

use serde_json::Value;
use tfbox_tests::{Project, on_both_engines};

use super::{APPLY, install};
use crate::ordering::{CONFIGURATION, OFF, journal_folder, prepare};

on_both_engines!(a_delete_that_comes_too_soon_is_foreseen_and_fails_at_once);

fn a_delete_that_comes_too_soon_is_foreseen_and_fails_at_once(project: Project) {
    let api = prepare(&project, CONFIGURATION);
    install(&project);
    project.plain(APPLY).succeeds().never_says("too soon");
    api.take_requests();

    let advice = "deletes restapi_object.group[0] before it updates restapi_object.server";
    project.plain("plan -var on=false -out=saved").succeeds().says("too soon").says(advice);
    project.plain("apply saved").fails().says("Still in use").says(advice);
    project.plain(OFF).fails().says("Still in use").says("`tfbox apply`");
    assert_eq!(api.writes(), ["DELETE /groups/1"; 2]);
}

#[test]
fn what_the_first_release_foresaw_is_used_and_a_later_format_is_not() {
    const RELEASED: &str = r#"[{"object":["restapi_object","1"],"address":"restapi_object.group[0]","is_replaced":false,"user":["restapi_object","1"],"user_address":"restapi_object.stored"}]"#;
    let project = crate::project();
    let _api = prepare(&project, CONFIGURATION);
    project.append("tfbox.toml", r#"timeouts.delete = "2s""#);
    install(&project);
    project.plain(APPLY).succeeds();
    let apply_with = |stored: &str| {
        project.plain("plan -var on=false -out=saved").succeeds();
        let file = journal_folder(&project).join("foreseen");
        let written: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        assert_eq!(written["format_version"], 1);
        fs::write(file, stored).unwrap();
        project.plain("apply saved").fails()
    };

    apply_with(RELEASED).says("before it updates restapi_object.stored");
    let later = format!(r#"{{"format_version":2,"conflicts":{RELEASED}}}"#);
    apply_with(&later).says("timeouts.delete").never_says("restapi_object.stored");
}
