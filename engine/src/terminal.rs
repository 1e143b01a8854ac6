//! A terminal of its own for a program that runs in a session of its own.
//!
//! Out of the user's session, a Ctrl-C reaches the program only through tfbox, but it would have no
//! `/dev/tty` to ask for a code on. So that is a pseudo-terminal, which tfbox joins to the user's
//! while something is asking. At other times keys go to standard input, a pager or the shell.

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

/// Nothing tells of a program that opens a terminal or changes its modes.
const POLL: Duration = Duration::from_millis(5);

/// After a line, a helper gets this long to let go, so that the next line is left for others.
const AFTER_A_LINE: Duration = Duration::from_millis(100);

/// A script may turn echo off with one command, and read with the next.
const AFTER_HIDING: Duration = Duration::from_secs(1);

/// The modes that the user's terminal had, while a pseudo-terminal has its keys.
static TAKEN: Mutex<Option<Termios>> = Mutex::new(None);

pub struct Terminal {
    user: File,
    controller: File,
    /// Other systems reset a terminal that nobody has open.
    _device: Option<OwnedFd>,
    has_keyboard: bool,
    /// Its last output did not end a line.
    shows_prompt: bool,
    hidden_since: Option<Instant>,
    unshown: Vec<u8>,
}

#[derive(PartialEq)]
pub enum Prompts {
    /// The program has tfbox's standard input and standard error.
    Shown,
    OnlyOnTheTerminal,
}

/// Runs a helper to its end, and kills it if this is dropped.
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

/// For as long as the program runs.
pub async fn relay(terminal: &mut Option<Terminal>) -> Infallible {
    while let Some(terminal) = terminal {
        terminal.show();
        tokio::time::sleep(if terminal.pass_keys() { AFTER_A_LINE } else { POLL }).await;
    }
    std::future::pending().await
}

impl Terminal {
    /// Has `command` start a session, with a terminal if tfbox has one.
    pub fn start_session(command: &mut Command) -> Option<Self> {
        let (terminal, path) = Self::open().ok().unzip();
        let before_exec = move || {
            setsid()?;
            path.iter().try_for_each(|path| Ok(ioctl_tiocsctty(open_device(path)?)?))
        };
        // SAFETY: it makes only system calls that are safe between fork and exec.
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
            // There, a read fails in another way while no program has the terminal open.
            true => !read.is_err_and(|it| it.kind() != io::ErrorKind::WouldBlock),
            false => self.shows_prompt,
        };
        // Before the prompt shows, or the user's terminal would echo a quick answer.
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

    /// The user's terminal still turns Ctrl-C and Ctrl-Z into signals.
    fn take_keyboard(&mut self) {
        let mut taken = TAKEN.lock();
        let is_free = self.has_keyboard || taken.is_none();
        let modes = tcgetattr(&self.user).ok().filter(|_| is_free && is_in_front(&self.user));
        // A pager reads single keys, and so does tfbox once it has them.
        if let Some(mut modes) = modes.filter(|it| it.local_modes.contains(LocalModes::ICANON)) {
            (*taken, self.has_keyboard) = (Some(modes.clone()), true);
            modes.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
            modes.special_codes[SpecialCodeIndex::VMIN] = 1;
            modes.special_codes[SpecialCodeIndex::VTIME] = 0;
            let _ = tcsetattr(&self.user, OptionalActions::Now, &modes);
        }
    }

    /// Returns whether it has passed the end of a line.
    fn pass_keys(&mut self) -> bool {
        let mut key = [0];
        while self.has_keyboard
            && is_in_front(&self.user)
            && matches!(self.user.read(&mut key), Ok(1))
        {
            let _ = self.controller.write(&key);
            if key == *b"\n" {
                // Its echo comes before what the helper says next.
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

/// Also for before tfbox is suspended. A helper that is still asking gets it again afterwards.
pub fn give_keyboard_back() {
    if let Some((modes, user)) = TAKEN.lock().take().zip(open_users().ok().filter(is_in_front)) {
        let _ = tcsetattr(user, OptionalActions::Now, &modes);
    }
}

pub fn open_users() -> io::Result<File> {
    let flags = OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::open("/dev/tty", flags, Mode::empty())?.into())
}

/// A background job that reads keys or sets modes is suspended, and they aren't its own.
fn is_in_front(user: &File) -> bool {
    tcgetpgrp(user).is_ok_and(|group| group == getpgrp())
}

/// A new pseudo-terminal that is `like` another: tfbox's side, the program's, and that one's path.
pub fn pair(like: impl AsFd) -> io::Result<(OwnedFd, OwnedFd, CString)> {
    let controller = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&controller, rustix::io::FdFlags::CLOEXEC)?;
    pty::grantpt(&controller)?;
    pty::unlockpt(&controller)?;
    let path = pty::ptsname(&controller, [])?;
    let device = open_device(&path)?;
    let mut modes =
        tcgetattr(&like).ok().filter(is_usual).map_or_else(|| tcgetattr(&device), Ok)?;
    // The user's terminal does that.
    modes.output_modes -= OutputModes::OPOST;
    tcsetattr(&device, OptionalActions::Now, &modes)?;
    copy_size(like, &device);
    Ok((controller, device, path))
}

/// Whether no pager or prompt has the terminal.
pub fn is_usual(modes: &Termios) -> bool {
    modes.local_modes.contains(LocalModes::ICANON | LocalModes::ECHO)
}

fn open_device(path: &CString) -> rustix::io::Result<OwnedFd> {
    rustix::fs::open(&**path, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())
}

pub fn copy_size(from: impl AsFd, to: impl AsFd) {
    let _ = tcgetwinsize(from).and_then(|size| tcsetwinsize(to, size));
}

/// Puts the modes of the user's terminal back when dropped: a program that is stopped at a secret's
/// prompt leaves echo off.
pub struct Modes(Option<(File, Termios)>);

impl Modes {
    pub fn save() -> Self {
        let user = open_users().ok().filter(is_in_front);
        let saved = |user| Some((TAKEN.lock().clone().or_else(|| tcgetattr(&user).ok())?, user));
        // Other modes are those of a pager or of another run's prompt, which will undo them itself.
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
