//! The list of `create_before_destroy` flags that a crash leaves in the journal's folder.

use std::fs;

use super::{APPLY, CONFIGURATION, assert_no_flag, journal_folder, start};
use crate::project;

const RELEASED: &str =
    r#"{"format_version":1,"instances":{"restapi_object.group[0]":["restapi_object","1"]}}"#;

#[test]
fn the_first_releases_flags_are_taken_off_and_a_later_format_is_left_alone() {
    let project = project();
    let api = start(&project, CONFIGURATION);
    project.edit_state(|state| {
        state["resources"][0]["instances"][0]["create_before_destroy"] = true.into();
    });
    let file = journal_folder(&project).join("reordered");
    // Decline the apply, because an approved one would make the engine drop the flag itself.
    let decline = || project.tfbox("apply -var on=false").input("no\n").fails();

    fs::write(&file, RELEASED.replace(":1,", ":2,")).unwrap();
    decline();
    assert!(file.exists());
    assert_eq!(project.instances("restapi_object.group")[0]["create_before_destroy"], true);

    fs::write(&file, RELEASED).unwrap();
    decline();
    assert!(!file.exists());
    assert_no_flag(&project);
    project.tfbox(APPLY).succeeds().says("No changes");
    assert!(api.writes().is_empty());
}
