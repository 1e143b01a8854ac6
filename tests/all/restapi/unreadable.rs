//! A create returns its object, but the following read doesn't find it.

use tfbox_tests::{Api, Project, Reply, on_both_engines};

use super::{ADDRESS, several, start};
use crate::{APPLY, project};

const RETURNS_OBJECT: &str = "create_returns_object = true";

on_both_engines!(a_path_that_ends_in_a_slash_makes_one_object_however_often_it_is_applied);

fn a_path_that_ends_in_a_slash_makes_one_object_however_often_it_is_applied(project: Project) {
    let lines = "data = \"{}\"\nignore_server_additions = true";
    let api = start(&project, RETURNS_OBJECT, lines);
    project.edit("main.tf", "/objects", "/objects/");
    api.on("GET", "/objects//", |_, _| Reply::empty(404));

    let first = project.tfbox(APPLY).fails();
    first.says(&format!("not found by: GET {}/objects//1", api.url()));
    for apply in [first, project.tfbox(APPLY).fails(), project.tfbox(APPLY).fails()] {
        apply.says("was made, but can't be read").says("id: 1");
    }
    assert_eq!(api.writes(), ["POST /objects/"]);

    project.edit("main.tf", "/objects/", "/objects");
    project.tfbox(&format!("import {ADDRESS} /objects/1")).succeeds();
    project.apply();
    assert_eq!(api.objects("/objects").len(), 1);
}

#[test]
fn no_other_mistake_about_the_read_piles_objects_up() {
    let project = project();
    let api = start(&project, RETURNS_OBJECT, "data = \"{}\"");
    let search = r#"search_key = "id", search_value = "x""#;
    let mistakes = [
        ("path", r#"read_path = "/things/{id}""#.into()),
        ("attribute", r#"id_attribute = "name""#.into()),
        ("search", format!("read_search = {{ {search} }}")),
        ("query", format!(r#"read_search = {{ {search}, query_string = "id={{id}}" }}"#)),
        // Reading one object successfully must not count as evidence about the others.
        ("fine", String::new()),
    ];
    let objects = mistakes.map(|(name, line)| {
        let data = format!("jsonencode({{ id = {name:?}, name = \"a name\" }})");
        let lines = format!("path = \"/objects\"\n{line}\ndata = {data}");
        format!("resource \"restapi_object\" {name:?} {{\n{lines}\n}}\n")
    });
    project.write("main.tf", objects.concat());

    for _ in 0..2 {
        let apply = project.tfbox(APPLY).fails();
        assert_eq!(api.writes().len(), 5);
        for id in ["path", "a name", "search", "query"] {
            apply.says(&format!("id: {id}"));
        }
    }
}

#[test]
fn a_new_object_may_take_a_moment_to_show_up() {
    for settings in [RETURNS_OBJECT, ""] {
        let project = project();
        let api = start(&project, settings, &several(1));
        let mut misses = 0..3;
        api.on("GET", "/objects", move |request, store| match misses.next() {
            Some(_) => Reply::empty(404),
            None => store.serve(request),
        });

        project.apply().says("1 added");
        assert_eq!(api.requests().len(), 5);
    }
}

#[test]
fn no_other_failure_of_the_read_fails_a_create_that_returns_its_object() {
    let project = project();
    let settings = format!("{RETURNS_OBJECT}\ntimeout = 1");
    let api = start(&project, &settings, &several(7));
    let elsewhere = Api::start();
    let ungranted = elsewhere.url();
    api.on("GET", "/objects", move |request, _| match request.path.as_str() {
        "/objects/n0" => Reply::empty(403),
        "/objects/n1" => Reply::empty(500),
        "/objects/n2" => Reply::new(200, "<html>"),
        "/objects/n3" => Reply::disconnect(),
        "/objects/n4" => Reply::hang(),
        "/objects/n5" => Reply::empty(302).header("location", &ungranted),
        _ => Reply::empty(503).header("retry-after", "1"),
    });

    project.apply().says("7 added");
    assert!(project.instances(ADDRESS).iter().all(|instance| instance["status"].is_null()));
}
