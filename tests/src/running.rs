//! A command that has started.

use std::fs::{self, File};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tempfile::NamedTempFile;

use crate::outcome::flatten;
use crate::terminal::Terminal;
use crate::{Outcome, poll_for};

/// A running command. Its process group is killed if this is dropped before the command exits.
pub struct Running {
    line: String,
    child: Child,
    started: Instant,
    stdout: Capture,
    stderr: Capture,
    terminal: Option<Terminal>,
    timeout: Duration,
}

/// An output stream, kept in a file: unlike a pipe, it can't fill up or be held open by an orphan.
pub(crate) struct Capture(NamedTempFile);

impl Running {
    pub(crate) fn start(
        mut command: Command,
        stdout: Capture,
        stderr: Capture,
        terminal: Option<Terminal>,
        timeout: Duration,
    ) -> Self {
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
        Self {
            line: words.join(" "),
            started: Instant::now(),
            child: command.spawn().expect("the command starts"),
            stdout,
            stderr,
            terminal,
            timeout,
        }
    }

    /// The command's process id.
    pub fn id(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    /// Signals the process alone, as a supervisor does.
    pub fn signal(&self, signal: Signal) {
        kill_process(self.id(), signal).expect("the process is there");
    }

    /// Signals the whole process group, as a terminal does.
    pub fn signal_group(&self, signal: Signal) {
        kill_process_group(self.id(), signal).expect("the group is there");
    }

    /// Signals the process and then its descendants, as systemd does, with a `pause` after each.
    pub fn signal_every_process(&self, signal: Signal, pause: Duration) {
        let (mut all, mut place) = (vec![self.id()], 0);
        while let Some(parent) = all.get(place) {
            all.extend(children(*parent));
            place += 1;
        }
        for process in all {
            // A short-lived process may have exited since it was listed.
            let _ = kill_process(process, signal);
            if !pause.is_zero() {
                std::thread::sleep(pause);
            }
        }
    }

    /// Signals the process's children, such as the command that a shell is running.
    pub fn signal_below(&self, signal: Signal) {
        children(self.id()).into_iter().for_each(|it| kill_process(it, signal).unwrap());
    }

    /// Changes the size of the command's terminal.
    pub fn resize(&self, rows: u16, columns: u16) {
        self.terminal.as_ref().expect("the command has a terminal").resize(rows, columns);
    }

    /// Whether the command's terminal has echo and line buffering (canonical mode) on.
    pub fn has_usual_modes(&self) -> bool {
        self.terminal.as_ref().expect("the command has a terminal").has_usual_modes()
    }

    /// Types on the command's terminal. `"\x03"` is Ctrl-C.
    pub fn type_in(&mut self, keys: &str) {
        let terminal = self.terminal.as_mut().expect("the command has a terminal");
        terminal.type_in(keys);
    }

    /// Types `keys` each time that `prompt` appears, and waits for the command to exit.
    #[track_caller]
    pub fn answer_each(mut self, prompt: &str, keys: &str) -> Outcome {
        let mut answered = 0;
        poll_for(self.timeout, || {
            if self.output().matches(prompt).count() > answered {
                answered += 1;
                self.type_in(keys);
            }
            self.has_ended().then_some(())
        });
        self.wait()
    }

    /// Waits until either output stream contains `text`, matched as in [`Outcome::says`].
    #[track_caller]
    pub fn wait_for_output(&mut self, text: &str) {
        let seen = poll_for(self.timeout, || {
            let ended = self.has_ended();
            let seen = flatten(&self.output()).contains(&flatten(text));
            (seen || ended).then_some(seen)
        });
        assert!(seen == Some(true), "`{}` never said {text:?}:\n{}", self.line, self.output());
    }

    /// Waits for the command to exit. Fails the test if the command panicked.
    #[track_caller]
    pub fn wait(mut self) -> Outcome {
        let ended = poll_for(self.timeout, || self.has_ended().then(Instant::now));
        let Some(ended) = ended else {
            panic!("`{}` ran past {:?}:\n{}", self.line, self.timeout, self.output());
        };
        let outcome = Outcome {
            line: self.line.clone(),
            status: self.child.wait().unwrap(),
            stdout: self.stdout.text(),
            stderr: self.stderr.text(),
            elapsed: ended - self.started,
            ended,
        };
        outcome.never_says("panicked at").never_says("CRASH");
        outcome
    }

    /// Whether [`Self::wait`] would return at once.
    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
            && self.terminal.as_ref().is_none_or(Terminal::is_drained)
    }

    /// Returns what the command has printed so far.
    pub fn output(&self) -> String {
        self.stdout.text() + &self.stderr.text()
    }
}

/// Lists a process's children from `/proc`, which only Linux has.
fn children(parent: Pid) -> Vec<Pid> {
    let child = |entry: fs::DirEntry| {
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        let is_child = stat.rsplit(") ").next()?.split(' ').nth(1)? == parent.to_string();
        Pid::from_raw(entry.file_name().to_str()?.parse().ok()?).filter(|_| is_child)
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(child).collect()
}

impl Drop for Running {
    fn drop(&mut self) {
        // Until the child is reaped, its id can't be reused by another process.
        if let Ok(None) = self.child.try_wait() {
            let _ = kill_process_group(self.id(), Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

impl Capture {
    pub(crate) fn new() -> Self {
        Self(NamedTempFile::new().unwrap())
    }

    pub(crate) fn writer(&self) -> File {
        File::options().append(true).open(&self.0).unwrap()
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.0).unwrap()).into_owned()
    }
}
