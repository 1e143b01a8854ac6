mod cancel;
mod declared;
mod example;
mod exercise;
mod harness;
mod instance;
mod lifecycle;
mod plans;
mod report;
mod schema;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tfbox_runtime::policy::Policy;
use tfbox_runtime::{ErrorKind, Provider, Run};

use super::grants::Grants;
use super::probe;
use crate::component::{self, Component};
use crate::config::Config;
use crate::hidden::protect_own_files;
use crate::say;
use crate::stop::Stop;
use example::{Example, Setting};
use harness::Harness;
use report::{Report, Verdict};

/// Check a provider's imports, manifest, schema and validation, and with --example, how it behaves.
///
/// With --example it sends real writes: it creates, updates and deletes each of the example's
/// resources several times. Use a test account or a local server.
#[derive(clap::Args)]
pub struct Check {
    /// A .wasm file, or builtin:NAME
    component: Component,
    /// A .tf file, or a folder of them. Its tfbox.toml, if any, gives the grants
    #[arg(long, value_name = "PATH")]
    example: Option<PathBuf>,
    /// Set one of the example's variables
    #[arg(long, value_name = "NAME=VALUE", requires = "example")]
    var: Vec<Setting>,
    /// Check updates, by changing a variable to this value
    #[arg(long, value_name = "NAME=VALUE", requires = "example")]
    update: Vec<Setting>,
    /// The id to import by, as a template of the object's attributes [default: ${id}]
    #[arg(long, value_name = "TEMPLATE", requires = "example")]
    import_id: Option<hcl::Template>,
    /// The most requests of one operation to cancel at
    #[arg(long, value_name = "COUNT", default_value_t = 50)]
    cancels: usize,
    #[command(flatten)]
    grants: Grants,
}

impl Check {
    pub async fn run(mut self, folder: &Path) -> Result<i32> {
        let stop = Stop::listen(&Run::new())?;
        let example = self.example.as_ref().map(|path| {
            Example::read(&folder.join(path), &self.var, &self.update).context("--example")
        });
        let example = example.transpose()?;
        self.component.anchor(folder);
        let (runtime, mut report) = (component::runtime()?, Report::new(&stop));
        let nothing = component::trial_policy();
        let loaded =
            self.component.load(&runtime, stop.run(), &self.component.name(), nothing).await;
        let provider = match loaded {
            Ok(provider) => provider,
            Err(error) => {
                let kind = error.downcast_ref().map(tfbox_runtime::Error::kind);
                let check = match kind {
                    Some(ErrorKind::WrongContract) => "imports and exports",
                    Some(ErrorKind::BadResponse | ErrorKind::Refused) => "manifest and schema",
                    _ => "load",
                };
                report.add::<()>(check, Err(error));
                return report.finish();
            }
        };
        report.line("imports", declared::imports(&provider));
        report.line("exports", declared::exports(&provider));
        report.line("manifest", declared::manifest(provider.manifest()));
        report.line("schema", schema::check(provider.declared_schema()));
        let probed = probe::validate_every_type(&provider).await.map(|found| {
            let passed = format!("every type answers ({}), also on a new instance", found.types);
            Verdict::of(&found.crashes, &[], passed)
        });
        report.check("validation", probed);
        let Some(example) = example else {
            report.line("lifecycle and cancels", Verdict::Skip("they need --example".into()));
            return report.finish();
        };

        let (name, mut policy) = policy_for(&provider, &self.component, &example)?;
        self.grants.add_to(&mut policy, &std::path::absolute(folder.join("."))?)?;
        protect_own_files(&mut policy);
        let config = example.provider(provider.schema()).context("--example")?;
        let harness = Harness::new(self.component, runtime, name, policy, config, stop)?;
        say::warning(
            "this sends real writes: it makes and deletes the example's objects several times",
        );
        let options = exercise::Options { import_id: self.import_id, cancels: self.cancels };
        exercise::run(&harness, provider.schema(), example, &options, &mut report).await;
        report.finish()
    }
}

/// The provider's table in the example's `tfbox.toml`, whichever component that names.
fn policy_for(
    provider: &Provider,
    component: &Component,
    example: &Example,
) -> Result<(String, Policy)> {
    // One from a folder above could lend production's credentials to a component under trial.
    let file = Some(example.folder.join(crate::config::FILE_NAME)).filter(|file| file.exists());
    let tables =
        file.map(Config::load).transpose()?.map(|config| config.providers).unwrap_or_default();
    let owns = |name: &str| example::owns(provider.schema(), name);
    let table = tables.into_iter().find(|table| owns(&table.source.type_name) || owns(&table.name));
    let (name, mut policy) = match table {
        Some(table) => (table.name, table.policy),
        None => {
            let mut policy = Policy::default();
            policy.anchor_paths(&example.folder);
            component.complete(&mut policy);
            (component.name().into(), policy)
        }
    };
    policy.root_module = example.folder.clone();
    Ok((name, policy))
}
