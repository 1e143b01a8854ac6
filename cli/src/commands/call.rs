mod caller;
mod input;
mod output;

use std::path::Path;

use anyhow::{Context, Result};
use clap::ValueEnum;
use tfbox_conformance::{Client, Rejected};
use tfbox_runtime::Run;
use tfbox_runtime::policy::Policy;

use super::grant_options::GrantOptions;
use crate::project::component::{self, Component};
use crate::project::hidden::protect_own_files;
use crate::stop::Stop;
use crate::ui::say;
use caller::Caller;
use output::Output;

/// Run one operation of a provider, with JSON in and out and no engine.
///
/// Values are JSON as in a state file, and an attribute that is left out is null. Nothing is
/// granted unless an option grants it, and nothing is stored.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  tfbox call builtin:http read-data http --allow-host https://example.com \\\n    --input '{\"config\": {\"url\": \"https://example.com\"}}'"
)]
pub struct Call {
    /// A .wasm file, builtin:NAME or oci://HOST/REPOSITORY:TAG
    component: Component,
    operation: Operation,
    /// The resource type, data source or function. Without it, `validate` checks the provider
    name: Option<String>,
    /// The provider's configuration: JSON, @FILE, or - for standard input
    #[arg(long, value_name = "JSON", default_value = "{}")]
    provider: String,
    /// An object with `config`, `state`, `id` or `arguments`: JSON, @FILE, or - for standard input
    #[arg(long, value_name = "JSON", default_value = "{}")]
    input: String,
    #[command(flatten)]
    grants: GrantOptions,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Operation {
    /// Check `config`
    Validate,
    /// Plan the change from `state`, if any, to `config`, if any
    Plan,
    /// Make the object that `config` describes
    Create,
    /// Refresh `state`
    Read,
    /// Change the object in `state` to match `config`
    Update,
    /// Remove the object in `state`
    Delete,
    /// Find the object with this `id`, and read it
    Import,
    /// Read the data source that `config` describes
    ReadData,
    /// Call a function with `arguments`
    Function,
}

impl Call {
    pub async fn run(mut self, folder: &Path) -> Result<i32> {
        let config = input::read(&self.provider, folder).context("--provider")?;
        let input = serde_json::from_str(&input::read(&self.input, folder).context("--input")?)
            .context("--input")?;
        let stop = Stop::listen(&Run::new())?;
        let mut policy = Policy::default();
        self.grants.add_to(&mut policy, Path::new(""))?;
        policy.root_module = folder.into();
        policy.anchor_paths(folder);
        self.component.complete(&mut policy);
        protect_own_files(&mut policy);
        self.component.anchor(folder);
        let provider = self
            .component
            .load(&component::runtime()?, stop.run(), &self.component.name(), policy)
            .await?;

        let (client, mut output) = (Client::new(&provider), Output::default());
        let name = self.name.as_deref().unwrap_or_default();
        let mut caller =
            Caller { client: &client, schema: provider.schema(), name, output: &mut output };
        let result = caller.call(self.operation, &config, &input).await;
        output.diagnostics = client.into_diagnostics();
        if let Some(error) = result.err().filter(|error| !error.is::<Rejected>()) {
            // An error that is neither the provider's nor the host's is a mistake in the input.
            output.diagnostics.push(error.downcast::<tfbox_runtime::Error>()?.into());
        }
        say::result(output.to_json())?;
        if provider.summarize().denials > 0 {
            say::note(
                "`call` reads no tfbox.toml. Grant with --allow-host, --allow-dir or --allow-write.",
            );
        }
        Ok(if stop.run().is_cancelled() { stop.exit_code() } else { output.failed().into() })
    }
}
