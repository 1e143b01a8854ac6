//! Credentials that the host injects, tested with a guest that stores and logs everything it sees.

pub mod aws;
mod aws_blocks;
pub mod aws_sources;
mod aws_throttling;
mod echoes;
mod guest_secrets;
mod issued;
mod neighbours;
mod placeholders;
mod renewal;
mod sources;
mod variables;
mod words;

use std::fs;
use std::path::Path;

use tfbox_tests::{Api, Outcome, Project, Reply, Run, guests};

const TOKEN: &str = "t0ken/MARKER+1=";

/// A project whose guest may reach every loopback port, and a server that accepts anything.
fn start() -> (Project, Api) {
    let project = crate::project();
    project.sandbox("acme/snoops", guests::SNOOPS);
    project.append("tfbox.toml", r#"allow_hosts = ["http://127.0.0.1:*"]"#);
    (project, obliging())
}

fn obliging() -> Api {
    let api = Api::start();
    api.on("*", "/", |_, _| Reply::new(200, "fine"));
    api
}

fn bind(project: &Project, host: &str, keys: &str) {
    let table = format!("[[providers.snoops.credentials]]\nhosts = [{host:?}]\n{keys}");
    project.append("tfbox.toml", &table);
}

/// A `data` or `resource` block that sends one request.
fn exchange(kind: &str, name: &str, url: &str, lines: &str) -> String {
    format!("{kind} \"snoops_exchange\" \"{name}\" {{\n  url = \"{url}\"\n  {lines}\n}}\n")
}

/// An apply with the providers' logs on, and [`TOKEN`] in `API_TOKEN`.
fn apply(project: &Project) -> Run {
    logged(project, "apply -auto-approve")
}

fn logged(project: &Project, arguments: &str) -> Run {
    project.tfbox(arguments).env("API_TOKEN", TOKEN).env("TF_LOG_PROVIDER", "TRACE")
}

/// Returns a header's value from each request whose path starts with `prefix`.
fn sent(api: &Api, prefix: &str, header: &str) -> Vec<String> {
    let requests = api.requests().into_iter().filter(|request| request.path.starts_with(prefix));
    let joined = |request: tfbox_tests::Request| {
        let values = request.headers.get_all(header).iter().map(|it| it.to_str().unwrap());
        values.collect::<Vec<_>>().join(" and ")
    };
    requests.map(joined).collect()
}

/// Concatenates every file under a folder.
pub fn contents(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| contents(&entry.unwrap().path())).collect(),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into(),
    }
}

/// Asserts that `secret` is not in the output, the state, the journal or the home folder, which
/// holds the audit log.
#[track_caller]
pub fn assert_nowhere(secret: &str, project: &Project, outcome: &Outcome) {
    outcome.never_says(secret);
    for place in ["work/terraform.tfstate", "journal", "home"] {
        assert!(!contents(&project.outside(place)).contains(secret), "{secret} is in {place}");
    }
}

#[test]
fn a_redirect_carries_a_credential_only_to_a_host_that_it_is_bound_to() {
    let ((project, a), b) = (start(), obliging());
    let target = format!("{}/there", b.url());
    a.on("GET", "/", move |_, _| Reply::empty(307).header("location", &target));
    bind(&project, &a.url(), "bearer_env = 'API_TOKEN'");
    let own = r#"headers = { Authorization = "Bearer " }"#;
    project.write("main.tf", exchange("data", "a", &a.url(), own));

    logged(&project, "plan").succeeds();
    project.edit("tfbox.toml", "\nhosts = [", &format!("\nhosts = [{:?}, ", b.url()));
    logged(&project, "plan").succeeds();

    let bearer = format!("Bearer {TOKEN}");
    assert_eq!(sent(&a, "/", "authorization"), [&*bearer; 2]);
    assert_eq!(sent(&b, "/", "authorization"), ["", &bearer]);
}

#[test]
fn a_credential_bound_to_a_path_stays_under_it() {
    let (project, api) = start();
    bind(&project, &format!("{}/ours", api.url()), "bearer_env = 'API_TOKEN'");
    let block = |name, path| exchange("data", name, &format!("{}{path}", api.url()), "");
    project.write("main.tf", block("a", "/theirs") + &block("b", "/ours/..%2Ftheirs"));

    logged(&project, "plan").succeeds();
    assert_eq!(sent(&api, "/", "authorization"), ["", ""]);
}

#[test]
fn a_variable_is_kept_from_the_engine_unless_it_is_shared() {
    let (project, api) = start();
    bind(&project, &api.url(), "bearer_env = 'API_TOKEN'");
    let block = r#"resource "terraform_data" "a" {
      provisioner "local-exec" { command = "echo [$API_TOKEN] > seen" }
    }"#;
    project.write("main.tf", block);

    apply(&project).succeeds();
    assert_eq!(project.read("seen"), "[]\n");

    project.append("tfbox.toml", "share = true");
    logged(&project, "apply -auto-approve -replace=terraform_data.a").succeeds();
    assert_eq!(project.read("seen"), format!("[{TOKEN}]\n"));

    project.edit("tfbox.toml", "allow_hosts", "allow_env = ['API_TOKEN']\nallow_hosts");
    apply(&project).fails().refused().says("API_TOKEN").says("take it out of allow_env");
}

#[test]
fn a_drop_in_does_without_a_variable_that_has_become_a_credential() {
    let (project, api) = (crate::project(), Api::start());
    project.use_restapi(&api, "");
    let table =
        format!("credentials = [{{ hosts = [{:?}], bearer_env = 'REST_API_BEARER' }}]", api.url());
    project.append("tfbox.toml", &table);
    project.write("main.tf", crate::object("a"));

    let outcome = apply(&project).env("REST_API_BEARER", TOKEN).succeeds();
    assert_eq!(
        api.wait_for(1, "POST", "/").header("authorization"),
        Some(&*format!("Bearer {TOKEN}"))
    );
    assert_nowhere("MARKER", &project, &outcome);
}
