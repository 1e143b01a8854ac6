//! Measures a port with very many operations or aliases, and at its first use.

use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::Value;
use tfbox_tests::{Engine, Project, Reply, poll};

use crate::TFBOX;
use crate::cost;
use crate::samples::{Samples, start_table};
use crate::work::{self, PORTED_OBJECTS, Work};

const ALIASES: usize = 50;
const MEGABYTE: f64 = 1e6;

pub fn run(engine: Engine, rounds: usize) {
    start_table(
        "The SDK v2 port at scale: the median, and the range",
        &["Work", "Measure", "tfbox"],
    );
    let row = |work: &str, measure: &str, sample: &dyn Fn() -> f64| {
        println!(
            "| {work} | {measure} | {} |",
            Samples::of((0..rounds).map(|_| sample())).with_range()
        );
    };
    let work = Work::port(engine, "SDK v2", "legacy");
    row("200 creates of 2 s, all at once", "Peak memory, in MB", &|| slow_creates(&work));
    row("200 hung reads", "From Ctrl-C to exit, in ms", &|| cancel(&work));
    row("50 aliases", "Peak memory, in MB", &|| aliases(&work));
    row("`tfbox inspect` on a cold cache", "CPU time, in ms", &first_use);
}

fn slow_creates(work: &Work) -> f64 {
    const DELAY: Duration = Duration::from_secs(2);
    let (project, api) = (&work.sandboxed, work.api());
    work.reset(project);
    api.take_requests();
    api.on("POST", "/", |request, store| store.serve(request).after(DELAY));
    let cost = cost::of(project.tfbox("apply -auto-approve -parallelism=200"), project.engine());
    let span = api.wait_for(PORTED_OBJECTS, "POST", "/").at - api.wait_for(1, "POST", "/").at;
    assert!(span < DELAY, "the creates began over {span:?}, so not all of them overlapped");
    cost.provider_bytes as f64 / MEGABYTE
}

/// State must hold the objects of [`slow_creates`].
fn cancel(work: &Work) -> f64 {
    let (project, api) = (&work.sandboxed, work.api());
    api.take_requests();
    api.on("GET", "/", |_, _| Reply::hang());
    let mut plan = project.tfbox("plan -parallelism=200").spawn_on_terminal();
    api.wait_for(PORTED_OBJECTS, "GET", "/");
    thread::sleep(Duration::from_millis(300));
    let sent = Instant::now();
    plan.type_in("\x03");
    (plan.wait().failed().ended - sent).as_secs_f64() * 1e3
}

/// Each alias has a collection of its own, in which it must make exactly its own object.
fn aliases(work: &Work) -> f64 {
    let (project, api) = (&work.sandboxed, work.api());
    let alias = |n| {
        format!(
            "provider \"legacy\" {{\nalias = \"a{n}\"\nurl = \"{}/aliases/{n}\"\n}}\n\
             resource \"legacy_thing\" \"a{n}\" {{\nprovider = legacy.a{n}\nname = \"{n}\"\n}}\n",
            api.url()
        )
    };
    project.write("main.tf", String::from_iter((0..ALIASES).map(alias)));
    work.reset(project);
    api.behave();
    // These wait for each other, so that every alias is alive at the same time.
    api.on("POST", "/", |request, store| store.serve(request).after(Duration::from_secs(3)));
    let cost = cost::of(project.tfbox("apply -auto-approve -parallelism=50"), project.engine());
    for n in 0..ALIASES {
        let objects = api.objects(&format!("/aliases/{n}/objects"));
        assert!(objects.iter().map(|it| &it["name"]).eq([&Value::from(n.to_string())]));
    }
    cost.provider_bytes as f64 / MEGABYTE
}

/// The time of the process that optimises for later runs is not counted, since nothing waits for it.
fn first_use() -> f64 {
    let project = Project::without_engine(TFBOX);
    let (cache, (_, component)) = (project.outside("cache"), work::build("legacy"));
    let before = cost::reaped_cpu();
    project.tfbox("inspect").arg(component).env("TFBOX_CACHE_DIR", &cache).succeeds();
    let spent = cost::reaped_cpu() - before;
    // That process must be done before the next measurement.
    let entries = || fs::read_dir(cache.join("compiled")).unwrap().count();
    poll(|| (entries() == 1).then_some(())).expect("optimised code replaces the quick code");
    spent.as_secs_f64() * 1e3
}
