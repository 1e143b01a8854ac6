//! The engine that tfbox starts, which is in a session of its own and can outlive tfbox.

use std::fs;
use std::io::{self, BufRead, BufReader};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use rustix::process::{Pid, Signal, kill_process};

use crate::{Project, Run, Running, TIMEOUT};

/// A running engine. It shares tfbox's standard input, a socket that closes once both have exited.
pub struct EngineProcess {
    id: Pid,
    input: BufReader<UnixStream>,
}

impl Project {
    /// Runs a shell `script` before the engine, whenever the engine is started for `apply` or
    /// `test`.
    pub fn before_engine_applies(&self, script: &str) {
        self.before_engine(&format!(
            "if [ \"$1\" = apply ] || [ \"$1\" = test ]; then\n{script}\nfi"
        ));
    }

    /// Runs a shell `script` before every start of the engine. `$engine` holds the engine's path.
    pub fn before_engine(&self, script: &str) {
        let path = self.outside("bin").join(self.engine().name());
        let engine = fs::read_link(&path).unwrap_or_else(|_| self.engine().path());
        let text = format!("#!/bin/sh\nengine={engine:?}\n{script}\nexec \"$engine\" \"$@\"\n");
        fs::remove_file(&path).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Starts an apply, and waits until its engine has started.
    pub fn spawn_with_engine(&self, apply: Run) -> (Running, EngineProcess) {
        self.before_engine_applies("if [ -S /dev/stdin ]; then echo $$ >&0; fi");
        let (ours, theirs) = UnixStream::pair().unwrap();
        ours.set_read_timeout(Some(TIMEOUT)).unwrap();
        let running = apply.stdin(OwnedFd::from(theirs)).spawn();
        let (mut input, mut line) = (BufReader::new(ours), String::new());
        input.read_line(&mut line).expect("the engine starts");
        match line.trim().parse().ok().and_then(Pid::from_raw) {
            Some(id) => (running, EngineProcess { id, input }),
            None => panic!("the engine was not started: {}", running.wait()),
        }
    }
}

impl EngineProcess {
    /// Kills the engine and tfbox, as losing the machine would. The run must be unable to exit by
    /// itself, so that the process id still belongs to the engine.
    pub fn kill_with(self, tfbox: Running) {
        // Suspend tfbox first, so that it can't react to the engine's death.
        tfbox.signal(Signal::STOP);
        kill_process(self.id, Signal::KILL).expect("the engine is there");
        self.outlive(tfbox);
    }

    /// Kills tfbox alone, and waits for the engine to end.
    pub fn outlive(mut self, tfbox: Running) {
        tfbox.signal(Signal::KILL);
        io::copy(&mut self.input, &mut io::sink()).expect("the engine ends");
        tfbox.wait().never_says("Two interrupts");
    }
}
