//! Go providers run in the sandbox once `tfbox port` has made components of them.

mod aws;
mod azure;
mod command;
mod compiling;
mod concurrency;
mod deadlines;
mod files;
mod framework;
mod git;
mod http;
mod lifecycle;
mod logs;
mod mux;
mod native;
mod programs;
mod sandbox;
mod sockets;
mod stopping;
mod tls;
mod variables;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde_json::{Value, json};
use tfbox_tests::{Api, GO_PROVIDERS, Outcome, Project};

use crate::{APPLY, TFBOX};

/// An SDK v2 provider that ignores its context, and sets its id as soon as it has one.
pub(crate) static LEGACY: GoProvider = GoProvider::new("legacy", "--provider-version 1.2.3");
/// A plugin framework provider that sets state only at the end of a create.
static MODERN: GoProvider = GoProvider::new("modern", "--tags console --stubs go/_stubs");
/// A mux of an SDK v2 server with `muxed_thing` and a framework server with `muxed_part`.
static MUXED: GoProvider = GoProvider::new("muxed", "--provider-version 1.0.0");

/// A provider in `tests/go`, which is ported at most once and built natively at most once.
pub(crate) struct GoProvider {
    name: &'static str,
    options: &'static str,
    ported: OnceLock<Outcome>,
    built: OnceLock<Outcome>,
}

impl GoProvider {
    const fn new(name: &'static str, options: &'static str) -> Self {
        Self { name, options, ported: OnceLock::new(), built: OnceLock::new() }
    }

    pub(crate) fn component(&self) -> PathBuf {
        let Self { name, options, .. } = self;
        made_once(&self.ported, &format!("{name}.wasm"), |project, file| {
            project.port_own(name, options, file).finish()
        })
    }

    fn native(&self) -> PathBuf {
        made_once(&self.built, self.name, |project, file| {
            // Disable optimisation, which makes the build faster.
            let build = project.go("build -buildvcs=false -tags console").arg("-gcflags=all=-N -l");
            let build = build.arg("-o").arg(file);
            build.arg(format!("./{}", self.name)).within(GO_PROVIDERS).finish()
        })
    }

    fn source(&self) -> String {
        format!("acme/{}", self.name)
    }

    /// The address of [`Self::thing`].
    pub(crate) fn address(&self) -> String {
        format!("{}_thing.a", self.name)
    }

    /// The block of a red thing named "first", with `lines` added.
    pub(crate) fn thing(&self, lines: &str) -> String {
        let header = format!("resource \"{}_thing\" \"a\"", self.name);
        format!("{header} {{\nname = \"first\"\ncolour = \"red\"\n{lines}\n}}\n")
    }

    /// Sandboxes the port, grants it access to `api`, and points it there. `settings` are extra
    /// lines for the `provider` block.
    pub(crate) fn configure(&self, project: &Project, api: &Api, settings: &str) {
        let (name, url) = (self.name, api.url());
        project.sandbox(&self.source(), self.component().to_str().unwrap());
        project.append("tfbox.toml", &format!("allow_hosts = [{url:?}]"));
        project
            .write("provider.tf", format!("provider {name:?} {{\nurl = {url:?}\n{settings}\n}}\n"));
    }

    /// Initializes a project, and starts a server for it.
    pub(crate) fn start(&self, project: &Project, settings: &str, configuration: &str) -> Api {
        let api = Api::start();
        self.configure(project, &api, settings);
        project.write("main.tf", configuration);
        project.init();
        api
    }
}

/// Runs `make` once. A failure is cached too, so that other tests fail without building again.
fn made_once(
    outcome: &OnceLock<Outcome>,
    name: &str,
    make: impl FnOnce(&Project, &Path) -> Outcome,
) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("port");
    let file = folder.join(name);
    let outcome = outcome.get_or_init(|| {
        fs::create_dir_all(folder).unwrap();
        make(&Project::without_engine(TFBOX), &file)
    });
    assert!(outcome.status.success(), "{outcome}");
    file
}

/// An object as the server holds it, which [`GoProvider::thing`] matches.
fn stored(id: &str) -> Value {
    json!({ "id": id, "name": "first", "colour": "red" })
}

/// A data source that runs an action of `tests/go/internal/trial` in a plan.
pub(crate) fn trial(name: &str, action: &str, target: &str) -> String {
    format!("data \"legacy_trial\" {name:?} {{\naction = {action:?}\ntarget = {target:?}\n}}\n")
}

/// Like [`trial`], but runs the action in an apply, as `legacy_trial.NAME`.
fn applied_trial(name: &str, action: &str, target: &str) -> String {
    trial(name, action, target).replacen("data", "resource", 1)
}

/// Makes a block wait for the one at `address`.
fn after(block: &str, address: &str) -> String {
    block.replacen("{\n", &format!("{{\ndepends_on = [{address}]\n"), 1)
}

/// Plans, which must fail with a denial of `target` in both the output and the audit log.
#[track_caller]
fn denied(project: &Project, target: &str) -> Outcome {
    let log = project.outside("audit.jsonl");
    let plan = project.tfbox("plan").env("TFBOX_AUDIT_LOG", &log).fails();
    // The provider got an error, and was not killed.
    plan.says("the trial failed").says(target);

    let is_denial = |line: &Value| {
        line["event"] == "denial" && line["asked"].as_str().unwrap().contains(target)
    };
    assert!(
        audited(project).iter().any(is_denial),
        "no denial of {target} in {:?}",
        audited(project)
    );
    plan
}

/// Returns the lines of the audit log at `audit.jsonl`, outside the project.
fn audited(project: &Project) -> Vec<Value> {
    let log = fs::read_to_string(project.outside("audit.jsonl")).unwrap();
    log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Writes the line for `key` that a denial has printed into the policy, in place of any other.
#[track_caller]
fn follow_advice(project: &Project, denial: &Outcome, key: &str) {
    let start = format!("{key} = ");
    let line = denial.stderr.lines().find_map(|line| line.find(&start).map(|at| &line[at..]));
    let line = line.unwrap_or_else(|| panic!("no line for {key}: {denial}"));
    let policy = project.read("tfbox.toml");
    let kept = policy.lines().filter(|line| !line.starts_with(&start));
    let line = line.split('\x1b').next().unwrap();
    project.write("tfbox.toml", Vec::from_iter(kept.chain([line, ""])).join("\n"));
}

/// Returns the result of a [`trial`].
#[track_caller]
fn result(project: &Project, name: &str) -> Value {
    project.attributes(&format!("data.legacy_trial.{name}"))["result"].take()
}
