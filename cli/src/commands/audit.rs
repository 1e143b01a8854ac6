mod activity;

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::json;
use tfbox_engine::Invocation;

use crate::host::last_run::{self, Heading};
use crate::project;
use crate::project::config::Config;
use crate::ui::say;
use activity::Activity;

/// Show what each sandboxed provider did in the last run of this root module and workspace.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tfbox audit\n  TF_WORKSPACE=staging tfbox audit --json")]
pub struct Audit {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Audit {
    pub fn run(self, invocation: &Invocation) -> Result<i32> {
        // What a run did stays of interest when the policy or the engine has been broken since.
        let config = Config::find(invocation.folder()).unwrap_or_default();
        let engine = project::engine::find(config.as_ref()).unwrap_or_default();
        let (heading, events) = last_run::read(&project::engine::backend(invocation, &engine)?)?;
        let Heading { command, workspace, started, providers, .. } = heading;
        let mut all =
            BTreeMap::from_iter(providers.iter().map(|it| (it.clone(), Activity::of(it))));
        for event in events {
            all.entry(event.provider.clone()).or_insert_with_key(|it| Activity::of(it)).add(event);
        }
        let all = Vec::from_iter(all.into_values());
        let has_finished = all.iter().all(|it| it.has_finished);

        if self.json {
            let report = json!({
                "format_version": 1, "command": command, "workspace": workspace, "started": started,
                "finished": has_finished, "providers": all,
            });
            return say::json(&report).map(|()| 0);
        }
        let mut lines = vec![format!(
            "The last run was `{command}` in the workspace {workspace}, at {started}."
        )];
        if !has_finished {
            lines.push("It is still going, or it was refused or killed before its end.".into());
        }
        if all.is_empty() {
            lines.push("It used no sandboxed provider.".into());
        }
        all.iter().for_each(|it| it.describe(&mut lines));
        say::lines(&lines).map(|()| 0)
    }
}
