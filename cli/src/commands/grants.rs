use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use tfbox_engine::{Address, Invocation, Requirements};
use tfbox_runtime::permissions::Permission;
use tfbox_runtime::{Run, text};

use crate::host::{constraints, natives, selection};
use crate::project::component;
use crate::project::config::{Config, Sandboxed};
use crate::project::{self, package};
use crate::ui::say;

/// List this configuration's providers, and all that each may do.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tfbox grants\n  tfbox -chdir=envs/prod grants --json")]
pub struct Grants {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Listed {
    /// The name of its table, if it has one.
    name: Option<String>,
    source: String,
    /// `sandboxed`, `native`, or `refused` for one that is neither.
    mode: &'static str,
    component: Option<String>,
    version: Option<String>,
    digest: Option<String>,
    /// Why the component's version and digest are unknown.
    problem: Option<String>,
    permissions: Vec<Permission>,
}

impl Grants {
    pub async fn run(self, invocation: &Invocation) -> Result<i32> {
        let (config, engine) = project::engine::with_policy(invocation)?;
        let requirements = Requirements::installed(invocation, &engine)?;
        let is_configured = |it: &Sandboxed| selection::is_in_configuration(it, &requirements);
        let mut state = None;
        if !config.providers.iter().all(is_configured) {
            state = project::engine::backend(invocation, &engine)?.read().await.ok();
        }
        let (used, unused): (Vec<_>, Vec<_>) = config
            .providers
            .iter()
            .partition(|it| selection::is_used(it, &requirements, state.as_ref()));
        let mut all = Vec::new();
        for entry in used {
            all.push(sandboxed(entry).await?);
        }
        let others = BTreeSet::from_iter(
            natives::unsandboxed(&config, &requirements)?.iter().map(Address::short),
        );
        all.extend(others.iter().map(|source| native(source, &config, &requirements)));
        let unused = Vec::from_iter(unused.iter().map(|it| &*it.name));

        if self.json {
            let policy = config.path.to_string_lossy();
            let report = json!({ "format_version": 1, "policy": policy, "providers": all, "unused_tables": unused });
            return say::json(&report).map(|()| 0);
        }
        let mut lines = vec![format!("The policy is {}.", config.path.display())];
        all.iter().for_each(|it| it.describe(&mut lines));
        if all.is_empty() {
            lines.push("This configuration uses no provider.".into());
        }
        if !unused.is_empty() {
            lines.extend([
                String::new(),
                format!("This configuration doesn't use the tables for: {}", unused.join(", ")),
            ]);
        }
        say::lines(&lines).map(|()| 0)
    }
}

async fn sandboxed(entry: &Sandboxed) -> Result<Listed> {
    let (runtime, run) = (component::runtime()?, Run::new());
    let loaded = entry.component.load(&runtime, &run, &entry.name, component::trial_policy()).await;
    let provider = loaded.as_ref().ok();
    Ok(Listed {
        name: Some(entry.name.clone()),
        source: entry.source.to_string(),
        mode: "sandboxed",
        component: Some(entry.component.to_string()),
        version: provider.and_then(constraints::own_version).map(|it| it.to_string()),
        digest: provider.map(|it| format!("sha256:{}", it.digest())),
        problem: loaded.as_ref().err().map(|error| text::line(&format!("{error:#}"), 600)),
        permissions: entry.policy.permissions(),
    })
}

fn native(source: &Address, config: &Config, requirements: &Requirements) -> Listed {
    let locked = requirements.locked(source).find(|it| package::is_native(it));
    Listed {
        source: source.to_string(),
        mode: if config.native.iter().any(|it| it.meets(source)) { "native" } else { "refused" },
        version: locked.map(|it| it.version.clone()),
        digest: locked.and_then(|it| it.first_hash()).map(Into::into),
        ..Listed::default()
    }
}

impl Listed {
    fn describe(&self, lines: &mut Vec<String>) {
        let version = self.version.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
        let table =
            self.name.as_ref().map(|it| format!(", by [providers.{it}]")).unwrap_or_default();
        lines.extend([String::new(), format!("{}{version}: {}{table}", self.source, self.mode)]);
        let facts =
            [("Component", &self.component), ("Digest", &self.digest), ("Problem", &self.problem)];
        lines.extend(
            facts.iter().filter_map(|(name, it)| Some(format!("  {name}: {}", it.as_ref()?))),
        );
        lines.push(
            match self.mode {
                "native" => "  ! It runs outside the sandbox, and may do all that you may, with all your variables and files.",
                "refused" => "  It is neither sandboxed nor listed in `native`, so tfbox runs nothing here.",
                _ if self.permissions.is_empty() => "  It may reach no host, file, variable or program.",
                _ => "  It may:",
            }
            .into(),
        );
        for Permission { meaning, risks, .. } in &self.permissions {
            lines.push(format!("    {meaning}"));
            lines.extend(risks.iter().map(|it| format!("      ! {}: {}", it.kind, it.why)));
        }
    }
}
