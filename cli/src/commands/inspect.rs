use std::path::Path;

use anyhow::Result;
use serde_json::json;
use tfbox_engine::Address;
use tfbox_runtime::value::manifest::Rule;
use tfbox_runtime::value::schema::Capabilities;
use tfbox_runtime::{Provenance, Provider, Run, text};

use crate::host::slices::sliced_for;
use crate::project::component::{self, Component};
use crate::ui::say;

/// Show a component's manifest, imports and resources.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tfbox inspect builtin:restapi\n  tfbox inspect ./notes.wasm --schema"
)]
pub struct Inspect {
    /// A .wasm file, builtin:NAME, oci://HOST/REPOSITORY:TAG, or a git+URL that `init` has ported
    component: Component,
    /// Print its schema instead, as the engine's `providers schema -json` does
    #[arg(long)]
    schema: bool,
}

impl Inspect {
    pub async fn run(mut self, folder: &Path) -> Result<i32> {
        self.component.anchor(folder);
        let policy = component::trial_policy();
        let provider = self
            .component
            .load(&component::runtime()?, &Run::new(), &self.component.name(), policy)
            .await?;
        say::result(if self.schema { schema(&provider) } else { summary(&provider) })?;
        Ok(0)
    }
}

fn schema(provider: &Provider) -> String {
    let manifest = provider.manifest();
    let replaced =
        manifest.replaces.as_ref().and_then(|replaces| replaces.source.parse::<Address>().ok());
    let address =
        replaced.map_or_else(|| manifest.name.clone(), |address| address.spellings().remove(0));
    let mut schema = provider.declared_schema().clone();
    schema.capabilities = Capabilities::default();
    json!({ "format_version": "1.0", "provider_schemas": { address: schema } }).to_string()
}

fn summary(provider: &Provider) -> String {
    fn names<T>(items: &std::collections::BTreeMap<String, T>) -> Vec<String> {
        items.keys().cloned().collect()
    }
    fn rules(rules: &[Rule]) -> Vec<String> {
        rules
            .iter()
            .filter_map(|rule| Some(toml::Value::try_from(rule).ok()?.to_string()))
            .collect()
    }
    let (manifest, schema) = (provider.manifest(), provider.declared_schema());
    let replaces =
        manifest.replaces.iter().map(|native| format!("{} {}", native.source, native.version));
    let sections = [
        ("ported from", provider.provenance().map(inputs).unwrap_or_default()),
        ("sliced for", sliced_for(provider).into_iter().flatten().cloned().collect()),
        ("drop-in for", replaces.collect()),
        ("asks for hosts", manifest.asks.hosts.clone()),
        ("asks for variables", manifest.asks.env.clone()),
        ("asks that these count as reads", rules(&manifest.rules.reads)),
        ("retries", rules(&manifest.rules.retry)),
        ("takes as still in use", rules(&manifest.rules.blocked)),
        ("locks", rules(&manifest.rules.locks)),
        ("resources", names(&schema.resource_schemas)),
        ("data sources", names(&schema.data_source_schemas)),
        ("ephemeral resources", names(&schema.ephemeral_resource_schemas)),
        ("functions", names(&schema.functions)),
        ("imports", provider.imports()),
    ];
    let mut summary = text::line(&format!("{} {}", manifest.name, manifest.version), 200);
    for (heading, items) in sections.iter().filter(|(_, items)| !items.is_empty()) {
        summary += &format!("\n\n{heading}:");
        summary.extend(items.iter().map(|item| format!("\n  {}", text::line(item, 200))));
    }
    summary
}

fn inputs(provenance: &Provenance) -> Vec<String> {
    let Provenance { repository, commit, package, version, go, tfbox, tags, stubs, .. } =
        provenance;
    let known = |it: &Option<String>| it.clone().unwrap_or("unknown".into());
    let inputs = [
        ("repository", known(repository)),
        ("commit", known(commit)),
        ("version", known(version)),
        ("package", package.clone()),
        ("Go", go.clone()),
        ("tfbox", tfbox.clone()),
    ];
    let options = tags.iter().map(|it| ("tags", it.clone()));
    let options = options.chain(stubs.iter().map(|it| ("stub for", it.clone())));
    inputs.into_iter().chain(options).map(|(name, value)| format!("{name:<10}  {value}")).collect()
}
