//! Two copies of a project, each with a server of its own: one native, and one sandboxed.

use std::thread;

use serde_json::Value;
use tfbox_tests::{Api, Project, Request};

/// Headers that each HTTP client sets for itself, whatever it is asked to send.
const CLIENT_HEADERS: [&str; 4] = ["accept-encoding", "host", "referer", "user-agent"];

pub struct Pair {
    native: Side,
    sandboxed: Side,
}

struct Side {
    project: Project,
    api: Api,
}

impl Pair {
    pub fn start(project: Project, settings: &str, configuration: &str) -> Self {
        let [native, sandboxed] = [project.sibling(), project].map(|project| {
            let api = Api::start();
            project.use_restapi(&api, settings);
            project.append("tfbox.toml", r#"reads = [{ method = "REPORT" }]"#);
            project.write("main.tf", configuration);
            project.plain("init").succeeds();
            Side { project, api }
        });
        Self { native, sandboxed }
    }

    pub fn on_servers(&self, action: impl Fn(&Api)) {
        action(&self.native.api);
        action(&self.sandboxed.api);
    }

    pub fn edit(&self, old: &str, new: &str) {
        self.native.project.edit("main.tf", old, new);
        self.sandboxed.project.edit("main.tf", old, new);
    }

    /// Runs a command on both sides, which must send the same requests and end with the same state.
    #[track_caller]
    pub fn run(&self, arguments: &str) {
        self.run_with_one_more(arguments, None);
    }

    /// Like [`Pair::run`], but the sandboxed side must also send `extra`, such as `GET /a`.
    #[track_caller]
    pub fn run_with_one_more(&self, arguments: &str, extra: Option<&str>) {
        thread::scope(|scope| {
            scope.spawn(|| self.native.project.plain(arguments).succeeds());
            self.sandboxed.project.tfbox(arguments).succeeds();
        });
        let (native, mut sandboxed) = (self.native.traffic(), self.sandboxed.traffic());
        if let Some(extra) = extra {
            let place = sandboxed.iter().position(|it| it.starts_with(&format!("{extra} [")));
            sandboxed.remove(place.expect("the extra request was sent"));
        }
        assert!(!native.is_empty());
        assert!(
            sandboxed == native,
            "`{arguments}` sent, natively:\n{}\n\nand sandboxed:\n{}",
            native.join("\n"),
            sandboxed.join("\n")
        );
        let (native, sandboxed) = (self.native.objects(), self.sandboxed.objects());
        assert_eq!(sandboxed.len(), native.len());
        for (sandboxed, native) in sandboxed.iter().zip(&native) {
            assert_eq!(sandboxed, native, "after `{arguments}`");
        }
    }

    #[track_caller]
    pub fn assert_each_plans_clean_under_the_other(&self) {
        thread::scope(|scope| {
            scope.spawn(|| self.sandboxed.project.plain("plan -detailed-exitcode").succeeds());
            self.native.project.assert_no_changes();
        });
        self.on_servers(|api| drop(api.take_requests()));
    }
}

impl Side {
    /// Returns the requests since the last call. Their order matters only within a collection.
    fn traffic(&self) -> Vec<String> {
        let mut requests = self.api.take_requests();
        requests.sort_by_key(|request| request.path.split('/').nth(1).map(String::from));
        requests.iter().map(describe).collect()
    }

    /// The name, schema version and attributes of each instance in state.
    fn objects(&self) -> Vec<[Value; 3]> {
        let state = self.project.state();
        let summary = |resource: &Value| {
            let instance = &resource["instances"][0];
            let mut attributes = instance["attributes"].clone();
            // The host adds this block to every resource.
            attributes.as_object_mut().unwrap().remove("timeouts");
            [resource["name"].clone(), instance["schema_version"].clone(), attributes]
        };
        state["resources"].as_array().unwrap().iter().map(summary).collect()
    }
}

fn describe(request: &Request) -> String {
    let chosen =
        request.headers.iter().filter(|(name, _)| !CLIENT_HEADERS.contains(&name.as_str()));
    let mut headers: Vec<_> = chosen.map(|(name, value)| format!("{name}: {value:?}")).collect();
    headers.sort();
    format!("{} [{}] {:?}", request.line(), headers.join(", "), request.body)
}
