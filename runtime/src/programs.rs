//! Runs the commands that `allow_programs` names, with the user's own variables and no shell.

use std::io::{self, ErrorKind};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::audit::Event;
use crate::group::Group;
use crate::operation::Operation;
use crate::paths::resolve::real;
use crate::policy::{Grant, ProgramGrant};
use crate::text;

/// The most that a program is given, and the most that it may print on each stream.
const MAX_BYTES: usize = 4 << 20;
/// This bounds what the host holds for a provider, so a program counts until its output is taken.
const MAX_AT_ONCE: usize = 256;
const LONGEST_LINE: usize = 8192;

/// What all of a provider's instances share.
pub(crate) struct Programs {
    root_module: PathBuf,
    places: Arc<Semaphore>,
}

pub(crate) struct Command {
    pub(crate) words: Vec<String>,
    /// Each is `NAME=value`.
    pub(crate) variables: Vec<String>,
    pub(crate) folder: String,
    pub(crate) input: Vec<u8>,
    /// The command belongs to a credential's login, so it needs no grant and changes nothing.
    pub(crate) is_for_a_credential: bool,
}

pub(crate) struct Exit {
    pub(crate) status: u8,
    pub(crate) output: Vec<u8>,
    pub(crate) errors: Vec<u8>,
    _place: OwnedSemaphorePermit,
}

/// A command that the policy allows.
pub(crate) struct Admitted {
    command: Command,
    /// The command, masked.
    line: String,
    place: OwnedSemaphorePermit,
}

impl Programs {
    pub(crate) fn new(root_module: PathBuf) -> Self {
        Self { root_module, places: Semaphore::new(MAX_AT_ONCE).into() }
    }

    /// Dropping the future kills the program, and all that it has started.
    pub(crate) async fn run(&self, operation: &Operation, admitted: Admitted) -> io::Result<Exit> {
        let Admitted { command, line, place } = admitted;
        let request = format!("run {line}");
        // A login changes nothing, and would keep the next run from finishing an interrupted create.
        if !command.is_for_a_credential && !ProgramGrant::is_login(&command.variables) {
            operation.record_opaque_write(&request).await?;
            operation.ledger.lock().acted_opaquely();
        }
        operation.audit(Event::Program { request: &request });
        operation.status.requested(&request);
        let _waiting = operation.status.wait(format!("waiting for the program {line}"));
        let mut unfinished = Unfinished(Some(operation));
        let result = self.start(operation, command, place).await;
        unfinished.0 = None;
        let said = result
            .as_ref()
            .map_or_else(ToString::to_string, |it| format!("exit status {}", it.status));
        operation.audit(Event::Result { request: &request, result: &said });
        if !result.as_ref().is_ok_and(|it| it.status == 0) {
            operation.status.failed(said);
        }
        result
    }

    pub(crate) fn admit(&self, operation: &Operation, command: Command) -> io::Result<Admitted> {
        let line = text::line(&operation.masker().mask(&command.words.join(" "), 2000), 500);
        let text =
            command.words.iter().chain(&command.variables).map(|it| it.len() + size_of::<String>());
        let bytes = command.input.len() + text.sum::<usize>();
        let grants = &operation.context.policy.allow_programs;
        let asked = ProgramGrant::of(&command.variables, &command.words);
        let folder = self.root_module.join(text::line(&command.folder, LONGEST_LINE));
        let is_granted = grants.iter().any(|grant| grant.includes(&asked));
        let advice = if !is_granted && !command.is_for_a_credential {
            let entry = asked.without(|word| operation.masker().mask(word, word.len()) != word);
            let all = Vec::from_iter(grants.iter().chain([&entry]).map(ProgramGrant::to_string));
            let lines = text::line(&format!("allow_programs = [{}]", all.join(", ")), LONGEST_LINE);
            let grant = Grant::new("allow_programs", text::line(&entry.to_string(), LONGEST_LINE));
            operation.advice().to_grant(&lines, grant).after(
                "A program runs outside the sandbox, so only a file that TFBOX_CONFIG names may grant one.",
            )
        } else if real(&folder) != self.root_module {
            // In another folder, the same words could name a script that the provider has written.
            "It asks for another working folder than the root module's, and no setting allows that."
                .into()
        } else if bytes > MAX_BYTES {
            "Its input is over 4 MiB, and no setting allows that.".into()
        } else if let Ok(place) = self.places.clone().try_acquire_owned() {
            return Ok(Admitted { command, line, place });
        } else {
            format!("It is running {MAX_AT_ONCE} programs already, and no setting allows more.")
                .into()
        };
        operation.deny(&format!("running a program: {line}"), advice);
        Err(ErrorKind::PermissionDenied.into())
    }

    async fn start(
        &self,
        operation: &Operation,
        command: Command,
        _place: OwnedSemaphorePermit,
    ) -> io::Result<Exit> {
        let (program, arguments) = command.words.split_first().ok_or(ErrorKind::NotFound)?;
        let program =
            if program.contains('/') { self.root_module.join(program) } else { program.into() };
        let mut process = tokio::process::Command::new(program);
        let policy = &operation.context.policy;
        for name in policy.private_variables().chain(policy.withheld.iter().map(String::as_str)) {
            process.env_remove(name);
        }
        process.envs(command.variables.iter().filter_map(|it| it.split_once('=')));
        // Python looks for modules in its working folder, where a provider or a checkout may have put one.
        let folder = if command.is_for_a_credential { "/".as_ref() } else { &*self.root_module };
        process.args(arguments).current_dir(folder).process_group(0).kill_on_drop(true);
        process.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());

        let mut group = Group(process.spawn()?);
        let (input, output, errors) =
            (group.0.stdin.take(), group.0.stdout.take(), group.0.stderr.take());
        let feed = async {
            if let Some(mut input) = input {
                // A program may end without reading its input.
                let _ = input.write_all(&command.input).await;
            }
            Ok(())
        };
        let ((), output, errors) = tokio::try_join!(feed, collect(output), collect(errors))?;
        let status = group.0.wait().await?;
        let status = status.code().or(status.signal().map(|signal| 128 + signal));
        Ok(Exit {
            status: status.and_then(|it| it.try_into().ok()).unwrap_or(u8::MAX),
            output,
            errors,
            _place,
        })
    }
}

/// Tells the operation if its program is killed.
struct Unfinished<'a>(Option<&'a Operation>);

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        self.0.inspect(|operation| operation.ledger.lock().lost_an_answer());
    }
}

async fn collect(stream: Option<impl AsyncRead + Unpin>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(stream) = stream {
        stream.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).await?;
    }
    if bytes.len() > MAX_BYTES {
        return Err(io::Error::other("it printed over 4 MiB"));
    }
    Ok(bytes)
}
