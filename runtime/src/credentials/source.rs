//! Reads a secret from a variable, a file or a command. No error quotes what was read.

use std::fmt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncReadExt;

use crate::group::Group;
use crate::policy::credentials::{Command, Source};
use crate::status::StatusTracker;
use crate::text;

const LONGEST_COMMAND: Duration = Duration::from_secs(60);
const LARGEST: u64 = 1 << 20;

impl Source {
    /// Returns the source's value, without a byte order mark or surrounding white space.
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

    /// Like [`Self::read`], but rejects control characters, since the value is used in a header.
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
    read_bytes(path).map(|bytes| text::decode(&bytes))
}

pub(super) fn read_bytes(path: &Path) -> Result<Vec<u8>, String> {
    match path.metadata() {
        // Reading a pipe or a device could block forever, or never end.
        Ok(file) if !file.is_file() => Err("is not a regular file".into()),
        Ok(file) if file.len() > LARGEST => Err("is over 1 MiB".into()),
        _ => std::fs::read(path).map_err(|cause| format!("can't be read: {cause}")),
    }
}

/// Runs a command. Its standard error is discarded, since a traced script prints the secret there.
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
    // With a terminal, the command stays in the foreground process group so that it can prompt.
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
