//! Deletes that are refused because something still uses the object.

mod clouds;
mod hold;
mod interference;
mod natives;
mod opentofu;
mod repair;
mod replacements;
mod stored;
mod waiting;

use std::fs;
use std::path::PathBuf;

use tfbox_tests::{Api, Project, Reply};

use crate::APPLY;

pub const OFF: &str = "apply -auto-approve -var on=false";

/// A server that uses a group for as long as `var.on` is true. Both have the id 1.
pub const CONFIGURATION: &str = r#"
variable "on" { default = true }
resource "restapi_object" "group" {
  count = var.on ? 1 : 0
  path  = "/groups"
  data  = jsonencode({ id = "1" })
}
resource "restapi_object" "server" {
  path = "/servers"
  data = jsonencode({ id = "1", uses = [for it in restapi_object.group : "${it.path}/${it.id}"] })
}
"#;

const REPAIRED: [&str; 3] = ["DELETE /groups/1", "PUT /servers/1", "DELETE /groups/1"];

/// Sets up a project whose API refuses to delete an object that another object `uses`.
pub fn prepare(project: &Project, configuration: &str) -> Api {
    let api = Api::start();
    api.on("DELETE", "/", |request, store| {
        let all = [store.list("/servers"), store.list("/groups")].concat();
        let uses_it = |it: &&serde_json::Value| {
            it["uses"].as_array().is_some_and(|used| used.contains(&request.path.as_str().into()))
        };
        match all.iter().find(uses_it) {
            Some(user) => Reply::new(409, format!("InUse by {}", user["id"])),
            None => store.serve(request),
        }
    });
    project.use_restapi(&api, "");
    project.append("tfbox.toml", r#"blocked = [{ status = 409, body = "InUse" }]"#);
    project.write("main.tf", configuration);
    api
}

/// Like [`prepare`], but also applies the configuration.
fn start(project: &Project, configuration: &str) -> Api {
    let api = prepare(project, configuration);
    project.init();
    project.apply();
    api.take_requests();
    api
}

/// Returns the journal folder of the project's only state.
pub fn journal_folder(project: &Project) -> PathBuf {
    let mut entries =
        fs::read_dir(project.outside("journal")).unwrap().map(|it| it.unwrap().path());
    // With a mirror, a `runs` folder also exists until the last host has exited.
    entries.find(|it| it.is_dir() && !it.ends_with("runs")).expect("the state has a journal")
}

#[track_caller]
fn assert_no_flag(project: &Project) {
    project
        .tfbox("state pull")
        .succeeds()
        .never_says("create_before_destroy")
        .never_says("deposed");
}

#[track_caller]
fn assert_converged(project: &Project, api: &Api) {
    assert!(api.objects("/groups").is_empty());
    project.tfbox("plan -detailed-exitcode -var on=false").succeeds();
    assert_no_flag(project);
}
