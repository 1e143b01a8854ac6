//! Gives a program that runs in its own session a pseudo-terminal.
//!
//! Outside the user's session, the program gets Ctrl-C only through tfbox, but has no `/dev/tty` to
//! prompt for a code on. A pseudo-terminal fills that role, and tfbox connects it to the user's
//! terminal during a prompt. At other times, keys go to standard input, a pager or the shell.

use std::convert::Infallible;
use std::ffi::CString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Output, Stdio};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags};
use rustix::process::{getpgrp, ioctl_tiocsctty, setsid};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{
    LocalModes, OptionalActions, OutputModes, SpecialCodeIndex, Termios, tcgetattr, tcgetpgrp,
    tcgetwinsize, tcsetattr, tcsetwinsize,
};
use tokio::process::Command;

/// tfbox polls, since no event signals that a program opened a terminal or changed its modes.
const POLL: Duration = Duration::from_millis(5);

/// How long a helper gets to release the terminal after a line, so it doesn't take the next one.
const AFTER_A_LINE: Duration = Duration::from_millis(100);

/// How long to keep the keyboard after echo is turned off, since a script may turn it off with one
/// command and read with the next.
const AFTER_HIDING: Duration = Duration::from_secs(1);

/// The saved modes of the user's terminal, while its input is forwarded to a pseudo-terminal.
static TAKEN: Mutex<Option<Termios>> = Mutex::new(None);

pub struct Terminal {
    user: File,
    controller: File,
    /// Kept open because systems other than Linux reset a terminal that no process has open.
    _device: Option<OwnedFd>,
    has_keyboard: bool,
    /// Whether the program's last output did not end in a newline.
    shows_prompt: bool,
    hidden_since: Option<Instant>,
    unshown: Vec<u8>,
}

#[derive(PartialEq)]
pub enum Prompts {
    /// The program inherits tfbox's standard input and standard error.
    Shown,
    OnlyOnTheTerminal,
}

/// Runs a helper program to completion. Dropping the future kills the program.
pub async fn output(mut command: Command, prompts: Prompts) -> io::Result<Output> {
    if prompts == Prompts::OnlyOnTheTerminal {
        command.stdin(Stdio::null()).stderr(Stdio::piped());
    }
    let _modes = (prompts == Prompts::Shown).then(Modes::save);
    let mut terminal = Terminal::start_session(&mut command);
    let child = command.stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
    tokio::select! {
        output = child.wait_with_output() => output,
        never = relay(&mut terminal) => match never {},
    }
}

/// Relays output and keys between the two terminals. Drop the future when the program exits.
pub async fn relay(terminal: &mut Option<Terminal>) -> Infallible {
    while let Some(terminal) = terminal {
        terminal.show();
        tokio::time::sleep(if terminal.pass_keys() { AFTER_A_LINE } else { POLL }).await;
    }
    std::future::pending().await
}

impl Terminal {
    /// Makes `command` start a new session, with a pseudo-terminal if tfbox has a terminal.
    pub fn start_session(command: &mut Command) -> Option<Self> {
        let (terminal, path) = Self::open().ok().unzip();
        let before_exec = move || {
            setsid()?;
            path.iter().try_for_each(|path| Ok(ioctl_tiocsctty(open_device(path)?)?))
        };
        // SAFETY: the closure makes only system calls that are safe between fork and exec.
        unsafe { command.pre_exec(before_exec) };
        terminal
    }

    fn open() -> io::Result<(Self, CString)> {
        let user = open_users()?;
        let (controller, device, path) = pair(&user)?;
        rustix::io::ioctl_fionbio(&controller, true)?;
        let terminal = Self {
            user,
            controller: controller.into(),
            _device: cfg!(not(target_os = "linux")).then_some(device),
            has_keyboard: false,
            shows_prompt: false,
            hidden_since: None,
            unshown: Vec::new(),
        };
        Ok((terminal, path))
    }

    fn show(&mut self) {
        copy_size(&self.user, &self.controller);
        let mut buffer = [0; 16 << 10];
        let read =
            self.controller.read(if self.unshown.is_empty() { &mut buffer } else { &mut [] });
        if let Ok(length @ 1..) = read {
            self.unshown.extend(&buffer[..length]);
            self.shows_prompt = buffer[length - 1] != b'\n';
        }
        let is_hidden =
            tcgetattr(&self.controller).is_ok_and(|it| !it.local_modes.contains(LocalModes::ECHO));
        self.hidden_since = is_hidden.then(|| self.hidden_since.unwrap_or_else(Instant::now));
        let is_asking = match cfg!(target_os = "linux") {
            // On Linux, a read fails with a different error while no program has the terminal open.
            true => !read.is_err_and(|it| it.kind() != io::ErrorKind::WouldBlock),
            false => self.shows_prompt,
        };
        // Take the keyboard before the prompt shows, or the terminal would echo a quick answer.
        if is_asking || self.hidden_since.is_some_and(|it| it.elapsed() < AFTER_HIDING) {
            self.take_keyboard();
        } else if std::mem::take(&mut self.has_keyboard) {
            give_keyboard_back();
        }
        // Even an empty write would suspend a background job under `stty tostop`.
        if self.unshown.is_empty() {
            return;
        }
        match self.user.write(&self.unshown) {
            Ok(length) => drop(self.unshown.drain(..length)),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Err(_) => self.unshown.clear(),
        }
    }

    /// Turns off line editing and echo on the user's terminal. Ctrl-C and Ctrl-Z still signal.
    fn take_keyboard(&mut self) {
        let mut taken = TAKEN.lock();
        let is_free = self.has_keyboard || taken.is_none();
        let modes = tcgetattr(&self.user).ok().filter(|_| is_free && is_in_front(&self.user));
        // Non-canonical mode means that a pager, or tfbox itself, already has the keyboard.
        if let Some(mut modes) = modes.filter(|it| it.local_modes.contains(LocalModes::ICANON)) {
            (*taken, self.has_keyboard) = (Some(modes.clone()), true);
            modes.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
            modes.special_codes[SpecialCodeIndex::VMIN] = 1;
            modes.special_codes[SpecialCodeIndex::VTIME] = 0;
            let _ = tcsetattr(&self.user, OptionalActions::Now, &modes);
        }
    }

    /// Forwards typed keys to the program, and returns whether it forwarded a newline.
    fn pass_keys(&mut self) -> bool {
        let mut key = [0];
        while self.has_keyboard
            && is_in_front(&self.user)
            && matches!(self.user.read(&mut key), Ok(1))
        {
            let _ = self.controller.write(&key);
            if key == *b"\n" {
                // Show the newline's echo before the helper's next output.
                std::thread::sleep(Duration::from_millis(1));
                self.show();
                return true;
            }
        }
        false
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.show();
        if self.has_keyboard {
            give_keyboard_back();
        }
    }
}

/// Restores the modes of the user's terminal. Also call this before tfbox is suspended: a helper
/// that is still prompting gets the keyboard back afterwards.
pub fn give_keyboard_back() {
    if let Some((modes, user)) = TAKEN.lock().take().zip(open_users().ok().filter(is_in_front)) {
        let _ = tcsetattr(user, OptionalActions::Now, &modes);
    }
}

/// Opens the user's terminal in non-blocking mode.
pub fn open_users() -> io::Result<File> {
    let flags = OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::open("/dev/tty", flags, Mode::empty())?.into())
}

/// Returns whether tfbox is the foreground job. A background job must leave the terminal alone, and
/// is suspended if it reads keys or sets modes.
fn is_in_front(user: &File) -> bool {
    tcgetpgrp(user).is_ok_and(|group| group == getpgrp())
}

/// Opens a pseudo-terminal with the modes and size of `like`. Returns tfbox's side, the program's
/// side, and the path of the program's side.
pub fn pair(like: impl AsFd) -> io::Result<(OwnedFd, OwnedFd, CString)> {
    let controller = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&controller, rustix::io::FdFlags::CLOEXEC)?;
    pty::grantpt(&controller)?;
    pty::unlockpt(&controller)?;
    let path = pty::ptsname(&controller, [])?;
    let device = open_device(&path)?;
    let mut modes =
        tcgetattr(&like).ok().filter(is_usual).map_or_else(|| tcgetattr(&device), Ok)?;
    // The user's terminal already does the output processing.
    modes.output_modes -= OutputModes::OPOST;
    tcsetattr(&device, OptionalActions::Now, &modes)?;
    copy_size(like, &device);
    Ok((controller, device, path))
}

/// Returns whether line editing and echo are on, so no pager or prompt is using the terminal.
pub fn is_usual(modes: &Termios) -> bool {
    modes.local_modes.contains(LocalModes::ICANON | LocalModes::ECHO)
}

fn open_device(path: &CString) -> rustix::io::Result<OwnedFd> {
    rustix::fs::open(&**path, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())
}

pub fn copy_size(from: impl AsFd, to: impl AsFd) {
    let _ = tcgetwinsize(from).and_then(|size| tcsetwinsize(to, size));
}

/// Restores the modes of the user's terminal when dropped, since a program that is killed at a
/// password prompt leaves echo off.
pub struct Modes(Option<(File, Termios)>);

impl Modes {
    pub fn save() -> Self {
        let user = open_users().ok().filter(is_in_front);
        let saved = |user| Some((TAKEN.lock().clone().or_else(|| tcgetattr(&user).ok())?, user));
        // Unusual modes belong to a pager or another run's prompt, which will restore them itself.
        let saved = user.and_then(saved).filter(|(modes, _)| is_usual(modes));
        Self(saved.map(|(modes, user)| (user, modes)))
    }
}

impl Drop for Modes {
    fn drop(&mut self) {
        let Some((user, saved)) = self.0.as_ref().filter(|(user, _)| is_in_front(user)) else {
            return;
        };
        let reads_keys =
            tcgetattr(user).is_ok_and(|it| !it.local_modes.contains(LocalModes::ICANON));
        let may_be_a_pager = reads_keys && !io::IsTerminal::is_terminal(&io::stdout());
        if !may_be_a_pager && TAKEN.lock().is_none() {
            let _ = tcsetattr(user, OptionalActions::Now, saved);
        }
    }
}
