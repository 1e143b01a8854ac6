//! Neither a denial nor a rule makes the host forget an object.

use tfbox_tests::{Api, Project, Reply, Request, on_both_engines};

use crate::port::LEGACY;
use crate::recovery::{assert_agree, listed};
use crate::{APPLY, DESTROY, project};

on_both_engines!(a_read_that_takes_a_denial_for_gone_fails_and_state_keeps_the_object);

/// Creates one object with a provider that reads by POST, and treats any error in a refresh as
/// meaning that the object is gone.
fn start_reading_by_post(project: &Project) -> Api {
    let api = LEGACY.start(project, r#"reads = "post""#, &LEGACY.thing(""));
    api.on("POST", "/read", |request, store| {
        let path = request.path.replace("/read", "");
        store.serve(&Request { method: "GET".into(), path, ..request.clone() })
    });
    project.apply();
    api
}

fn a_read_that_takes_a_denial_for_gone_fails_and_state_keeps_the_object(project: Project) {
    let api = start_reading_by_post(&project);
    for command in ["plan", APPLY, DESTROY, "apply -refresh-only -auto-approve"] {
        let run = project.tfbox(command).fails();
        run.says("so it stays in state").says(".reads]]").says("/read/objects/1");
        assert_agree(&project.instances(&LEGACY.address()), &api, 1);
    }

    project.append("tfbox.toml", r#"reads = [{ method = "POST", path = "/read" }]"#);
    project.assert_no_changes();
    api.with_store(|store| store.remove("/objects/1"));
    project.tfbox("plan").succeeds().says("1 to add");
}

#[test]
fn the_same_holds_for_a_host_that_is_not_granted_and_a_reply_over_the_limit() {
    let project = project();
    let api = start_reading_by_post(&project);
    project.append("tfbox.toml", r#"reads = [{ method = "POST", path = "/read" }]"#);

    project.edit("tfbox.toml", &api.url(), "https://elsewhere.test");
    project.tfbox(APPLY).fails().says("so it stays in state").says("allow_hosts");
    project.edit("tfbox.toml", "https://elsewhere.test", &api.url());

    project.append("tfbox.toml", r#"limits.body = "1KiB""#);
    api.on("POST", "/read", |_, _| Reply::new(200, " ".repeat(4096)));
    project.tfbox(APPLY).fails().says("so it stays in state").says("limits.body");
    assert_agree(&project.instances(&LEGACY.address()), &api, 1);
}

#[test]
fn an_object_that_a_create_made_with_what_a_rule_calls_a_read_is_tainted() {
    for status in [201, 200] {
        let project = project();
        let api = LEGACY.start(&project, "", &LEGACY.thing(""));
        project.append("tfbox.toml", r#"reads = [{ method = "POST" }]"#);
        api.on("POST", "/", move |request, store| {
            drop(store.serve(request));
            Reply::json(status, store.get("/objects/1").unwrap())
        });
        api.on("GET", "/", |_, _| Reply::empty(500));
        project.tfbox(APPLY).fails();
        assert_eq!(project.instances(&LEGACY.address())[0]["status"], "tainted", "{status}");

        api.behave();
        project.apply().says("1 added, 0 changed, 1 destroyed");
        assert_agree(&project.instances(&LEGACY.address()), &api, 1);
    }
}

#[test]
fn where_that_object_may_be_an_older_one_it_is_in_doubt_instead() {
    let project = project();
    let api = LEGACY.start(&project, r#"creates = "put_name""#, &LEGACY.thing(""));
    project.append("tfbox.toml", r#"reads = [{ method = "PUT" }]"#);
    api.insert("/objects/first", serde_json::json!({ "id": "first" }));
    api.on("GET", "/", |_, _| Reply::empty(500));
    project.tfbox(APPLY).fails().says("in doubt: PUT");

    let [doubt] = &listed(&project, "in_doubt")[..] else { panic!("not one entry") };
    project.tfbox(&format!("recover {} --id first", doubt["entry"].as_str().unwrap())).succeeds();
    api.behave();
    project.apply().says("took over 1 object");
    assert_eq!(api.writes(), ["PUT /objects/first"]);
}
