//! The configurations that run both natively and under tfbox.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use tfbox_tests::aws::{Call, Cloud};
use tfbox_tests::{Api, Engine, GO_PROVIDERS, Project, Reply, Store};

use crate::TFBOX;

pub const PORTED_OBJECTS: usize = 200;

/// One configuration in two projects that are ready to run.
pub struct Work {
    pub name: String,
    pub source: String,
    pub native: Project,
    pub sandboxed: Project,
    server: Server,
}

enum Server {
    /// Each round creates this many objects from scratch.
    Objects(Api, usize),
    /// An account for each side, with the objects that it created beforehand.
    Aws([Cloud; 2]),
}

impl Work {
    pub fn restapi(engine: Engine, objects: usize) -> Self {
        let name = format!("restapi, {objects} object{}", if objects == 1 { "" } else { "s" });
        Self::restapi_as(name, engine, "builtin:restapi", objects)
    }

    pub fn ported_restapi(engine: Engine, component: &Path) -> Self {
        let name = format!("ported restapi, {PORTED_OBJECTS} objects");
        Self::restapi_as(name, engine, component.to_str().unwrap(), PORTED_OBJECTS)
    }

    fn restapi_as(name: String, engine: Engine, component: &str, objects: usize) -> Self {
        let api = Api::start();
        let configuration = format!(
            r#"resource "restapi_object" "item" {{
              count = {objects}
              path  = "/objects"
              data  = jsonencode({{ id = tostring(count.index), name = "item ${{count.index}}" }})
            }}"#
        );
        let projects = pair(engine, |project| {
            project.use_restapi(&api, "write_returns_object = true");
            project.edit("tfbox.toml", "builtin:restapi", component);
            project.write("main.tf", &configuration);
        });
        Self::new(name, "Mastercard/restapi", projects, Server::Objects(api, objects))
    }

    /// The provider in this `folder` of `tests/go`.
    pub fn port(engine: Engine, library: &str, folder: &str) -> Self {
        let (api, source) = (Api::start(), format!("acme/{folder}"));
        let (program, component) = build(folder);
        let configuration = format!(
            r#"provider "{folder}" {{ url = "{url}" }}
            resource "{folder}_thing" "item" {{
              count  = {PORTED_OBJECTS}
              name   = "item ${{count.index}}"
              colour = "red"
              labels = {{ team = "a" }}
            }}"#,
            url = api.url()
        );
        let projects = pair(engine, |project| {
            project.sandbox(&source, component.to_str().unwrap());
            project.append("tfbox.toml", &format!("allow_hosts = [{:?}]", api.url()));
            project.install_native(&source, &program);
            project.write("main.tf", &configuration);
        });
        let name = format!("ported {library}, {PORTED_OBJECTS} objects");
        Self::new(name, &source, projects, Server::Objects(api, PORTED_OBJECTS))
    }

    /// Makes the server take this long over every answer, as a real API does.
    pub fn with_latency(mut self, latency: Duration) -> Self {
        if let Server::Objects(api, _) = &self.server {
            api.on("*", "/", move |request, store| store.serve(request).after(latency));
        }
        self.name += &format!(" at {} ms", latency.as_millis());
        self
    }

    pub fn api(&self) -> &Api {
        match &self.server {
            Server::Objects(api, _) => api,
            Server::Aws([cloud, _]) => cloud.api(),
        }
    }

    pub fn aws_network(engine: Engine) -> Self {
        const SOURCE: &str = "tfbox/aws";
        // Otherwise the native provider would call STS and IAM.
        const SETTINGS: &str = "provider \"aws\" {
          skip_credentials_validation = true
          skip_requesting_account_id  = true
        }";
        let clouds = [(); 2].map(|()| Cloud::start());
        let projects = pair(engine, |project| {
            project.mirror_installed("aws", SOURCE);
            project.write("settings_override.tf", SETTINGS);
            project.write("terraform.tfvars", r#"ami = "ami-12345678""#);
        });
        for (cloud, project) in clouds.iter().zip(&projects) {
            cloud.serve_example(project, "aws-network");
            cloud.on("DescribeLoadBalancers", usize::MAX, with_health_check);
        }
        let work = Self::new("AWS network".into(), SOURCE, projects, Server::Aws(clouds));
        work.native.plain("apply -auto-approve").succeeds();
        work.sandboxed.apply();
        work
    }

    fn new(name: String, source: &str, [native, sandboxed]: [Project; 2], server: Server) -> Self {
        native.plain("init").succeeds();
        sandboxed.init();
        Self { name, source: source.into(), native, sandboxed, server }
    }

    /// Returns the commands of one round. The plan must find no change.
    pub fn commands(&self) -> &'static [&'static str] {
        match self.server {
            Server::Objects(..) => &["apply -auto-approve", "plan -detailed-exitcode"],
            Server::Aws(_) => &["plan -detailed-exitcode"],
        }
    }

    /// Undoes the last round.
    pub fn reset(&self, project: &Project) {
        if let Server::Objects(api, _) = &self.server {
            api.with_store(|store| *store = Store::default());
            for file in ["terraform.tfstate", "terraform.tfstate.backup"] {
                let _ = fs::remove_file(project.path(file));
            }
        }
    }

    /// Asserts that the command that just ended did its work on the server.
    pub fn assert_done(&self) {
        match &self.server {
            Server::Objects(api, objects) => {
                assert_eq!(api.objects("/objects").len(), *objects);
                assert!(api.take_requests().len() >= *objects, "an object had no request");
            }
            Server::Aws(clouds) => {
                let requests = clouds.iter().flat_map(|cloud| cloud.api().take_requests());
                assert!(requests.count() >= 8, "an object had no request");
            }
        }
    }
}

/// Returns the native build and the port of a provider in `tests/go`, which are built once.
pub fn build(folder: &str) -> (PathBuf, PathBuf) {
    static BUILT: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let built = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bench");
    let (program, component) = (built.join(folder), built.join(format!("{folder}.wasm")));
    if !BUILT.lock().unwrap().iter().any(|it| it == folder) {
        fs::create_dir_all(&built).unwrap();
        let builder = Project::without_engine(TFBOX);
        builder.port_own(folder, "", &component).succeeds();
        let build = builder.go("build -buildvcs=false -trimpath -ldflags=-s -o").arg(&program);
        build.arg(format!("./{folder}")).within(GO_PROVIDERS).succeeds();
        BUILT.lock().unwrap().push(folder.into());
    }
    (program, component)
}

fn pair(engine: Engine, fill: impl Fn(&Project)) -> [Project; 2] {
    let projects = [(); 2].map(|()| Project::new(TFBOX, engine));
    projects.iter().for_each(fill);
    projects
}

/// AWS gives every load balancer a health check. moto doesn't, which crashes the native provider.
fn with_health_check(call: &Call) -> Reply {
    const CHECK: &str = "<HealthCheck><Target>TCP:80</Target><Interval>30</Interval>\
        <Timeout>5</Timeout><HealthyThreshold>10</HealthyThreshold>\
        <UnhealthyThreshold>2</UnhealthyThreshold></HealthCheck>";
    let mut answer = call.forward();
    answer.body = answer.body.replace("<DNSName>", &format!("{CHECK}<DNSName>"));
    answer.reply()
}
