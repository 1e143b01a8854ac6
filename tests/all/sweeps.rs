//! Seeded sweeps over the point at which a run is stopped or meets a fault. `TFBOX_SWEEP_POINTS`
//! sets how many points each test gets, and `TFBOX_SWEEP_SEED` picks them.

mod crashes;
mod faults;
mod signals;

use std::time::Duration;

use fastrand::Rng;
use tfbox_tests::{Api, Project, Reply};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a whole number"))
}

/// The number of points, and the generator to draw them from.
fn plan(project: &Project, default_points: u64) -> (u64, Rng) {
    let seed = setting("TFBOX_SWEEP_SEED", 1);
    println!("{}: seed {seed}", project.engine().name());
    (
        setting("TFBOX_SWEEP_POINTS", default_points),
        Rng::with_seed(2 * seed + project.engine() as u64),
    )
}

/// Has the server carry out `count` creates, each answered after `delay` but for the last, which
/// never is. So no run ends before it is stopped.
fn never_finish(api: &Api, count: usize, delay: Duration) {
    let mut answered = 1..count;
    api.on("POST", "/", move |request, store| {
        let reply = store.serve(request).after(delay);
        answered.next().map_or_else(Reply::hang, |_| reply)
    });
}
