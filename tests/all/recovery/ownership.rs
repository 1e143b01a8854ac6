//! An entry is never used for an object that state already holds, or for another state.

use std::fs;

use tfbox_tests::{Reply, Signal, guests};

use super::{
    ADDRESS, APPLY, assert_agree, crash, crash_after, listed, start, start_guest, throttle_after,
};

#[test]
fn identical_instances_get_an_object_each_with_target_and_without_refresh() {
    let (project, api) = start(1, "0");
    project.apply();
    project.edit("main.tf", "count = 1", "count = 5");
    crash_after(&project, &api, 2);

    let targeted = project.tfbox(APPLY).arg("-target=restapi_object.a[4]").succeeds();
    targeted.says("took over 1 object").says("1 object made by an interrupted run");
    project.tfbox(APPLY).arg("-refresh=false").succeeds().says("took over 1 object");
    assert_agree(&project.instances(ADDRESS), &api, 5);
}

#[test]
fn an_entry_whose_object_reached_state_is_not_used_for_its_twin() {
    let (project, api) = start(4, "0");
    throttle_after(&api, 2);
    let (mut apply, engine) = project.spawn_with_engine(project.tfbox(APPLY));
    apply.wait_for_output("as the server asked");
    engine.outlive(apply);
    assert_eq!(project.instances(ADDRESS).len(), 2);

    api.behave();
    project.tfbox(APPLY).arg("-refresh=false").succeeds().never_says("took over");
    assert_agree(&project.instances(ADDRESS), &api, 4);
}

#[test]
fn another_workspace_has_another_journal() {
    let (project, api) = start(2, "0");
    crash_after(&project, &api, 1);

    project.tfbox("workspace new other").succeeds();
    assert!(listed(&project, "recoverable").is_empty());
    project.apply().never_says("took over");
    project.tfbox("workspace select default").succeeds();
    project.apply().says("took over 1 object");
    assert_eq!(api.objects("/objects").len(), 4);
}

#[test]
fn a_run_leaves_the_entries_of_one_that_is_still_going_alone() {
    let (project, api) = start(2, "0");
    throttle_after(&api, 1);
    let mut first = project.tfbox(APPLY).arg("-lock=false").arg("-state-out=first").spawn();
    first.wait_for_output("as the server asked");

    api.behave();
    assert!(listed(&project, "recoverable").is_empty());
    project.tfbox(APPLY).arg("-lock=false").succeeds().never_says("took over");
    first.signal(Signal::INT);
    first.wait().failed();
    let ids = project.instances(ADDRESS).into_iter().map(|it| it["attributes"]["id"].clone());
    assert!(ids.into_iter().all(|id| id != "1"));
    assert_eq!(api.objects("/objects").len(), 3);
}

#[test]
fn an_object_that_was_imported_since_is_not_taken_over() {
    let (project, api) = start(2, "0");
    crash_after(&project, &api, 1);

    project.tfbox("import restapi_object.a[1] /objects/1").succeeds();
    project.apply().never_says("took over");
    assert_agree(&project.instances(ADDRESS), &api, 2);
}

#[test]
fn nor_is_one_that_the_same_run_imports() {
    let (project, api) = start(2, "0");
    crash_after(&project, &api, 1);
    project.write("import.tf", "import {\nto = restapi_object.a[1]\nid = \"/objects/1\"\n}");

    project.tfbox(APPLY).finish().never_says("took over");
    fs::remove_file(project.path("import.tf")).unwrap();
    project.apply().never_says("took over");
    assert_agree(&project.instances(ADDRESS), &api, 2);
}

#[test]
fn nor_is_one_that_a_saved_plan_imports() {
    let (project, api) = start(2, "0");
    crash_after(&project, &api, 1);
    project.write("import.tf", "import {\nto = restapi_object.a[1]\nid = \"/objects/1\"\n}");
    project.tfbox("plan -out=saved").succeeds();

    project.tfbox("apply saved").finish().never_says("took over");
    project.apply().never_says("took over");
    assert_agree(&project.instances(ADDRESS), &api, 2);
}

#[test]
fn a_recorded_reply_does_not_hand_out_an_object_that_was_imported() {
    for by_saved_plan in [false, true] {
        let (project, api) = start_guest(guests::NEVER_CHECKPOINTS);
        api.on("GET", "/ready", |_, _| Reply::hang());
        crash(&project, &api, |_| drop(api.wait_for(1, "GET", "/ready")));
        project.append("main.tf", "\nresource \"test_thing\" \"b\" {}");
        if by_saved_plan {
            project.append("main.tf", "import {\nto = test_thing.b\nid = \"1\"\n}");
        } else {
            project.tfbox("import test_thing.b 1").succeeds();
        }
        project.tfbox("plan -out=saved").succeeds();

        project.tfbox("apply saved").fails().says("tfbox recover");
        assert!(project.instances("test_thing.a").is_empty());
    }
}

#[test]
fn an_object_that_was_taken_out_of_state_is_not_taken_back() {
    let (project, api) = start(2, "0");
    throttle_after(&api, 1);
    let (mut apply, engine) = project.spawn_with_engine(project.tfbox(APPLY));
    apply.wait_for_output("as the server asked");
    engine.outlive(apply);

    api.behave();
    project.tfbox("state rm restapi_object.a").succeeds();
    project.apply().never_says("took over");
    assert_eq!(api.objects("/objects").len(), 3);
}
