//! Every server of a muxed provider is reached, on every instance.

use serde_json::json;
use tfbox_tests::{Project, on_both_engines};

use super::{APPLY, MUXED, stored};
use crate::project;

on_both_engines!(the_resources_of_both_servers_live_their_lives_as_natively);

/// A resource of each server, one of which refers to the other.
fn resources() -> String {
    MUXED.thing("") + "resource \"muxed_part\" \"a\" { name = muxed_thing.a.colour }\n"
}

fn the_resources_of_both_servers_live_their_lives_as_natively(project: Project) {
    let [ported, native] =
        [(Project::tfbox as fn(&Project, &str) -> _), Project::plain].map(|run| {
            let (project, api) = (project.sibling(), tfbox_tests::Api::start());
            MUXED.configure(&project, &api, "");
            project.install_native(&MUXED.source(), &MUXED.native());
            project.write("main.tf", resources());
            project.plain("init").succeeds();

            run(&project, APPLY).succeeds().says("2 added").never_says("Warning");
            run(&project, "plan -detailed-exitcode").succeeds();

            project.edit("main.tf", "red", "blue");
            run(&project, APPLY).succeeds().says("0 added, 2 changed, 0 destroyed");

            api.insert("/objects/7", stored("7"));
            api.insert("/parts/8", json!({ "id": "8", "name": "red" }));
            let imports = "import {\nto = muxed_thing.b\nid = \"7\"\n}\n\
                       import {\nto = muxed_part.b\nid = \"8\"\n}\n\
                       data \"muxed_thing\" \"b\" { id = \"7\" }\n";
            let more = resources().replace("\"a\"", "\"b\"");
            project.write("more.tf", more.replace("muxed_thing.a", "data.muxed_thing.b") + imports);
            run(&project, APPLY).succeeds().says("2 imported, 0 added, 0 changed");
            project.plain("plan -detailed-exitcode").succeeds();
            let parts = [project.attributes("muxed_part.a"), project.attributes("muxed_part.b")];

            run(&project, "destroy -auto-approve -parallelism=1").succeeds().says("4 destroyed");
            assert!(api.objects("/objects").is_empty() && api.objects("/parts").is_empty());
            let mut writes = api.writes();
            writes.sort();
            (parts.map(|part| [part["id"].clone(), part["name"].clone()]), writes)
        });
    assert_eq!(ported, native);
}

#[test]
fn it_works_however_its_servers_are_joined() {
    for layout in ["protocol 5", "upgraded", "downgraded", "wrapped"] {
        let project = project();
        let api = MUXED.start(&project, "", &resources());
        project.append("tfbox.toml", "allow_env = [\"MUXED_LAYOUT\"]");

        project.tfbox(APPLY).env("MUXED_LAYOUT", layout).succeeds();
        assert_eq!(api.writes(), ["POST /objects", "POST /parts"], "{layout}");
    }
}

#[test]
fn a_type_that_rejects_an_empty_configuration_passes_the_check() {
    let project = project();
    let _api = MUXED.start(&project, "", "data \"muxed_thing\" \"a\" {}");
    project.tfbox("validate").fails().says("one of `id,name` must be specified");

    let check = project.tfbox("check").arg(MUXED.component()).succeeds();
    check.says("ok validation: every type answers (3)");
}
