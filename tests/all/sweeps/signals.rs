use std::time::{Duration, Instant};
use std::{fs, thread};

use tfbox_tests::{Api, Project, Running, Signal, on_both_engines};

use super::{never_finish, plan};
use crate::recovery::configure;

const OBJECTS: usize = 8;
const PARALLELISM: usize = 2;
const DELAY: Duration = Duration::from_millis(100);

on_both_engines!(no_write_starts_after_a_signal);

fn no_write_starts_after_a_signal(project: Project) {
    let api = Api::start();
    configure(&project, &api, OBJECTS, "count.index");
    project.append("tfbox.toml", "timeouts.grace = \"200ms\"");
    project.init();
    project.tfbox("plan -out=saved").succeeds();
    let start = |source: &str| {
        let _ = fs::remove_file(project.path("terraform.tfstate"));
        let _ = fs::remove_dir_all(project.outside("journal"));
        api.take_requests();
        never_finish(&api, OBJECTS, DELAY);
        project.tfbox(&format!("apply -parallelism={PARALLELISM} {source}")).spawn()
    };
    let sources = ["-auto-approve", "saved"].map(|source| {
        let (began, apply) = (Instant::now(), start(source));
        let span = api.wait_for(OBJECTS, "POST", "/").at - began;
        apply.signal(Signal::INT);
        apply.wait().failed();
        (source, span)
    });

    let (points, mut random) = plan(&project, 8);
    let (mut among_writes, mut crossed) = (0, Vec::new());
    for point in 0..points {
        let (source, span) = sources[point as usize % 2];
        let wait = span.mul_f64((point as f64 + random.f64()) / points as f64);
        let signal = random.choice([Signal::INT, Signal::TERM, Signal::HUP]).unwrap();
        let send = random.choice([Running::signal, Running::signal_group]).unwrap();
        let apply = start(source);
        thread::sleep(wait);
        send(&apply, signal);
        let sent = Instant::now();

        let apply = apply.wait();
        let context = format!("point {point}, {signal:?} after {wait:?}: {apply}");
        assert!(!apply.status.success(), "{context}");
        assert!(!project.path(".terraform.tfstate.lock.info").exists(), "{context}");
        // The server sees only arrivals, and each running operation may have one write in flight.
        let writes: Vec<_> = api.requests().into_iter().filter(|it| it.is_write()).collect();
        let later: Vec<_> =
            writes.iter().filter_map(|write| write.at.checked_duration_since(sent)).collect();
        let were_on_their_way = later.iter().all(|delay| *delay < Duration::from_secs(1));
        assert!(later.len() <= PARALLELISM && were_on_their_way, "{later:?} at {context}");
        among_writes += usize::from(!writes.is_empty());
        crossed.extend(later);
    }
    println!("{points} signals, {among_writes} after the first write; later arrivals: {crossed:?}");
}
