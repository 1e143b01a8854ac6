//! Injects one fault at one request of a create, an update and a destroy, and then reruns as a user
//! would. No existing object is deleted, and each new one is accounted for exactly once.

mod server;

use fastrand::Rng;
use serde_json::Value;
use tfbox_tests::{Api, Engine, Outcome, Project, Signal};

use super::setting;
use crate::TFBOX;
use crate::port::LEGACY;
use crate::recovery::listed;
use server::{Creates, EARLIER, FAULTS, Fault, Server};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Provider {
    Bundled,
    Port,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    Create,
    Update,
    Destroy,
}

const PHASES: [Phase; 3] = [Phase::Create, Phase::Update, Phase::Destroy];

/// A fault, and where to inject it. `request` is a zero-based index within the phase.
#[derive(Clone, Copy, Debug)]
struct Point {
    phase: Phase,
    request: usize,
    fault: Fault,
}

struct Case {
    project: Project,
    api: Api,
    provider: Provider,
    server: Server,
}

macro_rules! cases {
    ($($name:ident: $provider:ident, $creates:ident;)+) => {$(
        mod $name {
            use super::*;

            #[test]
            fn with_no_earlier_object() {
                sweep(Provider::$provider, Server { creates: Creates::$creates, has_earlier: false });
            }

            #[test]
            fn with_an_earlier_object() {
                sweep(Provider::$provider, Server { creates: Creates::$creates, has_earlier: true });
            }
        }
    )+};
}

cases! {
    bundled_post: Bundled, Post;
    bundled_put_to_a_name: Bundled, PutToName;
    bundled_put_to_a_collection: Bundled, PutToCollection;
    port_post: Port, Post;
    port_put_to_a_name: Port, PutToName;
    port_put_to_a_collection: Port, PutToCollection;
}

fn sweep(provider: Provider, server: Server) {
    let seed = setting("TFBOX_SWEEP_SEED", 1);
    let number = 6 * provider as u64 + 2 * server.creates as u64 + u64::from(server.has_earlier);
    let mut random = Rng::with_seed(12 * seed + number);
    let engine = if random.bool() { Engine::Terraform } else { Engine::Tofu };
    let case = Case::new(Project::new(TFBOX, engine), provider, server);

    let mut points = Vec::new();
    for (phase, requests) in PHASES.into_iter().zip(case.live(None)) {
        let at = |request| FAULTS.map(|fault| Point { phase, request, fault });
        points.extend((0..requests).flat_map(at));
    }
    let all = points.len();
    random.shuffle(&mut points);
    // Most failures happen in the create, so a short sweep starts with a point in that phase.
    let in_create = points.iter().position(|point| point.phase == Phase::Create).unwrap();
    points.swap(0, in_create);
    points.truncate(setting("TFBOX_SWEEP_POINTS", 2) as usize);
    for point in &points {
        println!("{provider:?}, {server:?}, {}, seed {seed}: {point:?}", engine.name());
        case.live(Some(*point));
    }
    println!("{provider:?}, {server:?}: {} of {all} points passed", points.len());
}

impl Case {
    fn new(project: Project, provider: Provider, server: Server) -> Self {
        let case = Self { project, api: Api::start(), provider, server };
        case.configure("red");
        case.project.init();
        case
    }

    fn configure(&self, colour: &str) {
        let Self { project, api, .. } = self;
        let resource = if self.provider == Provider::Port {
            let creates = ["post", "put_name", "put_collection"][self.server.creates as usize];
            LEGACY.configure(project, api, &format!("creates = {creates:?}"));
            LEGACY.thing("").replace("red", colour)
        } else {
            project.use_restapi(api, "create_returns_object = true");
            let how = match self.server.creates {
                Creates::Post => "",
                Creates::PutToName => {
                    "create_method = \"PUT\"\ncreate_path = \"/objects/{id}\"\nobject_id = \"first\""
                }
                Creates::PutToCollection => "create_method = \"PUT\"",
            };
            format!(
                "resource \"restapi_object\" \"a\" {{\npath = \"/objects\"\n{how}\n\
                 data = jsonencode({{ name = \"first\", colour = {colour:?} }})\n\
                 ignore_server_additions = true\n}}\n"
            )
        };
        project.write("main.tf", resource);
    }

    /// Runs every phase, and returns how many requests each one made.
    fn live(&self, point: Option<Point>) -> [usize; 3] {
        self.server.reset(&self.api);
        PHASES.map(|phase| {
            self.configure(if phase == Phase::Create { "red" } else { "blue" });
            self.server.serve(&self.api, None);
            self.api.take_requests();
            match point.filter(|point| point.phase == phase) {
                Some(point) => self.meet_and_recover(point),
                None => drop(self.project.tfbox(phase.command()).succeeds()),
            }
            self.assert_done(phase);
            self.api.requests().len()
        })
    }

    fn meet_and_recover(&self, point: Point) {
        let command = point.phase.command();
        let faulty = self.meet(point);
        self.server.serve(&self.api, None);
        if faulty.is_some_and(|run| run.status.success()) {
            return self.assert_nothing_is_pending();
        }
        self.assert_each_object_is_accounted_for();

        let again = self.project.tfbox(command).finish();
        self.assert_each_object_is_accounted_for();
        if !again.status.success() {
            again.says("in doubt");
            self.settle();
            self.project.tfbox(command).succeeds();
        }
        self.assert_nothing_is_pending();
    }

    /// Runs the phase with the fault injected. Returns `None` if the run was killed.
    fn meet(&self, Point { phase, request, fault }: Point) -> Option<Outcome> {
        self.server.serve(&self.api, Some((request, fault)));
        let (run, engine) = self.project.spawn_with_engine(self.project.tfbox(phase.command()));
        self.api.wait_for(request + 1, "*", "/");
        match fault {
            Fault::Kill { .. } => {
                engine.kill_with(run);
                return None;
            }
            Fault::Cancel { .. } => run.signal_group(Signal::INT),
            _ => {}
        }
        Some(run.wait())
    }

    /// Settles the one entry in doubt as a user would, by looking at the server.
    fn settle(&self) {
        let [doubt] = &listed(&self.project, "in_doubt")[..] else { panic!("not one doubt") };
        let made = self.managed().into_iter().find(|object| object["colour"] == "red");
        let verdict = made.map_or("--absent".into(), |object| format!("--id {}", id(&object)));
        self.project
            .tfbox(&format!("recover {} {verdict}", doubt["entry"].as_str().unwrap()))
            .succeeds();
    }

    /// Returns the server's objects that the configuration manages, or will manage once applied.
    fn managed(&self) -> Vec<Value> {
        let mut objects = self.api.objects("/objects");
        objects.retain(|object| self.server.meets_earlier() || id(object) != EARLIER);
        objects
    }

    fn instances(&self) -> Vec<Value> {
        match self.provider {
            Provider::Bundled => self.project.instances("restapi_object.a"),
            Provider::Port => self.project.instances(&LEGACY.address()),
        }
    }

    fn assert_each_object_is_accounted_for(&self) {
        let objects = self.managed();
        assert!(objects.len() <= 1, "duplicates: {objects:?}");
        let journal = self.project.tfbox("recover --json").succeeds().json();
        let entries = ["in_doubt", "recoverable"].map(|it| journal[it].as_array().unwrap());
        let creates = entries.into_iter().flatten().filter(|it| it["is_create"] == true).count();
        let accounts = self.instances().len() + creates;
        let is_written = objects.iter().any(|object| object["colour"] != "green");
        assert!(accounts <= 1 && accounts >= usize::from(is_written), "{objects:?}\n{journal:#}");
    }

    fn assert_nothing_is_pending(&self) {
        let listing = self.project.tfbox("recover").succeeds();
        assert_eq!(listing.stdout.trim(), "No write is in doubt.");
    }

    fn assert_done(&self, phase: Phase) {
        let is_its_to_delete = phase == Phase::Destroy && self.server.meets_earlier();
        let delete = format!("DELETE /objects/{EARLIER}");
        if self.server.has_earlier && !is_its_to_delete {
            assert!(!self.api.writes().contains(&delete), "the earlier object was deleted");
        }
        let (objects, instances) = (self.managed(), self.instances());
        let colours = Vec::from_iter(objects.iter().map(|object| &object["colour"]));
        assert_eq!(colours, [&["red"][..], &["blue"], &[]][phase as usize], "after {phase:?}");
        assert_eq!(
            Vec::from_iter(instances.iter().map(|it| (id(&it["attributes"]), &it["status"]))),
            Vec::from_iter(objects.iter().map(|it| (id(it), &Value::Null))),
        );
    }
}

impl Phase {
    fn command(self) -> &'static str {
        if self == Self::Destroy { "apply -destroy -auto-approve" } else { "apply -auto-approve" }
    }
}

fn id(object: &Value) -> &str {
    object["id"].as_str().unwrap()
}
