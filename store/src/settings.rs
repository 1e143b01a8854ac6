//! A backend's settings, from its block or from environment variables.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use tfbox_engine::{terminal, variable};
use tfbox_runtime::text;
use tokio::process::Command;

#[derive(Clone)]
pub struct Settings {
    block: Value,
    /// The engine's working directory, which relative paths are resolved against.
    folder: PathBuf,
    /// The environment variables hidden from the engine, since they hold a provider's credential.
    withheld: Vec<String>,
    has_run_a_program: Arc<AtomicBool>,
    has_met_a_failure: Arc<AtomicBool>,
}

impl Settings {
    pub fn new(block: Value, folder: PathBuf, withheld: Vec<String>) -> Self {
        Self {
            block,
            folder,
            withheld,
            has_run_a_program: Arc::default(),
            has_met_a_failure: Arc::default(),
        }
    }

    /// Returns a setting. `name` may be a dotted path, such as `endpoints.s3`.
    pub(super) fn value(&self, name: &str) -> &Value {
        name.split('.').fold(&self.block, |value, name| &value.get(0).unwrap_or(value)[name])
    }

    /// Returns the first of the space-separated `names` that is set. Upper-case names are
    /// environment variables.
    pub(super) fn text(&self, names: &str) -> Option<String> {
        let find = |name: &str| match self.value(name) {
            _ if self.withheld.iter().any(|it| it == name) => None,
            _ if name.starts_with(char::is_uppercase) => variable(name)?.into_string().ok(),
            Value::String(text) => Some(text.clone()).filter(|it| !it.is_empty()),
            value @ (Value::Bool(_) | Value::Number(_)) => Some(value.to_string()),
            _ => None,
        };
        names.split(' ').find_map(find)
    }

    pub(super) fn flag(&self, names: &str) -> Option<bool> {
        self.text(names).map(|it| ["1", "t", "true"].contains(&&*it.to_lowercase()))
    }

    pub(super) fn is_on(&self, names: &str) -> bool {
        self.flag(names) == Some(true)
    }

    pub(super) fn list(&self, name: &str) -> Vec<String> {
        let items = self.value(name).as_array().into_iter().flatten();
        items.filter_map(|it| Some(it.as_str()?.into())).collect()
    }

    pub(super) fn path(&self, path: &str) -> PathBuf {
        let in_home = path.strip_prefix("~/").and_then(|it| Some(std::env::home_dir()?.join(it)));
        in_home.unwrap_or_else(|| self.folder.join(path))
    }

    pub(super) fn read(&self, path: &str) -> Result<String> {
        let text = text::read(&self.path(path)).with_context(|| format!("can't read {path}"))?;
        Ok(text.trim().into())
    }

    /// Returns a setting in `names`, or else the contents of the file named by one in `files`.
    pub(super) fn text_or_file(&self, names: &str, files: &str) -> Result<Option<String>> {
        let in_file = || self.text(files).map(|path| self.read(&path));
        self.text(names).map(Ok).or_else(in_file).transpose()
    }

    /// Reads a setting that holds either a file's path or the contents themselves.
    pub(super) fn contents(&self, names: &str) -> Option<String> {
        self.text(names).map(|given| self.read(&given).unwrap_or(given))
    }

    /// Runs a credential helper, and returns its output. The helper may prompt the user for a code.
    pub(super) async fn run(&self, program: &str, arguments: &[&str]) -> Result<String> {
        self.has_run_a_program.store(true, Relaxed);
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.folder).stdout(Stdio::piped());
        for name in &self.withheld {
            command.env_remove(name);
        }
        let output =
            terminal::output(command, terminal::Prompts::Shown).await.context("can't be run")?;
        if !output.status.success() {
            self.note_failure();
            bail!("failed ({})", output.status);
        }
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }

    pub(super) fn note_failure(&self) {
        self.has_met_a_failure.store(true, Relaxed);
    }

    /// Returns whether a credential service or helper has failed in a way that may be transient.
    pub fn has_met_a_failure(&self) -> bool {
        self.has_met_a_failure.load(Relaxed)
    }

    /// Returns whether a credential helper has run, in which case the engine will run it too.
    pub fn has_run_a_program(&self) -> bool {
        self.has_run_a_program.load(Relaxed)
    }
}
