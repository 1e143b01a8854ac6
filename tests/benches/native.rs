//! Times tfbox beside the native restapi provider. `docs/benchmarks.md` gives the method.

use std::time::Duration;

use tfbox_tests::{Api, Engine, Project, Run};

const OBJECTS: usize = 100;
const ROUNDS: usize = 9;

/// One way to run the configuration, and the times that it has taken.
struct Side {
    project: Project,
    command: fn(&Project, &str) -> Run,
    applies: Vec<Duration>,
    plans: Vec<Duration>,
}

impl Side {
    fn new(engine: Engine, api: &Api, command: fn(&Project, &str) -> Run) -> Self {
        let project = Project::new(env!("CARGO_BIN_EXE_tfbox"), engine);
        project.use_restapi(api, "write_returns_object = true");
        let configuration = format!(
            r#"resource "restapi_object" "item" {{
              count = {OBJECTS}
              path  = "/objects"
              data  = jsonencode({{ id = tostring(count.index), name = "item ${{count.index}}" }})
            }}"#
        );
        project.write("main.tf", configuration);
        command(&project, "init").succeeds();
        let side = Self { project, command, applies: Vec::new(), plans: Vec::new() };
        // Fills the page cache and tfbox's compile cache.
        side.cycle(api);
        side
    }

    /// Creates every object, plans, and destroys them. Returns the times of the first two.
    fn cycle(&self, api: &Api) -> (Duration, Duration) {
        let time = |arguments| (self.command)(&self.project, arguments).succeeds().elapsed;
        let apply = time("apply -auto-approve");
        assert_eq!(api.objects("/objects").len(), OBJECTS);

        api.take_requests();
        let plan = time("plan -detailed-exitcode");
        assert!(api.requests().len() >= OBJECTS, "the plan did not read every object");

        time("destroy -auto-approve");
        assert!(api.objects("/objects").is_empty());
        (apply, plan)
    }

    fn measure(&mut self, api: &Api) {
        let (apply, plan) = self.cycle(api);
        self.applies.push(apply);
        self.plans.push(plan);
    }
}

/// The median in seconds, and a table cell with it and the range.
fn summarise(times: &mut [Duration]) -> (f64, String) {
    times.sort();
    let [least, median, most] =
        [0, times.len() / 2, times.len() - 1].map(|i| times[i].as_secs_f64());
    (median, format!("{median:.2} s ({least:.2} to {most:.2})"))
}

fn report(engine: Engine, command: &str, native: &mut [Duration], tfbox: &mut [Duration]) {
    let ((native, native_cell), (tfbox, tfbox_cell)) = (summarise(native), summarise(tfbox));
    let (engine, ratio) = (engine.name(), tfbox / native);
    println!("| {engine} | {command} | {native_cell} | {tfbox_cell} | {ratio:.2} |");
}

fn main() {
    println!("{OBJECTS} objects; the median of {ROUNDS} rounds, and their range\n");
    println!("| Engine | Command | Native | tfbox | tfbox / native |\n|---|---|---|---|---|");
    for engine in [Engine::Terraform, Engine::Tofu] {
        let api = Api::start();
        let mut sides = [Project::plain, Project::tfbox].map(|run| Side::new(engine, &api, run));
        for round in 0..ROUNDS {
            // They take turns to go first, so that a drift in the machine's speed favours neither.
            for turn in [round, round + 1] {
                sides[turn % 2].measure(&api);
            }
        }
        let [native, tfbox] = &mut sides;
        report(engine, "apply", &mut native.applies, &mut tfbox.applies);
        report(engine, "plan", &mut native.plans, &mut tfbox.plans);
    }
}
