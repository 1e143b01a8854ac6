//! A create whose object no read can find is an error, and makes one object however often it is run.

use tfbox_tests::{Api, Project, Reply, on_both_engines};

use super::{ADDRESS, APPLY, assert_agree, configure, listed};
use crate::port::LEGACY;
use crate::project;

on_both_engines!(a_path_that_ends_in_a_slash_makes_one_object_in_three_applies);

fn a_path_that_ends_in_a_slash_makes_one_object_in_three_applies(project: Project) {
    let api = Api::start();
    configure(&project, &api, 1, "0");
    project.edit("main.tf", "/objects", "/objects/");
    project.init();
    api.on("GET", "/objects//", |_, _| Reply::empty(404));

    for _ in 0..3 {
        project.tfbox(APPLY).fails().says("was made, but can't be read").says("id: 1");
    }
    assert_eq!(api.writes(), ["POST /objects/"]);

    // With the mistake mended, the create is another one, which makes an object of its own.
    project.edit("main.tf", "/objects/", "/objects");
    project.apply().says("1 write in doubt").says("id 1");
    api.with_store(|store| store.remove("/objects/1"));
    project.tfbox("recover --all --absent").succeeds();
    project.apply().never_says("in doubt");
    assert_agree(&project.instances(ADDRESS), &api, 1);
}

#[test]
fn a_ports_object_that_shows_only_later_is_then_taken_over() {
    let project = project();
    let api = LEGACY.start(&project, "", &LEGACY.thing(""));
    api.on("GET", "/", |_, _| Reply::empty(404));
    for _ in 0..2 {
        let apply = project.tfbox(APPLY).fails();
        apply.says("A new legacy_thing was made, but can't be read").says("id: 1");
    }
    assert_eq!(listed(&project, "in_doubt").len(), 1);

    api.behave();
    project.apply().says("took over 1 object");
    assert_eq!(api.writes(), ["POST /objects"]);
    assert_agree(&project.instances(&LEGACY.address()), &api, 1);
}

#[test]
fn once_the_user_has_deleted_it_another_is_made() {
    let project = project();
    let api = LEGACY.start(&project, "", &LEGACY.thing(""));
    api.on("GET", "/objects/1", |_, _| Reply::empty(404));
    project.tfbox(APPLY).fails().says("--absent");

    api.with_store(|store| store.remove("/objects/1"));
    project.tfbox("recover --all --absent").succeeds();
    project.apply();
    assert_agree(&project.instances(&LEGACY.address()), &api, 1);
}
