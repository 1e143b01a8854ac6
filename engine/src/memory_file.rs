//! Passes state or a plan to the engine in memory, since the user may want it encrypted on disk.

use std::fs::File;
use std::io::{self, Seek};
use std::os::fd::AsRawFd;

use tokio::process::Command;

use crate::process;

/// An anonymous file, which is deleted when the last process closes it.
pub struct MemoryFile(pub File);

impl MemoryFile {
    #[cfg(target_os = "linux")]
    pub fn new() -> io::Result<Self> {
        Ok(Self(rustix::fs::memfd_create("tfbox", rustix::fs::MemfdFlags::CLOEXEC)?.into()))
    }

    /// Uses an unlinked temporary file, the closest equivalent on other systems.
    #[cfg(not(target_os = "linux"))]
    pub fn new() -> io::Result<Self> {
        tempfile::tempfile().map(Self)
    }

    /// Returns a path that a command can open after [`Self::pass_to`].
    pub fn path(&self) -> String {
        let descriptor = self.0.as_raw_fd();
        // The `/proc` path also works through a wrapper that drops descriptors, as Node's do.
        match std::fs::read_link("/proc/self") {
            Ok(process) => format!("/proc/{}/fd/{descriptor}", process.display()),
            Err(_) => format!("/dev/fd/{descriptor}"),
        }
    }

    /// Lets `command` inherit the file, which must stay open until the command has started.
    pub fn pass_to(&self, command: &mut Command) -> io::Result<()> {
        // On macOS, a process that opens the path shares this file offset.
        (&self.0).rewind()?;
        process::keep_open(command, vec![self.0.as_raw_fd()]);
        Ok(())
    }
}
