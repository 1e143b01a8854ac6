//! The watcher's `main`.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::stdin;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::{Mutex, MutexGuard};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, read, write};
use rustix::process::{Pid, Signal, kill_process_group};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};
use tfbox_engine::process::tree;
use tfbox_engine::terminal::is_usual;

use super::escape::Escaper;
use super::fold::Repeats;
use super::streams::{Stream, Treatment, inherit};
use super::{ACKNOWLEDGED, FINISH, FOLDER_VARIABLE, PROMPTING, claim_interrupt, close_to_natives};

/// Buffered output, such as a prompt, is flushed after a pause of this length.
const PAUSE: Duration = Duration::from_millis(2);

/// The messages received from tfbox.
#[derive(Default)]
struct Told {
    engine: Option<Pid>,
    hashes: HashSet<u64>,
    is_finished: bool,
    is_gone: bool,
}

pub fn watch(arguments: &[OsString]) -> Result<i32> {
    let folder = &PathBuf::from(std::env::var_os(FOLDER_VARIABLE).context("no folder to watch")?);
    let (terminal, streams) = arguments.split_first().context("nothing to watch")?;
    let terminal =
        terminal.to_str().and_then(inherit).and_then(|it| Some((tcgetattr(&it).ok()?, it)));
    let told = &Mutex::new(Told::default());
    let (finish, finished) = std::io::pipe()?;
    std::thread::scope(|threads| {
        for stream in streams.iter().filter_map(|it| Stream::inherit(it)) {
            let finish = &finish;
            threads.spawn(move || pass_on(stream, finish, told, folder));
        }
        while !listen(told).is_gone {
            is_ready(stdin(), PollFlags::IN, None);
        }
        let Told { engine, is_finished, .. } = *listen(told);
        if !is_finished {
            restore(terminal);
            take_over(engine, folder);
        }
        drop(finished);
    });
    Ok(0)
}

/// Reads every message that tfbox has sent so far, without blocking.
fn listen(told: &Mutex<Told>) -> MutexGuard<'_, Told> {
    let (mut told, mut buffer) = (told.lock(), [0; 4096]);
    while !told.is_gone && is_ready(stdin(), PollFlags::IN, Some(Duration::ZERO)) {
        let length = read(stdin(), &mut buffer).unwrap_or(0);
        told.is_gone = length == 0;
        for number in buffer[..length].as_chunks().0.iter().copied().map(u64::from_ne_bytes) {
            match told.engine {
                _ if number == FINISH => told.is_finished = true,
                None => told.engine = i32::try_from(number).ok().and_then(Pid::from_raw),
                Some(_) => drop(told.hashes.insert(number)),
            }
        }
    }
    told
}

/// Restores the terminal's modes, unless the shell has already taken over and set its own.
fn restore(terminal: Option<(Termios, OwnedFd)>) {
    if let Some((saved, terminal)) = terminal
        && is_usual(&saved)
        && tcgetattr(&terminal).is_ok_and(|now| now.input_modes == saved.input_modes)
    {
        let _ = tcsetattr(terminal, OptionalActions::Now, &saved);
    }
}

fn take_over(engine: Option<Pid>, folder: &Path) {
    let is_ours = super::native_folder(folder).is_dir() || folder.join("closed").is_dir();
    close_to_natives(folder);
    if let Some(engine) = engine {
        if claim_interrupt(folder) {
            tree::interrupt(engine);
        }
        // The engine may have been paused.
        let _ = kill_process_group(engine, Signal::CONT);
        // Native providers that are still stopping have their sockets in the folder.
        while !tree::has_ended(engine) {
            std::thread::sleep(Duration::from_millis(20));
        }
    }
    if is_ours {
        let _ = std::fs::remove_dir_all(folder);
    }
}

/// Relays a stream until the engine's end closes, or `finish` closes and nothing is left to read.
fn pass_on(stream: Stream, finish: impl AsFd, told: &Mutex<Told>, folder: &Path) {
    let Stream { source, destination, treatment } = stream;
    let (mut escaper, mut repeats) =
        (Escaper::new(treatment == Treatment::Coloured), Repeats::default());
    let (mut buffer, mut is_prompting) = (vec![0; 64 << 10], false);
    loop {
        if repeats.is_holding() && !is_ready(&source, PollFlags::IN, Some(PAUSE)) {
            write_all(&destination, &repeats.flush());
        }
        let mut either = [PollFd::new(&source, PollFlags::IN), PollFd::new(&finish, PollFlags::IN)];
        while poll(&mut either, None) == Err(Errno::INTR) {}
        let has_more = is_ready(&source, PollFlags::IN, Some(Duration::ZERO));
        let Some(Ok(length @ 1..)) = has_more.then(|| read(&source, &mut buffer[..])) else {
            break;
        };
        let chunk = &buffer[..length];
        if memchr::memmem::find(chunk, b"Interrupt received.").is_some() {
            let _ = std::fs::write(folder.join(ACKNOWLEDGED), "yes");
        }
        let last_line = chunk.rsplit(|it| *it == b'\n').next().unwrap_or_default();
        let is_prompt = memchr::memmem::find(last_line, b"Enter a value:").is_some();
        if std::mem::replace(&mut is_prompting, is_prompt) != is_prompt {
            let file = folder.join(PROMPTING);
            let _ = if is_prompt { std::fs::write(file, "") } else { std::fs::remove_file(file) };
        }
        if treatment == Treatment::Exact {
            write_all(&destination, chunk);
        } else {
            // tfbox sends a name's hashes before the engine receives the name.
            let escaped = escaper.push(chunk, &listen(told).hashes);
            write_all(&destination, &repeats.push(&escaped));
        }
    }
    write_all(&destination, &[repeats.push(&escaper.finish()), repeats.flush()].concat());
}

/// Writes `bytes`, or discards them if the destination has no reader.
fn write_all(destination: &OwnedFd, mut bytes: &[u8]) {
    while !bytes.is_empty() {
        match write(destination, bytes) {
            Ok(length) => bytes = &bytes[length..],
            Err(Errno::AGAIN | Errno::INTR) => drop(is_ready(destination, PollFlags::OUT, None)),
            Err(_) => return,
        }
    }
}

fn is_ready(file: impl AsFd, event: PollFlags, within: Option<Duration>) -> bool {
    let within = within.and_then(|it| it.try_into().ok());
    let poll = || poll(&mut [PollFd::new(&file, event)], within.as_ref());
    rustix::io::retry_on_intr(poll).is_ok_and(|count| count > 0)
}
