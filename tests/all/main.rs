//! The end-to-end tests, in one binary because each binary takes a while to link.

mod audit;
mod aws;
mod azurerm;
mod bad_input;
mod call;
mod check;
mod commands;
mod compatibility;
mod credentials;
mod differential;
mod docs;
mod drop_in;
mod escapes;
mod fail_closed;
mod faults;
mod files;
mod grants;
mod http;
mod inspect;
mod installing;
mod languages;
mod lifecycle;
mod limits;
mod local;
mod locks;
mod messages;
mod mirror;
mod network;
mod new;
mod oci;
mod optional;
mod ordering;
mod port;
mod process;
mod proxies;
mod read_only;
mod recovery;
mod redirects;
mod refusals;
mod restapi;
mod retries;
mod review;
mod script;
mod settings;
mod status;
mod stop;
mod sweeps;
mod timeouts;
mod values;
mod vices;

use tfbox_tests::{Api, Engine, Project, Reply};

/// The binary under test.
const TFBOX: &str = env!("CARGO_BIN_EXE_tfbox");

const APPLY: &str = "apply -auto-approve";
const DESTROY: &str = "destroy -auto-approve";

/// A project for a test whose result doesn't depend on the engine.
fn project() -> Project {
    Project::new(TFBOX, Engine::Terraform)
}

/// A `restapi_object` in `/objects`, with `name` as its name and its id.
fn object(name: &str) -> String {
    format!(
        r#"resource "restapi_object" "{name}" {{
  path = "/objects"
  data = jsonencode({{ id = "{name}", colour = "red" }})
}}
"#
    )
}

/// Initializes a project whose configuration is `object("a")`, and starts a server for it.
fn start_with_object(project: &Project) -> Api {
    let api = Api::start();
    project.use_restapi(&api, "");
    project.write("main.tf", object("a"));
    project.init();
    api
}

/// A server that answers everything with 200.
fn willing_server() -> Api {
    let api = Api::start();
    api.on("*", "/", |_, _| Reply::empty(200));
    api
}
