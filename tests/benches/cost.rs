//! Measures what one command costs, split between the providers and the engine, from Linux's
//! `/proc`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use tfbox_tests::{Engine, Run};

const LONGEST_RUN: Duration = Duration::from_secs(900);
const SHORTEST_PAUSE: Duration = Duration::from_millis(4);

/// The cost of one command. Every process except the engine counts as the provider side.
#[derive(Clone, Copy)]
pub struct Cost {
    pub wall: Duration,
    pub engine_cpu: Duration,
    pub provider_cpu: Duration,

    pub provider_bytes: u64,
}

/// Runs and measures a command, which must succeed. The command is the engine or starts it.
pub fn of(command: Run, engine: Engine) -> Cost {
    let engine = engine.path().canonicalize().unwrap();
    let (reaped_before, started) = (reaped_cpu(), Instant::now());
    let running = command.spawn();
    let root = running.id();
    let is_engine = program(root).is_some_and(|it| it == engine);
    let (report, ended) = mpsc::channel();
    thread::spawn(move || {
        // Don't reap the process yet, so that its CPU time can be read without its children's.
        waitid(WaitId::Pid(root), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).unwrap();
        report.send(Instant::now())
    });

    let (mut provider_bytes, mut helpers_cpu) = (0, HashMap::new());
    let ended = loop {
        if let Ok(ended) = ended.recv_timeout(SHORTEST_PAUSE.max(started.elapsed() / 100)) {
            break ended;
        }
        assert!(started.elapsed() < LONGEST_RUN, "the command ran past {LONGEST_RUN:?}");
        let mut side = family(root);
        side.retain(|process| {
            has_its_own_program(*process) && program(*process).is_some_and(|it| it != engine)
        });
        provider_bytes = provider_bytes.max(peak_memory(&side));
        let helpers = side.into_iter().filter(|process| *process != root);
        helpers_cpu.extend(helpers.filter_map(|helper| Some((helper, cpu(helper)?))));
    };

    let own_cpu = cpu(root).expect("an unreaped process has a clock");
    running.wait().exited(0);
    let all_cpu = reaped_cpu() - reaped_before;
    let provider_cpu = match is_engine {
        true => all_cpu.saturating_sub(own_cpu),
        // tfbox's only helper process sleeps from the start, so its last sample is its total.
        false => own_cpu + helpers_cpu.values().sum::<Duration>(),
    };
    let engine_cpu = all_cpu.saturating_sub(provider_cpu);
    Cost { wall: ended - started, engine_cpu, provider_cpu, provider_bytes }
}

/// Returns the largest process's peak resident size plus the others' private memory. The processes
/// of one side run the same program, so its pages count only once.
fn peak_memory(side: &[Pid]) -> u64 {
    let sizes = side.iter().filter_map(|it| Some((memory(*it, "VmHWM")?, memory(*it, "RssAnon")?)));
    let mut sizes: Vec<_> = sizes.collect();
    sizes.sort();
    sizes.pop().map_or(0, |(peak, _)| peak) + sizes.iter().map(|(_, private)| private).sum::<u64>()
}

/// A size from a process's status, in bytes.
pub fn memory(process: Pid, field: &str) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}

/// A process and its descendants.
fn family(process: Pid) -> Vec<Pid> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let children = threads.filter_map(|it| fs::read_to_string(it.path().join("children")).ok());
    let children: String = children.collect();
    let children = children.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?));
    children.flat_map(family).chain([process]).collect()
}

/// Returns a process's executable, or `None` once the process has exited.
fn program(process: Pid) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{process}/exe")).ok()
}

/// Whether a process has called exec. Between fork and exec, it shows its parent's memory.
fn has_its_own_program(process: Pid) -> bool {
    const FORKED_WITHOUT_EXEC: u64 = 0x40;
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap_or_default();
    let flags = stat.rsplit(')').next().and_then(|fields| fields.split_whitespace().nth(6));
    flags.and_then(|it| it.parse().ok()).is_some_and(|it: u64| it & FORKED_WITHOUT_EXEC == 0)
}

/// Returns the CPU time of all of a process's threads. `/proc` has only 10 ms resolution.
fn cpu(process: Pid) -> Option<Duration> {
    // This is the id that Linux's `clock_getcpuclockid` returns. macOS lacks that function.
    let clock = (!process.as_raw_nonzero().get() << 3 | 2) as libc::clockid_t;
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writes.
    let is_read = unsafe { libc::clock_gettime(clock, &mut time) } == 0;
    is_read.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

/// The CPU time of this process's reaped children, and of theirs.
pub fn reaped_cpu() -> Duration {
    // SAFETY: the struct holds only integers, and is valid for writes.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        assert_eq!(libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage), 0);
        usage
    };
    let time = |it: libc::timeval| Duration::new(it.tv_sec as u64, it.tv_usec as u32 * 1000);
    time(usage.ru_utime) + time(usage.ru_stime)
}
