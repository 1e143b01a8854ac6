//! The example providers in Python and JavaScript work as shipped, and behave the same.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;
use tfbox_tests::{Api, Project, Reply, Signal};

use crate::{APPLY, TFBOX};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples");
const EXAMPLE_URL: &str = "http://127.0.0.1:8080";
const BALL: &str = "objects_item.ball";

/// Generates a test named `LANGUAGE::CLAIM::ENGINE` for each claim, language and engine.
macro_rules! in_both_languages {
    ($($claim:ident),+ $(,)?) => {
        in_both_languages!(python: $($claim),+);
        in_both_languages!(javascript: $($claim),+);
    };
    ($language:ident: $($claim:ident),+) => {
        mod $language {
            use super::*;

            $(fn $claim(project: Project) {
                let api = start(&project, stringify!($language));
                super::$claim(&project, &api);
            })+

            tfbox_tests::on_both_engines!($($claim),+);
        }
    };
}

in_both_languages!(
    items_are_created_repaired_replaced_and_destroyed,
    an_import_and_an_old_state_need_no_change,
    a_bad_name_a_refusal_and_a_denied_host_are_explained,
    ctrl_c_in_a_hung_request_keeps_the_checkpoint,
);

fn component(language: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{language}.wasm"))
}

/// Builds both examples in parallel, since a build mostly uses one core. If a build fails, the
/// other tests fail immediately.
fn build_both_once() {
    static BUILT: Once = Once::new();
    BUILT.call_once(|| {
        thread::scope(|scope| {
            scope.spawn(|| build("python"));
            build("javascript");
        });
    });
}

/// Builds and also compiles the component, so that the waiting tests don't all compile it at once.
fn build(language: &str) {
    let component = component(language);
    let project = Project::without_engine(TFBOX);
    project.build_example(language, &component);
    project.compiling("inspect").arg(&component).succeeds().says("objects_item");
}

/// Copies the example into the project, and points it at a server of its own.
fn start(project: &Project, language: &str) -> Api {
    build_both_once();
    let api = Api::start();
    for name in ["main.tf", "tfbox.toml"] {
        project.write(name, fs::read(format!("{EXAMPLES}/{language}/{name}")).unwrap());
        project.edit(name, EXAMPLE_URL, &api.url());
    }
    symlink(component(language), project.path("objects.wasm")).unwrap();
    project.init();
    api
}

fn items_are_created_repaired_replaced_and_destroyed(project: &Project, api: &Api) {
    project.edit("main.tf", "url =", "token = \"sesame\"\nurl =");
    project.apply().says("2 added");
    let ball = json!({ "id": "1", "name": "ball", "colour": "red" });
    let its_box = json!({ "id": "2", "name": "box for 1", "colour": null });
    assert_eq!(api.objects("/objects"), [ball.clone(), its_box]);
    assert_eq!(api.requests()[0].header("authorization"), Some("Bearer sesame"));

    api.insert("/objects/1", json!({ "id": "1", "name": "ball", "colour": "blue" }));
    api.with_store(|store| store.remove("/objects/2"));
    project.apply().says("1 added, 1 changed, 0 destroyed");
    assert_eq!(api.object("/objects/1"), Some(ball));

    // The name is not ASCII, and is too long for a single write to a stream.
    let name = "bäll".repeat(1000);
    project.edit("main.tf", r#"= "ball""#, &format!("= {name:?}"));
    project.apply().says("2 added, 0 changed, 2 destroyed");
    assert_eq!(api.object("/objects/4").unwrap()["name"], name);

    project.tfbox("destroy -auto-approve").succeeds().says("2 destroyed");
    assert!(api.objects("/objects").is_empty());
}

fn an_import_and_an_old_state_need_no_change(project: &Project, api: &Api) {
    api.insert("/objects/a", json!({ "id": "a", "name": "ball", "colour": "red", "extra": 1 }));
    project.append("main.tf", "import {\nto = objects_item.ball\nid = \"a\"\n}");
    project.apply().says("1 imported, 1 added, 0 changed, 0 destroyed");

    project.edit_state(|state| {
        let ball = &mut state["resources"][0]["instances"][0];
        assert_eq!(ball["attributes"]["colour"], "red");
        ball["schema_version"] = 0.into();
        ball["attributes"] = json!({ "id": "a", "name": "ball", "color": "red" });
    });
    // A refresh would hide a colour that the upgrade lost.
    project.tfbox("plan -refresh=false -detailed-exitcode").succeeds();
}

fn a_bad_name_a_refusal_and_a_denied_host_are_explained(project: &Project, api: &Api) {
    project.edit("main.tf", r#"= "ball""#, r#"= """#);
    project.tfbox("validate").fails().says("name can't be empty").says(r#"name = """#);
    project.edit("main.tf", r#"= """#, r#"= "ball""#);

    api.on("POST", "/objects", |_, _| Reply::new(403, "no entry"));
    project.tfbox(APPLY).fails().says("POST /objects answered 403: no entry");

    let other = Api::start();
    project.edit("main.tf", &api.url(), &other.url());
    let denied = project.tfbox(APPLY).fails();
    denied.says("The request failed").says("allow_hosts = [").says(&other.url());
    assert!(other.connections().is_empty());
    assert!(project.instances(BALL).is_empty());
}

fn ctrl_c_in_a_hung_request_keeps_the_checkpoint(project: &Project, api: &Api) {
    let mut replies = [Reply::json(200, &json!({ "pending": true }))].into_iter();
    api.on("GET", "/objects/1", move |_, _| replies.next().unwrap_or_else(Reply::hang));
    let run = project.tfbox(APPLY).spawn();
    api.wait_for(2, "GET", "/objects/1");

    let sent = Instant::now();
    run.signal_group(Signal::INT);
    let stopped = run.wait().failed();
    assert!(stopped.ended - sent < Duration::from_secs(15), "{stopped}");
    assert_eq!(project.attributes(BALL)["id"], "1");
    assert_eq!(project.instances(BALL)[0]["status"], "tainted");
    assert_eq!(api.writes(), ["POST /objects"]);
}
