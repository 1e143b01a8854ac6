//! A delete that needs the driver's ordering.

use tfbox_tests::{Project, on_both_engines};

use super::{APPLY, install};
use crate::ordering::{CONFIGURATION, OFF, prepare};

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
