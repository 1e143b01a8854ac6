//! Inspects the process tree around the engine. This needs Linux, and finds nothing elsewhere.

use std::fs;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

struct Entry {
    id: Pid,
    parent: i32,
    group: i32,
    has_threads: bool,
}

/// Returns the fields of a `stat` file that follow the name, starting with the process state.
pub fn stat(folder: impl AsRef<std::path::Path>) -> Vec<String> {
    let stat = fs::read(folder.as_ref().join("stat")).unwrap_or_default();
    // The name before these fields may hold any bytes.
    let stat = String::from_utf8_lossy(&stat);
    stat.rsplit(") ").flat_map(|it| it.split(' ')).take(20).map(Into::into).collect()
}

fn all() -> Vec<Entry> {
    let process = |entry: fs::DirEntry| {
        let id = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let fields = stat(entry.path());
        let number = |place: usize| fields.get(place)?.parse().ok();
        Some(Entry { id, parent: number(1)?, group: number(2)?, has_threads: number(17)? > 1 })
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(process).collect()
}

/// Returns the chain of processes from the one that tfbox `started`, which may be a wrapper such as
/// a version manager, to the real engine. The engine is recognised as multi-threaded, with no child
/// that shares its standard output.
fn through_wrappers(started: Pid, all: &[Entry]) -> Vec<&Entry> {
    let output = |it: &Entry| fs::read_link(format!("/proc/{}/fd/1", it.id)).ok();
    let first = all.iter().find(|it| it.id == started);
    let mut way = Vec::from_iter(std::iter::successors(first, |parent| {
        let mut children = all.iter().filter(|it| it.parent == parent.id.as_raw_pid());
        children.rfind(|it| output(it).is_some_and(|it| Some(it) == output(parent)))
    }));
    while way.pop_if(|it| !it.has_threads).is_some() {}
    way
}

pub fn engine(started: Pid) -> Pid {
    through_wrappers(started, &all()).last().map_or(started, |it| it.id)
}

/// Interrupts the engine's whole process group, as a terminal does, because the engine stops a
/// provisioner's shell but not its children. Wrappers are skipped, since they may forward signals.
pub fn interrupt(started: Pid) {
    let all = all();
    match through_wrappers(started, &all).split_last() {
        Some((engine, wrappers @ [_, ..])) => {
            let is_wrapper = |it: &Entry| wrappers.iter().any(|wrapper| wrapper.id == it.id);
            for member in all.iter().filter(|it| it.group == engine.group && !is_wrapper(it)) {
                let _ = kill_process(member.id, Signal::INT);
            }
        }
        _ => drop(kill_process_group(started, Signal::INT)),
    }
}

/// Treats a zombie as ended, since a container may have no init process to reap it.
pub fn has_ended(process: Pid) -> bool {
    rustix::process::test_kill_process(process).is_err()
        || stat(format!("/proc/{process}"))[0] == "Z"
}
