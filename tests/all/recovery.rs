//! After a crash, every object is in state, is taken over, or is named as in doubt.

mod backends;
mod clouds;
mod commands;
mod doubt;
mod existing;
mod files;
mod keys;
mod lookups;
mod ownership;
mod places;
mod repeats;
mod s3;
mod takeover;
mod unreadable;

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use tfbox_tests::{Api, Project, Reply, Running};

const ADDRESS: &str = "restapi_object.a";
const APPLY: &str = "apply -auto-approve -parallelism=1";

/// Configures `count` objects with server-chosen ids. `n` is an expression for their one field.
pub fn configure(project: &Project, api: &Api, count: usize, n: &str) {
    project.use_restapi(api, "write_returns_object = true");
    let lines = format!(
        "count = {count}\npath = \"/objects\"\ndata = jsonencode({{ n = {n} }})\n\
         ignore_server_additions = true"
    );
    project.write("main.tf", format!("resource \"restapi_object\" \"a\" {{\n{lines}\n}}\n"));
}

fn start(count: usize, n: &str) -> (Project, Api) {
    let (project, api) = (crate::project(), Api::start());
    configure(&project, &api, count, n);
    project.init();
    (project, api)
}

/// Sets up a project with one `test_thing` of a test guest.
fn start_guest(guest: &str) -> (Project, Api) {
    let (project, api) = (crate::project(), Api::start());
    project.sandbox("acme/test", guest);
    project.append("tfbox.toml", &format!("allow_hosts = [{:?}]", api.url()));
    project.write("provider.tf", format!("provider \"test\" {{ report_to = {:?} }}", api.url()));
    project.write("main.tf", r#"resource "test_thing" "a" { value = "new" }"#);
    project.init();
    (project, api)
}

/// Kills tfbox and the engine once `wait` returns, and discards what the run wrote to local state.
fn crash(project: &Project, api: &Api, wait: impl FnOnce(&mut Running)) {
    api.take_requests();
    let (file, before) = (project.path("terraform.tfstate"), project.state());
    let (mut apply, engine) = project.spawn_with_engine(project.tfbox(APPLY));
    wait(&mut apply);
    engine.kill_with(apply);
    api.behave();
    if !before.is_null() {
        fs::write(file, before.to_string()).unwrap();
    } else if file.exists() {
        fs::remove_file(file).unwrap();
    }
}

/// Makes the server answer `count` creates and then throttle the client, so no write is in flight.
fn throttle_after(api: &Api, count: usize) {
    let mut left = 0..count;
    api.on("POST", "/", move |request, store| match left.next() {
        Some(_) => store.serve(request),
        None => Reply::empty(429).header("retry-after", "600"),
    });
}

fn crash_after(project: &Project, api: &Api, answered: usize) {
    throttle_after(api, answered);
    crash(project, api, |apply| apply.wait_for_output("as the server asked"));
}

/// Crashes with a create unanswered, and returns its entry's name.
fn crash_in_doubt(project: &Project, api: &Api, it_happens: bool) -> String {
    api.on("POST", "/", move |request, store| {
        drop(it_happens.then(|| store.serve(request)));
        Reply::hang()
    });
    crash(project, api, |_| drop(api.wait_for(1, "POST", "/")));
    listed(project, "in_doubt")[0]["entry"].as_str().unwrap().into()
}

/// Returns what `tfbox recover --json` lists under `heading`.
pub fn listed(project: &Project, heading: &str) -> Vec<Value> {
    project.tfbox("recover --json").succeeds().json()[heading].as_array().unwrap().clone()
}

/// Asserts that the server has `count` objects, and that state holds exactly those, once each.
#[track_caller]
pub fn assert_agree(instances: &[Value], api: &Api, count: usize) {
    let sorted = |ids: &mut dyn Iterator<Item = &Value>| {
        let mut ids: Vec<_> = ids.map(Value::to_string).collect();
        ids.sort();
        ids
    };
    let objects = api.objects("/objects");
    assert_eq!(
        sorted(&mut instances.iter().map(|instance| &instance["attributes"]["id"])),
        sorted(&mut objects.iter().map(|object| &object["id"]))
    );
    assert_eq!(objects.len(), count);
}

/// The files of all the project's journals.
fn journal_files(project: &Project) -> Vec<PathBuf> {
    let list = |folder: PathBuf| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = list(project.outside("journal")).flat_map(list).collect();
    files.sort();
    files
}

fn journal_text(project: &Project) -> String {
    let text = |path| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned();
    journal_files(project).into_iter().map(text).collect()
}
