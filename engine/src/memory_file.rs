//! Hands the engine state or a plan without writing it to disk, where the user may want it encrypted.

use std::fs::File;
use std::io::{self, Seek};
use std::os::fd::AsRawFd;

use tokio::process::Command;

use crate::process;

/// A file with no name, which goes with the last process that has it open.
pub struct MemoryFile(pub File);

impl MemoryFile {
    #[cfg(target_os = "linux")]
    pub fn new() -> io::Result<Self> {
        Ok(Self(rustix::fs::memfd_create("tfbox", rustix::fs::MemfdFlags::CLOEXEC)?.into()))
    }

    /// The nearest that other systems have.
    #[cfg(not(target_os = "linux"))]
    pub fn new() -> io::Result<Self> {
        tempfile::tempfile().map(Self)
    }

    /// What a command that it is lent to can open.
    pub fn path(&self) -> String {
        let descriptor = self.0.as_raw_fd();
        // This one also works behind a wrapper that passes no descriptor on, as Node's don't.
        match std::fs::read_link("/proc/self") {
            Ok(process) => format!("/proc/{}/fd/{descriptor}", process.display()),
            Err(_) => format!("/dev/fd/{descriptor}"),
        }
    }

    /// It must stay open until the command has been started.
    pub fn lend_to(&self, command: &mut Command) -> io::Result<()> {
        // On macOS, whoever opens the path shares this position.
        (&self.0).rewind()?;
        process::keep_open(command, vec![self.0.as_raw_fd()]);
        Ok(())
    }
}
