//! The engine that tfbox starts, which is in a session of its own and can outlive tfbox.

use std::fs;
use std::io::{self, BufRead, BufReader};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use rustix::process::{Pid, Signal, kill_process};

use crate::{PATIENCE, Project, Run, Running};

/// A live engine. It shares tfbox's standard input, which is a socket that closes when both end.
pub struct EngineProcess {
    id: Pid,
    input: BufReader<UnixStream>,
}

impl Project {
    /// Has a shell run `script` and then become the engine, whenever that is started to apply or test.
    pub fn before_engine_applies(&self, script: &str) {
        self.before_engine(&format!(
            "if [ \"$1\" = apply ] || [ \"$1\" = test ]; then\n{script}\nfi"
        ));
    }

    /// The same for every start of the engine, which the script has in `$engine`.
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
        ours.set_read_timeout(Some(PATIENCE)).unwrap();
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
    /// Kills it and tfbox, as the loss of the machine does. The run must be unable to end by itself,
    /// so that the id is still the engine's.
    pub fn kill_with(self, tfbox: Running) {
        // Stopped, tfbox can't react to the engine's death.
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
