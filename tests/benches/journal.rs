//! Compares an apply whose journal is in an object store with one whose journal is local.

use std::fs;
use std::time::Duration;

use tfbox_tests::{Api, Bucket, Engine, Project, Store};

use crate::TFBOX;
use crate::samples::{Samples, start_table};

const OBJECTS: usize = 200;
const API_LATENCY: Duration = Duration::from_millis(150);
const STORE_LATENCY: Duration = Duration::from_millis(30);

pub fn run(engine: Engine, rounds: usize) {
    let title = format!(
        "An apply of {OBJECTS} objects under {}, in ms: the median, and the range",
        engine.name()
    );
    start_table(&title, &["Local journal", "In the store", "Ratio", "Requests to the store"]);
    let (api, bucket) = (Api::start(), Bucket::start(STORE_LATENCY));
    api.on("*", "/", |request, store| store.serve(request).after(API_LATENCY));
    let projects = ["", "journal = \"s3://journals\""].map(|key| {
            let project = Project::new(TFBOX, engine);
            project.use_restapi(&api, "");
            project.prepend("tfbox.toml", key);
            let object = format!("count = {OBJECTS}\npath = \"/objects\"\ndata = jsonencode({{ id = tostring(count.index) }})");
            project.write("main.tf", format!("resource \"restapi_object\" \"item\" {{\n{object}\n}}"));
            let keys = "aws_access_key_id = A\naws_secret_access_key = b\nregion = us-east-1";
            project.write("../home/.aws/config", format!("[default]\n{keys}\nendpoint_url = {}", bucket.api.url()));
            project.init();
            project
        });
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..rounds {
        for (project, times) in projects.iter().zip(&mut times) {
            api.with_store(|store| *store = Store::default());
            let _ = fs::remove_file(project.path("terraform.tfstate"));
            times.push(project.apply().elapsed);
            assert!(api.objects("/objects").len() == OBJECTS && bucket.names().is_empty());
        }
    }
    let [local, remote] = times.map(Samples::milliseconds);
    let (ratio, sent) = (remote.median() / local.median(), bucket.api.requests().len() / rounds);
    println!("| {} | {} | {ratio:.2} | {sent} |", local.with_range(), remote.with_range());
}
