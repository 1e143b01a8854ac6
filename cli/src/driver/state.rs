//! Where the engine keeps state, and reading it.

use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use tfbox_runtime::text;

use super::{Engine, Invocation};
use crate::address::Address;
use crate::folders::variable;

/// The backend that `init` set up, in the selected workspace.
pub struct Backend {
    pub kind: String,
    /// The state file, if the backend is `local`.
    pub file: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct State {
    resources: Vec<Resource>,
    /// Set in OpenTofu's encrypted state.
    encryption_version: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Resource {
    module: Option<String>,
    mode: String,
    #[serde(rename = "type")]
    pub type_name: String,
    name: String,
    provider: String,
    pub instances: Vec<Instance>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Instance {
    index_key: Option<Value>,
    pub schema_version: i64,
    pub attributes: Value,
}

impl Backend {
    pub fn of(invocation: &Invocation) -> Result<Self> {
        let data = invocation.data_folder();
        let record = data.join("terraform.tfstate");
        let record: Value = match std::fs::read(&record) {
            Ok(json) if !json.is_empty() => serde_json::from_slice(&json).with_context(|| {
                format!("{} is damaged: run `tfbox init -reconfigure`", record.display())
            })?,
            _ => Value::Null,
        };
        let kind =
            record["backend"]["type"].as_str().filter(|kind| !kind.is_empty()).unwrap_or("local");
        let setting = |name: &str| {
            record["backend"]["config"][name].as_str().filter(|value| !value.is_empty())
        };
        let workspace = variable("TF_WORKSPACE").map(|name| name.to_string_lossy().into_owned());
        let workspace =
            workspace.or_else(|| text::read(&data.join("environment")).ok()).unwrap_or_default();
        let file = match (invocation.option("state").next(), workspace.trim()) {
            (Some(given), _) => given.into(),
            (None, "" | "default") => setting("path").unwrap_or("terraform.tfstate").into(),
            (None, name) => format!(
                "{}/{name}/terraform.tfstate",
                setting("workspace_dir").unwrap_or("terraform.tfstate.d")
            ),
        };
        Ok(Self {
            kind: kind.into(),
            file: (kind == "local").then(|| invocation.folder().join(file)),
        })
    }

    /// Takes no lock. Only a plain local file can be read without starting the engine.
    pub async fn read(&self, engine: &Engine, invocation: &Invocation) -> Result<State> {
        if let Some(file) = &self.file {
            let json = if file.exists() { std::fs::read(file) } else { Ok(Vec::new()) };
            let state = State::parse(&json?).with_context(|| file.display().to_string())?;
            if state.encryption_version.is_none() {
                return Ok(state);
            }
        }
        let mut pull = tokio::process::Command::new(&engine.program);
        pull.current_dir(invocation.folder()).args(["state", "pull"]);
        // OpenTofu's backend and encryption settings may use variables.
        for name in ["var", "var-file"].into_iter().filter(|_| engine.is_tofu()) {
            pull.args(invocation.option(name).map(|value| format!("-{name}={value}")));
        }
        for name in ["TF_CLI_ARGS", "TF_LOG", "TF_LOG_CORE"] {
            pull.env_remove(name);
        }
        let pulled = pull.stdin(Stdio::null()).kill_on_drop(true).output().await?;
        ensure!(pulled.status.success(), "`{} state pull` failed", engine.name());
        State::parse(&pulled.stdout)
    }
}

impl State {
    fn parse(json: &[u8]) -> Result<Self> {
        if json.trim_ascii().is_empty() {
            Ok(Self::default())
        } else {
            Ok(serde_json::from_slice(json)?)
        }
    }

    pub fn managed(&self) -> impl Iterator<Item = &Resource> {
        self.resources.iter().filter(|resource| resource.mode == "managed")
    }
}

impl Resource {
    /// State names its provider as `provider["ADDRESS"].alias`.
    pub fn source(&self) -> Option<Address> {
        let address: Address =
            self.provider.split("provider[\"").nth(1)?.split('"').next()?.parse().ok()?;
        // OpenTofu takes over state that names Terraform's registry.
        Some(address.short())
    }

    pub fn address(&self, instance: &Instance) -> String {
        let module = self.module.as_ref().map(|module| format!("{module}.")).unwrap_or_default();
        let key = instance.index_key.as_ref().map(|key| format!("[{key}]")).unwrap_or_default();
        format!("{module}{}.{}{key}", self.type_name, self.name)
    }
}
