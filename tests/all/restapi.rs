//! Cases where the bundled restapi provider must do better than the native one. `differential`
//! covers the cases where they agree.

mod auth;
mod client;
mod encodings;
mod reads;
mod redirects;
mod unreadable;
mod writes;

use tfbox_tests::{Api, Project};

const ADDRESS: &str = "restapi_object.a";

/// Starts a server, and configures one object in `/objects` with the given further lines.
fn start(project: &Project, settings: &str, lines: &str) -> Api {
    let api = Api::start();
    project.use_restapi(&api, settings);
    let object =
        format!("resource \"restapi_object\" \"a\" {{\npath = \"/objects\"\n{lines}\n}}\n");
    project.write("main.tf", object);
    project.init();
    api
}

/// The lines for `count` objects that have their ids in their data.
fn several(count: usize) -> String {
    format!("count = {count}\ndata = jsonencode({{ id = \"n${{count.index}}\" }})")
}
