//! Routes the engine's standard output and standard error through the watcher.

use std::convert::Infallible;
use std::ffi::OsStr;
use std::io::{self, IsTerminal, stderr, stdin, stdout};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};

use rustix::fs::fstat;
use tfbox_engine::process::keep_open;
use tfbox_engine::{Invocation, Kind, terminal};
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};

#[derive(Clone, Copy, PartialEq)]
pub enum Treatment {
    /// Relayed unchanged, for a program to read.
    Exact,
    Coloured,
    Plain,
}

const TREATMENTS: [Treatment; 3] = [Treatment::Exact, Treatment::Coloured, Treatment::Plain];

/// A stream that the watcher relays.
pub struct Stream {
    pub source: OwnedFd,
    pub destination: OwnedFd,
    pub treatment: Treatment,
}

#[derive(Default)]
pub struct Streams {
    /// The streams that have not been passed to the watcher yet.
    streams: Vec<Stream>,
    user_terminal: Option<OwnedFd>,
    are_seen: bool,
    /// Each of the user's streams that is a terminal, with the pseudo-terminal that replaces it.
    terminals: Vec<(OwnedFd, OwnedFd)>,
}

impl Streams {
    pub fn of(engine: &mut Command, invocation: &Invocation) -> io::Result<Self> {
        let user_terminal = terminal::open_users().ok().map(Into::into);
        let mut this = Self { are_seen: true, user_terminal, ..Self::default() };
        let for_people =
            if invocation.has_flag("no-color") { Treatment::Plain } else { Treatment::Coloured };
        let is_exact = match (invocation.command(), invocation.after_command().first()) {
            // The console's line editor needs direct access to the terminal.
            ("console", _) if stdin().is_terminal() => return Ok(this),
            ("fmt" | "graph", _) => true,
            ("state", Some(word)) => word == "pull",
            _ => invocation.has_flag("json") || invocation.has_flag("raw"),
        };
        // These commands hold no lock, and must fail if their output can't be written.
        if is_exact && invocation.kind() == Kind::Inert {
            engine.stderr(this.lead(stderr().as_fd().try_clone_to_owned()?, for_people)?);
            return Ok(this);
        }
        let treatment = if is_exact { Treatment::Exact } else { for_people };
        let output = this.lead(stdout().as_fd().try_clone_to_owned()?, treatment)?;
        let file = |it| fstat(it).map(|it| (it.st_dev, it.st_ino));
        // If both streams go to the same file, share one pipe to keep their lines in order.
        let errors = match file(stdout().as_fd())? == file(stderr().as_fd())? {
            true => output.try_clone()?,
            false => this.lead(stderr().as_fd().try_clone_to_owned()?, for_people)?,
        };
        engine.stdout(output).stderr(errors);
        Ok(this)
    }

    /// Adds a relayed stream, and returns the descriptor for the engine to write to.
    fn lead(&mut self, destination: OwnedFd, treatment: Treatment) -> io::Result<OwnedFd> {
        let (source, end) = match destination.is_terminal().then(|| terminal::pair(&destination)) {
            Some(Ok((controller, device, _))) => {
                self.terminals.push((destination.try_clone()?, device.try_clone()?));
                (controller, device)
            }
            _ => io::pipe().map(|(reader, writer)| (reader.into(), writer.into()))?,
        };
        self.streams.push(Stream { source, destination, treatment });
        Ok(end)
    }

    pub fn are_seen(&self) -> bool {
        self.are_seen
    }

    /// Passes each stream to the watcher, as an argument with its descriptor numbers. Returns those
    /// descriptors, which must stay open until the watcher has started.
    #[must_use]
    pub fn hand_to(&mut self, watcher: &mut Command) -> Vec<OwnedFd> {
        let mut inherited = Vec::from_iter(self.user_terminal.take());
        watcher.arg(inherited.first().map_or(-1, AsRawFd::as_raw_fd).to_string());
        for Stream { source, destination, treatment } in self.streams.drain(..) {
            watcher.arg(format!(
                "{},{},{}",
                source.as_raw_fd(),
                destination.as_raw_fd(),
                treatment as u8
            ));
            inherited.extend([source, destination]);
        }
        keep_open(watcher, inherited.iter().map(AsRawFd::as_raw_fd).collect());
        inherited
    }

    pub async fn follow_size(&self) -> Infallible {
        let mut changes = signal(SignalKind::window_change()).ok();
        while let Some(changes) = &mut changes
            && changes.recv().await.is_some()
        {
            self.terminals.iter().for_each(|(user, device)| terminal::copy_size(user, device));
        }
        std::future::pending().await
    }
}

impl Stream {
    /// Rebuilds a stream in the watcher process, from an argument that `hand_to` wrote.
    pub fn inherit(argument: &OsStr) -> Option<Self> {
        let mut parts = argument.to_str()?.split(',');
        let [source, destination] = [parts.next()?, parts.next()?].map(inherit);
        let treatment = *TREATMENTS.get(parts.next()?.parse::<usize>().ok()?)?;
        Some(Self { source: source?, destination: destination?, treatment })
    }
}

pub fn inherit(number: &str) -> Option<OwnedFd> {
    // SAFETY: `hand_to` has left this descriptor open, and names each only once.
    number.parse().ok().filter(|it| *it > 2).map(|it| unsafe { OwnedFd::from_raw_fd(it) })
}
