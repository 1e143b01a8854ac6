//! A create's write is resent only if there is evidence that this won't create a duplicate.

use tfbox_tests::{Api, Project, Reply, Request, Store, on_both_engines};

use super::{ADDRESS, APPLY, assert_agree, configure, crash, listed};
use crate::port::LEGACY;
use crate::project;

on_both_engines!(a_put_to_a_collection_is_sent_once_and_is_then_in_doubt);

/// Makes a new object, as Consul's and Vault's PUTs do.
fn add(request: &Request, store: &mut Store) -> Reply {
    store.serve(&Request { method: "POST".into(), ..request.clone() })
}

fn start_restapi(project: &Project) -> Api {
    let api = Api::start();
    configure(project, &api, 1, "0");
    project.edit("main.tf", "path =", "create_method = \"PUT\"\npath =");
    project.init();
    api
}

#[track_caller]
fn assert_in_doubt_until_settled(project: &Project, api: &Api, address: &str) {
    api.on("PUT", "/", add);
    project.tfbox(APPLY).fails().says(&format!("in doubt: PUT {}/objects", api.url()));
    let [doubt] = &listed(project, "in_doubt")[..] else { panic!("not one entry") };
    project.tfbox(&format!("recover {} --id 1", doubt["entry"].as_str().unwrap())).succeeds();
    project.apply().says("took over 1 object");
    assert_agree(&project.instances(address), api, 1);
}

fn a_put_to_a_collection_is_sent_once_and_is_then_in_doubt(project: Project) {
    let api = start_restapi(&project);
    api.on("PUT", "/", |request, store| {
        drop(add(request, store));
        Reply::disconnect()
    });
    project.tfbox(APPLY).fails().says("in doubt: PUT");

    assert_in_doubt_until_settled(&project, &api, ADDRESS);
    assert_eq!(api.writes(), ["PUT /objects"]);
}

#[test]
fn nor_is_it_repeated_after_a_crash() {
    let project = project();
    let api = start_restapi(&project);
    api.on("PUT", "/", |request, store| {
        drop(add(request, store));
        Reply::hang()
    });
    crash(&project, &api, |_| drop(api.wait_for(1, "PUT", "/")));

    assert_in_doubt_until_settled(&project, &api, ADDRESS);
}

#[test]
fn nor_after_a_5xx_by_the_host_or_by_the_providers_own_retries() {
    for (status, header) in [(502, "server"), (503, "retry-after")] {
        let project = project();
        let api = start_restapi(&project);
        project.edit("provider.tf", "uri", "retries {\nmax_retries = 3\nmin_wait = 0\n}\nuri");
        api.on("PUT", "/", move |request, store| {
            drop(add(request, store));
            Reply::empty(status).header(header, "0")
        });
        project.tfbox(APPLY).fails().says("in doubt: PUT");

        assert_in_doubt_until_settled(&project, &api, ADDRESS);
    }
}

#[test]
fn with_an_idempotency_key_it_is_repeated() {
    let project = project();
    let api = start_restapi(&project);
    project.append("tfbox.toml", r#"idempotency_header = "Idempotency-Key""#);
    api.on("PUT", "/", |request, store| match store.get("/objects/1") {
        Some(object) => Reply::json(200, object),
        None => {
            drop(add(request, store));
            Reply::disconnect()
        }
    });

    project.apply().never_says("in doubt");
    assert_eq!(api.writes(), ["PUT /objects"; 2]);
    assert_agree(&project.instances(ADDRESS), &api, 1);
}

#[test]
fn a_provider_that_would_go_on_retrying_is_stopped_at_the_refusal() {
    let project = project();
    let settings = "creates = \"put_collection\"\npause = \"1s\"";
    let api = LEGACY.start(&project, settings, &LEGACY.thing(""));
    api.on("PUT", "/", |request, store| {
        drop(add(request, store));
        Reply::new(500, "the queue is full")
    });

    let apply = project.tfbox(APPLY).env("TF_LOG_PROVIDER", "warn").fails();
    apply.says("A write was not sent again").says("the server said: the queue is full");
    apply.says("attempt 1 failed").never_says("attempt 2 failed");
    assert_in_doubt_until_settled(&project, &api, &LEGACY.address());
}
