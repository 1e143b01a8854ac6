//! Writes that are answered with a redirect.

use serde_json::{Value, json};
use tfbox_tests::{Api, Project, Reply};

use crate::{APPLY, object, project};

/// A project whose next apply creates `new`, updates `changed` and deletes `gone`. It has two
/// servers: its own, and another that it may reach if `is_granted`.
fn start(is_granted: bool) -> (Project, Api, Api) {
    let (project, own, other) = (project(), Api::start(), Api::start());
    project.use_restapi(&own, r#"bearer_token = "secret""#);
    if is_granted {
        project.edit(
            "tfbox.toml",
            "allow_hosts = [",
            &format!("allow_hosts = [{:?}, ", other.url()),
        );
    }
    project.write("main.tf", object("changed") + &object("gone"));
    project.init();
    project.apply();
    project.write("main.tf", object("changed").replace("red", "blue") + &object("new"));
    own.take_requests();
    (project, own, other)
}

/// Makes `from` answer each write with a redirect to `place(path)`.
fn redirect_writes(from: &Api, status: u16, place: impl Fn(&str) -> String + Send + 'static) {
    from.on("*", "/objects", move |request, store| match request.is_write() {
        true => Reply::empty(status).header("location", &place(&request.path)),
        false => store.serve(request),
    });
}

fn copy_objects(from: &Api, to: &Api) {
    for path in ["/objects/changed", "/objects/gone"] {
        to.insert(path, from.object(path).unwrap());
    }
}

fn sorted_writes(api: &Api) -> Vec<String> {
    let mut writes = api.writes();
    writes.sort();
    writes
}

const WRITES: [&str; 3] = ["DELETE /objects/gone", "POST /objects", "PUT /objects/changed"];

#[track_caller]
fn assert_all_changed(project: &Project, api: &Api) {
    let objects =
        [json!({ "id": "changed", "colour": "blue" }), json!({ "id": "new", "colour": "red" })];
    assert_eq!(api.objects("/objects"), objects);
    project.assert_no_changes();
}

#[track_caller]
fn assert_state_is_as_it_was(project: &Project) {
    for name in ["changed", "gone"] {
        let attributes = project.attributes(&format!("restapi_object.{name}"));
        assert_eq!(attributes["data"], json!({ "colour": "red", "id": name }).to_string());
    }
    assert_eq!(project.instances("restapi_object.new"), [] as [Value; 0]);
}

#[test]
fn a_write_arrives_at_the_apis_new_address_without_the_old_ones_token() {
    for status in [301, 307, 308] {
        let (project, own, other) = start(true);
        copy_objects(&own, &other);
        let url = other.url();
        own.on("*", "/", move |request, _| {
            Reply::empty(status).header("location", &format!("{url}{}", request.path))
        });

        project.apply().says("1 added, 1 changed, 1 destroyed");
        assert_eq!(sorted_writes(&other), WRITES, "{status}");
        assert!(other.requests().iter().all(|it| it.header("authorization").is_none()));
        assert_all_changed(&project, &other);
    }
}

#[test]
fn a_write_that_is_sent_to_a_host_with_no_grant_fails_and_changes_no_state() {
    for status in [301, 302, 303, 307, 308] {
        let (project, own, other) = start(false);
        let url = other.url();
        redirect_writes(&own, status, move |path| format!("{url}{path}"));

        project.tfbox(APPLY).fails().says("allow_hosts").says(&other.url());
        assert_eq!(sorted_writes(&own), WRITES, "{status}");
        assert!(other.connections().is_empty());
        assert_state_is_as_it_was(&project);
    }
}

#[test]
fn a_write_that_a_302_or_303_only_turned_away_fails_and_is_not_sent_again() {
    for status in [302, 303] {
        let (project, own, other) = start(true);
        copy_objects(&own, &other);
        let url = other.url();
        redirect_writes(&own, status, move |path| format!("{url}{path}"));

        project.tfbox(APPLY).fails();
        assert_eq!(
            (sorted_writes(&own), other.writes()),
            (WRITES.map(String::from).into(), vec![])
        );
        assert_state_is_as_it_was(&project);
    }
}

#[test]
fn a_write_that_is_carried_out_and_then_redirected_succeeds() {
    for status in [302, 303] {
        let (project, own, _) = start(false);
        own.on("*", "/objects", move |request, store| match store.serve(request) {
            _ if request.is_write() => Reply::empty(status).header("location", "/objects"),
            served => served,
        });

        project.apply().says("1 added, 1 changed, 1 destroyed");
        assert_eq!(sorted_writes(&own), WRITES, "{status}");
        assert_all_changed(&project, &own);
    }
}

#[test]
fn what_the_server_adds_to_an_object_is_no_sign_either_way() {
    for is_carried_out in [true, false] {
        let (project, own, _) = start(false);
        let mut times = 0..;
        own.on("*", "/", move |request, store| match store.get(&request.path).cloned() {
            _ if request.is_write() => {
                drop(is_carried_out.then(|| store.serve(request)));
                Reply::empty(302).header("location", "/objects/gone")
            }
            Some(mut object) => {
                object["read_at"] = times.next().into();
                Reply::json(200, &object)
            }
            None => Reply::empty(404),
        });
        project.append("main.tf", &object("gone"));
        let apply = project.tfbox(APPLY).arg("-target=restapi_object.changed");

        let apply = apply.arg("-target=restapi_object.new").finish();
        assert_eq!(apply.status.success(), is_carried_out, "{apply}");
        let data = project.attributes("restapi_object.changed")["data"].take();
        assert_eq!(data.as_str().unwrap().contains("blue"), is_carried_out);
    }
}

#[test]
fn a_new_member_counts_only_once_the_server_shows_it() {
    let (project, own, _) = start(false);
    let lines = "ignore_server_additions = true\npath";
    project.write("main.tf", object("changed").replace("path", lines));
    project.apply();
    project.edit("main.tf", "colour", "size = 2, colour");
    own.on("GET", "/home", |_, _| Reply::empty(200));

    redirect_writes(&own, 302, |path| path.into());
    project.tfbox(APPLY).fails().says("no sign that it arrived");
    own.on("PUT", "/", |request, store| {
        drop(store.serve(request));
        Reply::empty(303).header("location", "/home")
    });
    project.apply().says("1 changed");
}

#[test]
fn a_create_that_was_turned_away_does_not_adopt_an_older_object() {
    for location in ["/objects", "/objects/new", "/objects/gone"] {
        let (project, own, _) = start(false);
        own.insert("/objects/new", json!({ "id": "new", "owner": "ops" }));
        redirect_writes(&own, 302, move |_| location.into());

        project.tfbox(APPLY).arg("-target=restapi_object.new").fails().says("no sign");
        assert_state_is_as_it_was(&project);
    }
}

#[test]
fn a_redirect_that_does_not_lead_to_the_object_is_no_success() {
    let (project, own, _) = start(false);
    own.on("*", "/welcome", |_, _| Reply::new(200, "We have moved."));
    own.on("*", "/site", |_, _| Reply::new(200, "<!DOCTYPE html><p>We have moved."));
    own.on("*", "/nowhere", |_, _| Reply::empty(404));
    project.write("main.tf", object("changed").replace("red", "blue"));
    for (status, location, cause) in [
        (301, "/", "may not be the same object"),
        (301, "/welcome", "may not be the same object"),
        (301, "/sitePATH", "was redirected to a web page"),
        (308, "/site", "was redirected to a web page"),
        (301, "/nowherePATH", "the object is still there"),
    ] {
        redirect_writes(&own, status, |path| location.replace("PATH", path));

        project.tfbox(APPLY).fails().says(cause);
        assert_state_is_as_it_was(&project);
    }
    assert!(own.requests().iter().all(|it| !matches!(&*it.path, "/" | "/welcome")));
}
