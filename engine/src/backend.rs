//! Locates, reads and writes the engine's state.

use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::future::BoxFuture;
use serde_json::Value;
use tfbox_runtime::journal::{Held, StateReader};
use tfbox_runtime::text;

use crate::terminal::{self, Prompts, Terminal};
use crate::{Engine, Invocation, MemoryFile, State, process, reattach, variable};

/// The settings, across all backends, that identify a state. Other settings are credentials and
/// tuning, which may differ between two runs on the same state.
const LOCATING_SETTINGS: [&str; 21] = [
    "address",
    "bucket",
    "config_context",
    "conn_str",
    "container_name",
    "endpoint",
    "endpoints",
    "host",
    "hostname",
    "key",
    "namespace",
    "organization",
    "path",
    "prefix",
    "schema_name",
    "secret_suffix",
    "storage_account_name",
    "table_name",
    "workspace_key_prefix",
    "workspaces",
    "storage_custom_endpoint",
];
const LOCATING_VARIABLES: [&str; 7] = [
    "CONSUL_HTTP_ADDR",
    "KUBE_NAMESPACE",
    "PG_CONN_STR",
    "PG_SCHEMA_NAME",
    "TF_CLOUD_HOSTNAME",
    "TF_CLOUD_ORGANIZATION",
    "TF_HTTP_ADDRESS",
];

/// The timeout is long because a credential helper may be prompting the user for a code.
const LONGEST_PULL: Duration = Duration::from_secs(5 * 60);

/// The backend that `init` set up, in the selected workspace.
#[derive(Clone)]
pub struct Backend {
    pub kind: String,
    /// The state file, if the backend is `local`.
    pub file: Option<PathBuf>,
    /// The `path` that a `local` backend sets, whichever workspace is selected.
    pub default_file: Option<PathBuf>,
    /// Identifies the state: checkouts have the same name only if they use the same state.
    pub name: String,
    pub workspace: String,
    /// The `backend` block, merged with the settings passed to `init`.
    pub settings: Value,
    /// The root module's folder.
    pub folder: PathBuf,
    pub data_folder: PathBuf,
    /// The names and values of the options that another command needs to find this state.
    pub selected_by: Vec<(&'static str, String)>,
    pub engine: Engine,
    /// False if `-state` names a different file, since `state pull` has no such option.
    can_pull: bool,
    /// The variable options for `state pull` and the other commands that run on this backend.
    options: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum BackendError {
    /// The backend record that `init` wrote is corrupt. Deleting it and rerunning `init` fixes it.
    #[error("{} is damaged: {cause}", path.display())]
    DamagedRecord { path: PathBuf, cause: serde_json::Error },
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Backend {
    pub fn of(invocation: &Invocation, engine: &Engine) -> Result<Self, BackendError> {
        let (data, folder) = (invocation.data_folder(), invocation.folder().canonicalize()?);
        let record = data.join("terraform.tfstate");
        let record: Value = match std::fs::read(&record) {
            Ok(json) if !json.is_empty() => serde_json::from_slice(&json)
                .map_err(|cause| BackendError::DamagedRecord { path: record, cause })?,
            _ => Value::Null,
        };
        let kind =
            record["backend"]["type"].as_str().filter(|kind| !kind.is_empty()).unwrap_or("local");
        let settings = &record["backend"]["config"];
        let named = invocation.option("workspace").last().map(String::from);
        let named = named.or_else(|| Some(variable("TF_WORKSPACE")?.to_string_lossy().into()));
        let workspace = named.clone().or_else(|| text::read(&data.join("environment")).ok());
        let workspace = workspace.unwrap_or_default();
        let workspace = Some(workspace.trim()).filter(|name| !name.is_empty()).unwrap_or("default");

        let setting = |name: &str| settings[name].as_str().filter(|value| !value.is_empty());
        let own = match workspace {
            "default" => setting("path").unwrap_or("terraform.tfstate").into(),
            name => format!(
                "{}/{name}/terraform.tfstate",
                setting("workspace_dir").unwrap_or("terraform.tfstate.d")
            ),
        };
        let given = invocation.option("state").last().filter(|it| !it.is_empty());
        let locate = |file: &str| folder.join(file).components().collect::<PathBuf>();
        let file = (kind == "local").then(|| locate(given.unwrap_or(&own)));
        let name = match &file {
            Some(file) => Self::name_of_file(file),
            None => format!("{kind} {workspace} {}", location(kind, settings)),
        };
        // OpenTofu's backend and encryption settings may use variables.
        let names = ["var", "var-file"].into_iter().filter(|_| engine.is_tofu());
        let options = names
            .flat_map(|name| invocation.option(name).map(move |value| format!("-{name}={value}")));
        // A `-var` is left out, since it may be a passphrase.
        let files = invocation.option("var-file").filter(|_| engine.is_tofu());
        let selected_by = [("state", given), ("workspace", named.as_deref())]
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .chain(files.map(|file| ("var-file", file)));
        Ok(Self {
            selected_by: selected_by.map(|(name, value)| (name, value.into())).collect(),
            data_folder: data,
            settings: settings.clone(),
            kind: kind.into(),
            can_pull: file.as_ref().is_none_or(|file| *file == locate(&own)),
            file,
            default_file: setting("path").filter(|_| kind == "local").map(|path| folder.join(path)),
            name,
            workspace: workspace.into(),
            engine: engine.clone(),
            folder,
            options: options.collect(),
        })
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.name == other.name
    }

    pub fn name_of_file(file: &Path) -> String {
        format!("local {}", file.display())
    }

    /// Reads state without locking it. Starts the engine unless state is an unencrypted local file.
    pub async fn read(&self) -> Result<State> {
        if let Some(file) = &self.file {
            let json = if file.exists() { std::fs::read(file) } else { Ok(Vec::new()) };
            let state = State::parse(&json?).with_context(|| file.display().to_string())?;
            if !state.is_encrypted() {
                return Ok(state);
            }
            ensure!(
                self.can_pull,
                "{} is encrypted, and the engine shows no such file that -state names. Give it as \
                 the `path` of a `local` backend instead.",
                file.display()
            );
        }
        State::parse(&self.pull().await?)
    }

    /// Reads state while the engine may be writing it. The engine rewrites a local file in place,
    /// so this retries if the file is empty or truncated.
    pub async fn read_beside_engine(&self) -> Result<State> {
        let mut state = self.read().await;
        for _ in 0..3 {
            let is_whole = state.as_ref().is_ok_and(State::has_been_written);
            if is_whole || !self.file.as_ref().is_some_and(|file| file.exists()) {
                break;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
            state = self.read().await;
        }
        state
    }

    /// Returns the state's JSON, as the engine reads it.
    pub async fn pull(&self) -> Result<Vec<u8>> {
        self.output("state pull").await
    }

    /// Runs a read-only engine command, and returns its standard output.
    pub async fn output(&self, words: &str) -> Result<Vec<u8>> {
        let ended = terminal::output(self.command(words)?, Prompts::OnlyOnTheTerminal);
        let ended = tokio::time::timeout(LONGEST_PULL, ended).await;
        let ended = ended.with_context(|| format!("`{} {words}`", self.engine.name()))??;
        ensure!(ended.status.success(), self.engine.failure(words, &ended.stderr));
        Ok(ended.stdout)
    }

    /// Runs `state push`, which fails unless the serial is higher than the stored one. The engine
    /// holds the state lock meanwhile, so it gets no signals or pipes and can finish even if tfbox
    /// is killed.
    pub async fn push(&self, state: &Value, options: &[&str]) -> Result<()> {
        let (mut input, mut errors) = (MemoryFile::new()?.0, tempfile::tempfile()?);
        input.write_all(state.to_string().as_bytes())?;
        input.rewind()?;
        let mut push = self.command("state push")?;
        push.args(options).arg("-").stdin(input).stdout(Stdio::null()).stderr(errors.try_clone()?);
        process::ignore_signals(&mut push, &[libc::SIGHUP]);
        let mut terminal = Terminal::start_session(&mut push);
        let ended = tokio::select! {
            ended = push.status() => ended?,
            never = terminal::relay(&mut terminal) => match never {},
        };
        errors.rewind()?;
        ensure!(
            ended.success(),
            self.engine.failure("state push", io::read_to_string(errors)?.as_bytes())
        );
        Ok(())
    }

    fn command(&self, words: &str) -> Result<tokio::process::Command> {
        let mut command = self.engine.command();
        command.current_dir(&self.folder).args(words.split(' ')).args(&self.options);
        // The user may switch workspaces while a mirror's host is still reconciling its journal.
        command.env("TF_WORKSPACE", &self.workspace);
        reattach::none(&self.engine, &mut command)?;
        for name in ["TF_CLI_ARGS", "TF_CLI_ARGS_state_push", "TF_LOG", "TF_LOG_CORE"] {
            command.env_remove(name);
        }
        Ok(command)
    }
}

impl StateReader for Backend {
    fn read(&self) -> BoxFuture<'_, Result<Vec<Held>, String>> {
        Box::pin(async move {
            let state = self.read_beside_engine().await;
            state.map(State::into_held).map_err(|cause| format!("{cause:#}"))
        })
    }
}

fn location(kind: &str, settings: &Value) -> String {
    let given = LOCATING_SETTINGS.iter().map(|name| (*name, settings[name].clone()));
    let prefix = match kind {
        "consul" => "CONSUL_",
        "kubernetes" => "KUBE_",
        "pg" => "PG_",
        "cloud" => "TF_CLOUD_",
        "http" => "TF_HTTP_",
        _ => "none",
    };
    let from_variables = LOCATING_VARIABLES.iter().filter(|name| name.starts_with(prefix));
    let from_variables =
        from_variables.filter_map(|name| Some((*name, variable(name)?.to_string_lossy().into())));
    let parts =
        given.chain(from_variables).filter(|(_, value)| !value.is_null()).map(|(name, value)| {
            let without_password =
                value.as_str().and_then(|text| url::Url::parse(text).ok()).map(|mut url| {
                    let _ = (url.set_username(""), url.set_password(None));
                    url.to_string()
                });
            format!("{name}={}", without_password.unwrap_or_else(|| value.to_string()))
        });
    parts.collect::<Vec<_>>().join(" ")
}
