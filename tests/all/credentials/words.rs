//! A credential that is also an ordinary word does not corrupt data that contains the word.

use serde_json::json;
use tfbox_tests::{Api, Project, Reply, on_both_engines};

use super::{TOKEN, assert_nowhere, bind, exchange, logged, start};
use crate::APPLY;

on_both_engines!(ids_and_names_that_have_the_password_in_them_arrive_unchanged);

fn ids_and_names_that_have_the_password_in_them_arrive_unchanged(project: Project) {
    for password in ["postgres", "prod-database"] {
        let [native, sandboxed] = [false, true].map(|is_sandboxed| {
            let (project, api) = (project.sibling(), Api::start());
            api.on("POST", "/objects", move |_, store| {
                let id = format!("{password}-{}", store.list("/objects").len() + 1);
                let object = json!({ "id": id, "engine": password, "note": format!("{password}ql") });
                store.insert(&format!("/objects/{id}"), object.clone());
                Reply::json(201, &object)
            });
            project.use_restapi(&api, "create_returns_object = true");
            let keys = "basic = { username = 'ann', password_env = 'PASSWORD' }";
            project.append("tfbox.toml", &format!("credentials = [{{ hosts = [{:?}], {keys} }}]", api.url()));
            project.write("main.tf", "resource \"restapi_object\" \"a\" {\npath = \"/objects\"\ndata = \"{}\"\nignore_all_server_changes = true\n}");
            project.plain("init").succeeds();
            for _ in 0..2 {
                let run = if is_sandboxed { project.tfbox(APPLY) } else { project.plain(APPLY) };
                run.env("PASSWORD", password).succeeds();
            }
            assert_eq!(api.writes(), ["POST /objects"]);
            let attributes = project.attributes("restapi_object.a");
            [attributes["id"].clone(), attributes["api_data"].clone()]
        });
        assert_eq!(sandboxed[0], format!("{password}-1"));
        assert_eq!(sandboxed, native);
    }
}

#[test]
fn a_reply_that_may_echo_the_word_is_withheld_and_not_altered() {
    let (project, api) = start();
    bind(&project, &api.url(), "bearer_env = 'PASSWORD'");
    api.on("GET", "/", |_, _| Reply::json(200, &json!({ "got": "postgres" })));
    project.write("main.tf", exchange("data", "a", &api.url(), ""));
    let apply = || logged(&project, APPLY).env("PASSWORD", "postgres");
    let line = r#"reveal_secrets = ["snoops_exchange"]"#;

    let outcome = apply().fails();
    assert_nowhere(
        "postgres",
        &project,
        outcome.says("can't tell whether the server echoed it").says(line),
    );

    project.edit("tfbox.toml", "allow_hosts", &format!("{line}\nallow_hosts"));
    apply().succeeds();
    assert!(project.attributes("data.snoops_exchange.a")["seen"].to_string().contains("postgres"));
}

#[test]
fn stars_that_were_read_are_not_written_back() {
    let (api, file) = (crate::willing_server(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, TOKEN).unwrap();
    api.on("GET", "/settings", |_, _| Reply::json(200, &json!({ "key": TOKEN })));
    let policy = format!("credentials = [{{ hosts = ['API'], bearer_file = {:?} }}]", file.path());
    let ran = crate::script::Scripted::allowing(&api, &policy)
        .apply(&["GET API/settings", "PUT API/settings =$0"]);
    ran.gave(&["200", crate::script::DENIED]).says("would store the stars");
    assert_eq!(api.writes(), [""; 0]);
}
