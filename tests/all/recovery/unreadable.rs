//! If no read can find a created object, the create fails, and reruns don't create duplicates.

use tfbox_tests::{Api, Project, Reply, Signal, on_both_engines};

use super::{ADDRESS, APPLY, assert_agree, configure, listed, start};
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

    project.edit("main.tf", "/objects/", "/objects");
    project.tfbox(APPLY).fails().says("--id ID");
    let [doubt] = &listed(&project, "in_doubt")[..] else { panic!("not one entry") };
    project.tfbox(&format!("recover {} --id 1", doubt["entry"].as_str().unwrap())).succeeds();
    project.apply().says("took over 1 object");
    assert_agree(&project.instances(ADDRESS), &api, 1);
}

#[test]
fn nor_does_a_202_a_cancel_or_a_new_value_in_each_plan_add_an_object() {
    for (status, is_cancelled, value) in
        [(202, false, "0"), (201, true, "0"), (201, false, "uuid()")]
    {
        let (project, api) = start(1, value);
        api.on("POST", "/", move |request, store| {
            drop(store.serve(request));
            Reply::json(status, store.get("/objects/1").unwrap())
        });
        api.on("GET", "/", |_, _| Reply::empty(404));
        let first = project.tfbox(APPLY).spawn();
        if is_cancelled {
            api.wait_for(2, "GET", "/");
            first.signal_group(Signal::INT);
        }
        first.wait().failed().says("can't be read");

        project.tfbox(APPLY).fails().says("can't be read");
        assert_eq!(api.writes(), ["POST /objects"], "{status} {value}");
    }
}

#[test]
fn after_ten_objects_were_found_only_one_that_is_unlike_them_is_read() {
    let (project, api) = start(30, "0");
    let unlike = r#"resource "restapi_object" "unlike" {
      path       = "/objects"
      read_path  = "/elsewhere/{id}"
      data       = jsonencode({ name = "last" })
      depends_on = [ADDRESS]
    }"#;
    project.append("main.tf", &format!("\n{}", unlike.replace("ADDRESS", ADDRESS)));

    let apply = project.tfbox(&format!("{APPLY} -parallelism=1")).spawn();
    api.wait_for(2, "GET", "/elsewhere/");
    apply.signal_group(Signal::INT);
    apply.wait().failed().says("can't be read");
    let reads = api.requests().into_iter().filter(|it| it.line().starts_with("GET /objects/"));
    assert_eq!(reads.count(), 10);
    assert_eq!(project.instances(ADDRESS).len(), 30);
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
fn a_port_that_drops_its_id_makes_no_other_object_after_an_edit() {
    let project = project();
    let api = LEGACY.start(&project, "", &LEGACY.thing(r#"labels = { drops_id = "yes" }"#));
    api.on("GET", "/", |_, _| Reply::empty(404));
    project.tfbox(APPLY).fails().says("can't be read").says("/objects/1");

    project.edit("main.tf", "red", "blue");
    project.tfbox(APPLY).fails().says("no more are made there").never_says("no reply");
    assert_eq!(api.writes(), ["POST /objects"]);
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
