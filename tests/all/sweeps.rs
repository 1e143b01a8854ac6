//! Seeded sweeps over the point at which a run is stopped or hits a fault. `TFBOX_SWEEP_POINTS`
//! sets how many points each test gets, and `TFBOX_SWEEP_SEED` picks them.

mod crashes;
mod faults;
mod phases;
mod runners;
mod shared;
mod signals;

use std::iter::from_fn;
use std::sync::Mutex;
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

/// Runs several points at a time, each in a project of its own, since they mostly wait.
fn at_each_point<T: Send>(
    project: &Project,
    default_points: u64,
    run: fn(Project, usize, &mut Rng) -> T,
) -> Vec<T> {
    const AT_A_TIME: usize = 3;
    let (points, mut random) = plan(project, default_points);
    let left = Mutex::new(Vec::from_iter((0..points as usize).map(|it| (it, random.fork()))));
    let next = || left.lock().unwrap().pop();
    let work = || {
        Vec::from_iter(
            from_fn(next).map(|(it, mut random)| run(project.sibling(), it, &mut random)),
        )
    };
    std::thread::scope(|threads| {
        let workers = [(); AT_A_TIME].map(|()| threads.spawn(work));
        workers.into_iter().flat_map(|it| it.join().unwrap()).collect()
    })
}

/// Makes the server carry out `count` creates. Each is answered after `delay` except the last,
/// which hangs so that no run ends before it is stopped.
fn never_finish(api: &Api, count: usize, delay: Duration) {
    let mut answered = 1..count;
    api.on("POST", "/", move |request, store| {
        let reply = store.serve(request).after(delay);
        answered.next().map_or_else(Reply::hang, |_| reply)
    });
}
