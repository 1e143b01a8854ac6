use std::time::Duration;

use tfbox_tests::{Reply, Request};

use super::{ADDRESS, several, start};
use crate::project;

const RETRIES: &str = "retries {\nmax_retries = 2\nmax_wait = 1\n}";

#[test]
fn retries_never_repeat_a_post_that_may_have_happened() {
    let project = project();
    let api = start(&project, &format!("timeout = 1\n{RETRIES}"), &several(3));
    api.on("POST", "/objects", |request, _| match request.json().unwrap()["id"].as_str() {
        Some("n0") => Reply::empty(502),
        Some("n1") => Reply::disconnect(),
        _ => Reply::hang(),
    });

    let apply = project.tfbox("apply -auto-approve").fails();
    apply.says("502").says("timed out").says("not sent again");
    assert_eq!(api.writes().len(), 3);
    assert!(project.instances(ADDRESS).is_empty());
}

#[test]
fn retries_repeat_a_throttled_post_and_a_failed_read() {
    let project = project();
    let api = start(&project, RETRIES, &several(1));
    let mut failures =
        [Some(Reply::empty(429)), None, Some(Reply::disconnect()), Some(Reply::empty(500))]
            .into_iter();
    api.on("*", "/objects", move |request, store| {
        failures.next().flatten().unwrap_or_else(|| store.serve(request))
    });

    project.apply().says("1 added");
    let methods: Vec<_> = api.requests().into_iter().map(|request| request.method).collect();
    assert_eq!(methods, ["POST", "POST", "GET", "GET", "GET"]);
}

#[test]
fn the_timeout_covers_a_body_that_drips() {
    let project = project();
    let api = start(&project, "timeout = 1", &several(1));
    let slow = || Reply::new(200, " ".repeat(300)).drip(Duration::from_millis(100));
    api.on("GET", "/objects", move |_, _| slow());

    project.tfbox("apply -auto-approve").fails().says("GET").says("timed out");
}

#[test]
fn all_instances_share_the_rate_limit() {
    let project = project();
    let api = start(&project, "rate_limit = 4", &several(6));

    project.apply();
    // Four requests are sent at once, and the other eight a quarter of a second apart.
    let times: Vec<_> = api.requests().iter().map(|request| request.at).collect();
    assert_eq!(times.len(), 12);
    let span = *times.iter().max().unwrap() - *times.iter().min().unwrap();
    assert!(span > Duration::from_millis(1500), "{span:?}");
}

#[test]
fn all_instances_share_one_test_request_and_its_cookie() {
    let project = project();
    let api = start(&project, "test_path = \"/login\"\nuse_cookies = true", &several(6));
    api.on("GET", "/login", |_, _| Reply::empty(200).header("set-cookie", "session=s1"));
    api.on("POST", "/objects", |request, store| {
        store.serve(request).after(Duration::from_millis(200))
    });
    project.tfbox("plan -out=saved").succeeds();
    api.take_requests();

    project.tfbox("apply saved").succeeds();
    let is_login = |request: &Request| request.path == "/login";
    let (logins, others): (Vec<_>, Vec<_>) = api.requests().into_iter().partition(is_login);
    assert_eq!((logins.len(), others.len()), (1, 12));
    assert!(others.iter().all(|request| request.header("cookie") == Some("session=s1")));
}

#[test]
fn a_uri_that_is_unknown_in_the_plan_is_used_at_apply() {
    let project = project();
    let api = start(&project, "test_path = \"/objects\"", &several(1));
    let uri = format!("{:?}", api.url());
    project.edit("provider.tf", &uri, "terraform_data.uri.output");
    project.append("main.tf", &format!("resource \"terraform_data\" \"uri\" {{ input = {uri} }}"));

    project.tfbox("plan").succeeds().says("2 to add");
    assert!(api.connections().is_empty());
    project.apply();
    assert_eq!(api.writes(), ["POST /objects"]);
}

#[test]
fn a_failed_test_request_stops_the_run() {
    let project = project();
    let api = start(&project, "test_path = \"/health/live\"", &several(1));

    project.tfbox("apply -auto-approve").fails().says("The test request failed").says("404");
    assert!(api.writes().is_empty());
}

#[test]
fn variables_stand_in_for_attributes_that_are_not_set() {
    let project = project();
    let api = start(&project, "", r#"data = jsonencode({ id = "a" })"#);
    project.write("provider.tf", "provider \"restapi\" {\ncreate_method = \"POST\"\n}");
    let granted = r#"allow_env = ["REST_API_URI", "REST_API_WRO", "REST_API_CREATE_METHOD"]"#;
    project.append("tfbox.toml", granted);
    project.tfbox("plan").fails().says("`uri` is not set").says("REST_API_URI");

    let apply = |returns_object| {
        let run = project.tfbox("apply -auto-approve").env("REST_API_URI", api.url() + "/");
        run.env("REST_API_WRO", returns_object).env("REST_API_CREATE_METHOD", "PUT")
    };
    apply("yes").fails().says("Invalid REST_API_WRO");
    api.on("GET", "/objects", |_, _| Reply::empty(403));
    apply("1").succeeds();
    assert_eq!(api.writes(), ["POST /objects"]);
}

#[test]
fn each_tls_setting_says_what_to_write_instead() {
    let project = project();
    let files = ["cert", "key", "root_ca"].map(|it| [format!("{it}_file"), format!("{it}_string")]);
    let settings: String = files.iter().flatten().map(|name| format!("{name} = \"x\"\n")).collect();
    let api = start(&project, &format!("{settings}insecure = true"), &several(1));

    let plan = project.tfbox("plan").fails();
    for name in files.iter().flatten().map(String::as_str).chain(["insecure"]) {
        plan.says(&format!("`{name}` can't be used")).says(&format!("{name} = "));
    }
    plan.says("[providers.restapi.tls] ca_file =").says("[providers.restapi.tls] cert_file =");

    project.use_restapi(&api, "insecure = false");
    project.append("tfbox.toml", r#"allow_env = ["REST_API_ROOT_CA_FILE"]"#);
    let plan = project.tfbox("plan").env("REST_API_ROOT_CA_FILE", "ca.pem").fails();
    plan.says("REST_API_ROOT_CA_FILE can't be used").never_says("`insecure`");
    assert!(api.connections().is_empty());
}
