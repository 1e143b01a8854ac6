//! A command that is about to run.

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::process::{Resource, Rlimit, setrlimit};

use crate::running::Capture;
use crate::{Outcome, Running, terminal};

/// A command in a project. It runs in a process group of its own, as a shell's job does.
#[must_use]
pub struct Run(Command);

impl Run {
    pub(crate) fn new(mut command: Command) -> Self {
        command.stdin(Stdio::null());
        // Tests that run under `nohup` or `&` would pass these on as ignored.
        // SAFETY: the closure makes two system calls, and neither allocates nor locks.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                libc::signal(libc::SIGHUP, libc::SIG_DFL);
                Ok(())
            });
        }
        Self(command)
    }

    /// Adds one argument.
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.0.arg(argument);
        self
    }

    /// Sets a variable.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    /// Starts in a folder of the repository instead of its root.
    pub fn within(mut self, folder: &str) -> Self {
        let folder = self.0.get_current_dir().unwrap().join(folder);
        self.0.current_dir(folder);
        self
    }

    /// Gives standard input, which is otherwise empty.
    pub fn input(mut self, text: &str) -> Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(text.as_bytes()).unwrap();
        file.rewind().unwrap();
        self.0.stdin(file);
        self
    }

    /// Lets no file that the command writes grow past `bytes`, as on a disk that fills up.
    pub fn file_size_limit(mut self, bytes: u64) -> Self {
        let limit = Rlimit { current: Some(bytes), maximum: Some(bytes) };
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe { self.0.pre_exec(move || Ok(setrlimit(Resource::Fsize, limit)?)) };
        self
    }

    pub(crate) fn stdin(mut self, input: impl Into<Stdio>) -> Self {
        self.0.stdin(input);
        self
    }

    /// Runs to the end, whatever that is.
    #[track_caller]
    pub fn finish(self) -> Outcome {
        self.spawn().wait()
    }

    /// Runs to the end, which must be exit code 0.
    #[track_caller]
    pub fn succeeds(self) -> Outcome {
        self.finish().exited(0)
    }

    /// Runs to the end, which must be exit code 1.
    #[track_caller]
    pub fn fails(self) -> Outcome {
        self.finish().exited(1)
    }

    /// Starts the command.
    pub fn spawn(mut self) -> Running {
        let (stdout, stderr) = (Capture::new(), Capture::new());
        self.0.process_group(0).stdout(stdout.writer()).stderr(stderr.writer());
        Running::start(self.0, stdout, stderr, None)
    }

    /// Starts the command in the foreground of a new terminal. All that it prints counts as
    /// standard output.
    pub fn spawn_on_terminal(mut self) -> Running {
        let screen = Capture::new();
        let terminal = terminal::Terminal::attach(&mut self.0, screen.writer());
        Running::start(self.0, screen, Capture::new(), Some(terminal))
    }
}
