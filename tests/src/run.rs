//! A command that is about to run.

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::{Resource, Rlimit, setrlimit};

use crate::running::Capture;
use crate::{Outcome, Running, TIMEOUT, terminal};

/// A command in a project. It runs in a process group of its own, as a shell's job does.
#[must_use]
pub struct Run {
    command: Command,
    timeout: Duration,
}

impl Run {
    pub(crate) fn new(mut command: Command) -> Self {
        command.stdin(Stdio::null());
        // Reset these signals, which are inherited as ignored when tests run under `nohup` or `&`.
        // SAFETY: the closure makes two system calls, and neither allocates nor locks.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                libc::signal(libc::SIGHUP, libc::SIG_DFL);
                Ok(())
            });
        }
        Self { command, timeout: TIMEOUT }
    }

    /// Adds one argument.
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Starts in a folder of the repository instead of its root.
    pub fn within(mut self, folder: &str) -> Self {
        let folder = self.command.get_current_dir().unwrap().join(folder);
        self.command.current_dir(folder);
        self
    }

    /// Sets standard input, which is otherwise empty.
    pub fn input(mut self, text: &str) -> Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(text.as_bytes()).unwrap();
        file.rewind().unwrap();
        self.command.stdin(file);
        self
    }

    /// Limits each file that the command writes to `bytes`, to simulate a full disk.
    pub fn file_size_limit(mut self, bytes: u64) -> Self {
        let limit = Rlimit { current: Some(bytes), maximum: Some(bytes) };
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe { self.command.pre_exec(move || Ok(setrlimit(Resource::Fsize, limit)?)) };
        self
    }

    /// Sets a longer timeout than [`TIMEOUT`], for a command that is expected to be slow.
    pub(crate) fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub(crate) fn stdin(mut self, input: impl Into<Stdio>) -> Self {
        self.command.stdin(input);
        self
    }

    /// Runs the command to completion, whatever its exit status.
    #[track_caller]
    pub fn finish(self) -> Outcome {
        self.spawn().wait()
    }

    /// Runs the command, and asserts that it exits with code 0.
    #[track_caller]
    pub fn succeeds(self) -> Outcome {
        self.finish().exited(0)
    }

    /// Runs the command, and asserts that it exits with code 1.
    #[track_caller]
    pub fn fails(self) -> Outcome {
        self.finish().exited(1)
    }

    /// Starts the command.
    pub fn spawn(mut self) -> Running {
        let (stdout, stderr) = (Capture::new(), Capture::new());
        self.command.process_group(0).stdout(stdout.writer()).stderr(stderr.writer());
        Running::start(self.command, stdout, stderr, None, self.timeout)
    }

    /// Starts the command in the foreground of a new terminal. All that it prints counts as
    /// standard output.
    pub fn spawn_on_terminal(mut self) -> Running {
        let screen = Capture::new();
        let terminal = terminal::Terminal::attach(&mut self.command, screen.writer());
        Running::start(self.command, screen, Capture::new(), Some(terminal), self.timeout)
    }
}
