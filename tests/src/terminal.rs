//! A pseudo-terminal, for prompts and a real Ctrl-C.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::thread::{self, JoinHandle};

use rustix::fs::{Mode, OFlags};
use rustix::io::FdFlags;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};

const SIZE: Winsize = Winsize { ws_row: 50, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 };

/// The user's side of a terminal.
pub(crate) struct Terminal {
    keyboard: File,
    display: JoinHandle<()>,
}

impl Terminal {
    /// Makes `command` the session leader on a new terminal, whose output is copied to `screen`.
    pub(crate) fn attach(command: &mut Command, mut screen: File) -> Self {
        let (keyboard, device) = open().expect("a pseudo-terminal opens");
        command
            .env("TERM", "xterm")
            .stdin(device.try_clone().unwrap())
            .stdout(device.try_clone().unwrap())
            .stderr(device.try_clone().unwrap());
        // SAFETY: the closure makes two system calls, and neither allocates nor locks.
        unsafe {
            command.pre_exec(move || {
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(&device)?)
            });
        }
        let mut output = keyboard.try_clone().unwrap();
        // Linux reports the end of the output as an error.
        let display = thread::spawn(move || drop(io::copy(&mut output, &mut screen)));
        Self { keyboard, display }
    }

    pub(crate) fn type_in(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    pub(crate) fn resize(&self, rows: u16, columns: u16) {
        tcsetwinsize(&self.keyboard, Winsize { ws_row: rows, ws_col: columns, ..SIZE }).unwrap();
    }

    pub(crate) fn has_usual_modes(&self) -> bool {
        let usual = LocalModes::ECHO | LocalModes::ICANON | LocalModes::ISIG;
        tcgetattr(&self.keyboard).unwrap().local_modes.contains(usual)
    }

    /// Whether every program has closed the terminal, and all their output has reached the screen.
    pub(crate) fn is_drained(&self) -> bool {
        self.display.is_finished()
    }
}

fn open() -> io::Result<(File, File)> {
    let controller = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&controller, FdFlags::CLOEXEC)?;
    pty::grantpt(&controller)?;
    pty::unlockpt(&controller)?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let device = rustix::fs::open(pty::ptsname(&controller, [])?, flags, Mode::empty())?;
    tcsetwinsize(&device, SIZE)?;
    Ok((controller.into(), device.into()))
}
