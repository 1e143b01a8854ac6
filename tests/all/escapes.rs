//! Text from a server can't inject terminal escape sequences, even when the engine prints it.

use serde_json::json;
use tfbox_tests::{Api, Project, Reply, on_both_engines};

use crate::APPLY;

on_both_engines!(an_id_is_shown_escaped_and_kept_as_it_is);

const ID: &str = "a]\x1b[0m\n\x1b[32mNo changes.\x1b[2K\x1b[1A\r\u{9b}8m";
const SHOWN: &str = r"[id=a]\u{1b}[0m\n\u{1b}[32mNo changes.\u{1b}[2K\u{1b}[1A\r\u{9b}8m]";

fn an_id_is_shown_escaped_and_kept_as_it_is(project: Project) {
    let api = Api::start();
    api.on("*", "/", |_, _| Reply::json(200, &json!({ "id": ID })));
    crate::recovery::configure(&project, &api, 1, "0");
    project.edit("main.tf", "count = 1", "read_path = \"/it\"\ndestroy_path = \"/it\"");
    project.append("main.tf", "output \"id\" { value = restapi_object.a.id }");
    project.init();
    let check = |output: &str| {
        assert!(
            !["\x1b[2K", "\x1b[1A", "\u{9b}"].iter().any(|it| output.contains(it)),
            "{output:?}"
        );
        assert!(!output.replace("\r\n", "").contains('\r'), "{output:?}");
    };

    for run in
        [project.tfbox(APPLY).spawn_on_terminal().wait(), project.tfbox("plan -destroy").finish()]
    {
        check(&run.stdout);
        assert!(run.stdout.contains(SHOWN), "{run}");
    }
    for command in ["output", "show", "state show restapi_object.a"] {
        check(&project.tfbox(command).succeeds().stdout);
    }
    assert!(!project.tfbox("plan -destroy -no-color").succeeds().stdout.contains('\x1b'));

    assert_eq!(project.attributes("restapi_object.a")["id"], ID);
    assert_eq!(project.tfbox("output -json id").succeeds().json(), ID);
    assert_eq!(project.shell("tfbox output -raw id | /bin/cat").succeeds().stdout, ID);
    for command in ["state pull", "show -json", "output -json"] {
        let piped = project.shell(&format!("tfbox {command} | /bin/cat")).succeeds();
        assert!(piped.stdout.contains("\u{9b}8m"), "{piped}");
    }
}
