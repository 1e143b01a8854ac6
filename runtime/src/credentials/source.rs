//! Reads a secret from a variable, a file or a command. No error quotes what was read.

use std::fmt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::process::Child;

use crate::policy::credentials::{Command, Source};
use crate::status::StatusTracker;
use crate::text;

const LONGEST_COMMAND: Duration = Duration::from_secs(60);
const LARGEST: u64 = 1 << 20;

impl Source {
    /// What it holds, less a byte order mark and the space around it.
    pub(super) async fn read(&self, status: &StatusTracker) -> Result<String, String> {
        let text = match self {
            Self::Given(text) => return Ok(text.clone()),
            Self::Variable(name) => std::env::var_os(name)
                .map(|value| text::decode(value.as_encoded_bytes()))
                .ok_or("is not set".into()),
            Self::File(path) => read_file(path),
            Self::Command(command) => {
                let _waiting = status.wait(format!("waiting for {self}"));
                let output = tokio::time::timeout(LONGEST_COMMAND, output(command)).await;
                output.unwrap_or_else(|_| {
                    Err(format!("took over {}", text::duration(LONGEST_COMMAND)))
                })
            }
        };
        match text.as_deref().map(str::trim) {
            Ok("") if matches!(self, Self::Command(_)) => Err(format!("{self} printed nothing")),
            Ok("") => Err(format!("{self} is empty")),
            Ok(text) => Ok(text.into()),
            Err(problem) => Err(format!("{self} {problem}")),
        }
    }

    /// Like [`Self::read`], for what goes into a header.
    pub(super) async fn line(&self, status: &StatusTracker) -> Result<String, String> {
        let text = self.read(status).await?;
        if text.contains(char::is_control) {
            return Err(format!("{self} has more than one line, or a control character"));
        }
        Ok(text)
    }
}

/// A command's arguments are left out, since one may be a secret.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Given(_) => f.write_str("a value in the policy"),
            Self::Variable(name) => write!(f, "the variable {name}"),
            Self::File(path) => write!(f, "the file {}", path.display()),
            Self::Command(command) => write!(f, "the command {}", command.program),
        }
    }
}

pub(super) fn read_file(path: &Path) -> Result<String, String> {
    match path.metadata() {
        // A pipe or a device could block for good, or never end.
        Ok(file) if !file.is_file() => Err("is not a regular file".into()),
        Ok(file) if file.len() > LARGEST => Err("is over 1 MiB".into()),
        _ => text::read(path).map_err(|cause| format!("can't be read: {cause}")),
    }
}

/// Its standard error is dropped: a script that traces itself prints the secret there.
async fn output(
    Command { program, arguments, shell_line, folder }: &Command,
) -> Result<String, String> {
    let failed = |cause| format!("can't be run: {cause}");
    let program = match program.contains('/') {
        true => std::path::absolute(folder.join(program)).map_err(failed)?,
        false => program.into(),
    };
    let (program, arguments) = match shell_line {
        Some(line) => ("/bin/sh".into(), &vec!["-c".to_owned(), line.clone()]),
        None => (program, arguments),
    };
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).current_dir(folder).kill_on_drop(true);
    // It may ask for a code on the terminal, where only the foreground's group can.
    if std::fs::File::open("/dev/tty").is_err() {
        command.process_group(0);
    }
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut group = Group(command.spawn().map_err(failed)?);
    let mut output = Vec::new();
    if let Some(stdout) = group.0.stdout.take() {
        stdout.take(LARGEST + 1).read_to_end(&mut output).await.map_err(failed)?;
    }
    if output.len() as u64 > LARGEST {
        return Err("printed over 1 MiB".into());
    }
    match group.0.wait().await.map_err(failed)? {
        status if status.success() => Ok(text::decode(&output)),
        status => Err(format!("failed ({status}). Run it yourself to see why")),
    }
}

/// A command, and any group that it leads, which is killed if this is dropped before its end.
struct Group(Child);

impl Drop for Group {
    fn drop(&mut self) {
        // There is an id only until the leader is reaped, so it can't be another's by now.
        if let Some(leader) = self.0.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}
