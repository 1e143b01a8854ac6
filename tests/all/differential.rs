//! Runs the same configurations through the native restapi provider and tfbox, and compares them.

mod pair;

use serde_json::{Value, json};
use tfbox_tests::{Api, Project, Reply, on_both_engines};

use self::pair::Pair;

on_both_engines!(
    the_schemas_are_the_same,
    every_kind_of_object_lives_the_same_life,
    the_provider_block_shapes_requests_alike,
    an_import_gives_the_same_state,
);

pub fn without_descriptions(mut schema: Value) -> Value {
    if let Some(members) = schema.as_object_mut() {
        let is_prose = |key: &str| {
            key.starts_with("description") || ["deprecation_message", "summary"].contains(&key)
        };
        members.retain(|key, _| !is_prose(key));
        members.values_mut().for_each(|member| *member = without_descriptions(member.take()));
    }
    schema
}

fn the_schemas_are_the_same(project: Project) {
    let api = Api::start();
    project.use_restapi(&api, "");
    project.append("tfbox.toml", r#"allow_env = ["API_DATA_IS_SENSITIVE"]"#);
    project.plain("init").succeeds();
    for sensitive in ["false", "TRUE"] {
        let runs =
            [project.plain("providers schema -json"), project.tfbox("providers schema -json")];
        let [native, mut sandboxed] = runs.map(|run| {
            without_descriptions(run.env("API_DATA_IS_SENSITIVE", sensitive).succeeds().json())
        });
        // The host adds a `timeouts` block to every resource.
        let address = format!("{}/mastercard/restapi", project.engine().registry());
        let resource =
            &mut sandboxed["provider_schemas"][address]["resource_schemas"]["restapi_object"];
        let added = resource["block"].as_object_mut().unwrap().remove("block_types").unwrap();
        assert_eq!(Vec::from_iter(added.as_object().unwrap().keys()), ["timeouts"]);
        assert_eq!(sandboxed, native);
    }
}

fn every_kind_of_object_lives_the_same_life(project: Project) {
    let pair = Pair::start(project, "", include_str!("differential/objects.tf"));
    pair.on_servers(|api| {
        api.insert("/people/7", json!({ "id": 7, "name": { "first": "Ann" }, "tags": ["<a>"] }));
        api.insert("/people/8", json!({ "id": 8, "name": { "first": "Bob" }, "tags": [] }));
        api.on("GET", "/directory", |_, store| {
            Reply::json(200, &json!({ "page": { "items": store.list("/people") } }))
        });
        api.on("*", "/custom", |request, store| match (&*request.method, request.json()) {
            ("PUT", Some(object)) => {
                store.insert("/custom/it", object);
                Reply::empty(204)
            }
            ("PATCH", _) => {
                store.insert("/custom/it", json!({ "meta": { "name": "a b" }, "v": "two" }));
                Reply::empty(200)
            }
            _ => Reply::json(200, store.get("/custom/it").unwrap()),
        });
        api.on("POST", "/sparse", |_, store| {
            store.insert("/sparse/s", json!({ "id": "s" }));
            Reply::empty(201)
        });
    });
    // A search URL doesn't name the object, so the host can't tell that it has been read back.
    pair.run_with_one_more("apply -auto-approve", Some("GET /searched?limit=5&all=1"));
    pair.assert_each_plans_clean_under_the_other();

    pair.on_servers(|api| {
        api.insert("/plain/p", json!({ "id": "p", "v": "drifted", "none": null }));
        let meta = json!({ "at": 2, "by": "drifted" });
        api.insert("/ignoring/i", json!({ "id": "i", "meta": meta, "rev": 2 }));
        api.insert("/deaf/d", json!({ "id": "d", "v": "drifted", "extra": true }));
    });
    pair.run("apply -refresh-only -auto-approve");
    pair.edit(r#"v = "one""#, r#"v = "two""#);
    pair.run("apply -auto-approve");
    pair.assert_each_plans_clean_under_the_other();
    pair.run("destroy -auto-approve");
}

fn the_provider_block_shapes_requests_alike(project: Project) {
    let settings = r#"
        username = "ann"
        password = "p:w é"
        headers = { X-Team = "red", content-type = "application/vnd.x+json", Authorization = "no" }
        id_attribute = "key"
        update_method = "PATCH"
        write_returns_object = true
        xssi_prefix = ")]}'"
        use_cookies = true
        test_path = "/ping"
        rate_limit = 1000
        timeout = 30
        retries { max_retries = 1 }"#;
    let object = r#"resource "restapi_object" "a" {
        path = "/objects"
        data = jsonencode({ v = "one" })
        ignore_server_additions = true
    }"#;
    let pair = Pair::start(project, settings, object);
    pair.on_servers(|api| {
        let mut is_busy = true;
        api.on("GET", "/ping", move |_, _| {
            if std::mem::take(&mut is_busy) {
                return Reply::empty(503).header("retry-after", "0");
            }
            Reply::empty(302).header("location", "/pong").header("set-cookie", "a=1")
        });
        api.on("GET", "/pong", |_, _| Reply::empty(200).header("set-cookie", "b=2; Path=/objects"));
        let mut object = json!({ "key": 41, "made": "today" });
        api.on("*", "/objects", move |request, _| {
            if let Some(body) = request.json() {
                object["v"] = body["v"].clone();
            }
            Reply::new(200, format!(")]}}'\n{object:#}"))
        });
    });
    // Only tfbox checks that the object which a create returns can be read.
    pair.run_with_one_more("apply -auto-approve", Some("GET /objects/41"));
    pair.edit(r#"v = "one""#, r#"v = "two""#);
    pair.run("apply -auto-approve");
    pair.assert_each_plans_clean_under_the_other();
    pair.run("destroy -auto-approve");
}

fn an_import_gives_the_same_state(project: Project) {
    let pair = Pair::start(project, r#"bearer_token = "t0ken""#, &crate::object("a"));
    pair.on_servers(|api| api.insert("/objects/a", json!({ "id": "a", "colour": "green" })));
    pair.run("import restapi_object.a objects/a/");
    pair.run("apply -auto-approve");
}
