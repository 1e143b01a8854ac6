use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use futures_util::future::BoxFuture;
use tfbox_conformance::{
    Example, Harness, Hint, Loader, Options, Report, Reporter, Setting, Verdict, declared,
    exercise, owns, probe, schema,
};
use tfbox_runtime::policy::Policy;
use tfbox_runtime::{ErrorKind, Provider, Run, Runtime, text};

use super::grant_options::GrantOptions;
use crate::folders::FILE_NAME;
use crate::project::component::{self, Component};
use crate::project::config::Config;
use crate::project::hidden::protect_own_files;
use crate::stop::Stop;
use crate::ui::say;

/// Check a provider's imports, manifest, schema and validation, and with --example, how it behaves.
///
/// With --example it sends real writes: it creates, updates and deletes each of the example's
/// resources several times. Use a test account or a local server.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tfbox check ./notes.wasm\n  tfbox check ./notes.wasm --example example"
)]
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
    grants: GrantOptions,
}

impl Check {
    pub async fn run(mut self, folder: &Path) -> Result<i32> {
        let stop = Stop::listen(&Run::new())?;
        let example = self.example.as_ref().map(|path| {
            Example::read(&folder.join(path), &self.var, &self.update).context("--example")
        });
        let example = example.transpose()?;
        self.component.anchor(folder);
        let (runtime, mut report) = (component::runtime()?, Report::new(stop.run(), Terminal));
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
                return finish(&report, &stop);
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
            return finish(&report, &stop);
        };

        let (name, mut policy) = policy_for(&provider, &self.component, &example)?;
        self.grants.add_to(&mut policy, &std::path::absolute(folder.join("."))?)?;
        protect_own_files(&mut policy);
        let config = example.provider(provider.schema()).context("--example")?;
        let harness = Harness::new(
            UnderTest { component: self.component, runtime, name, policy },
            config,
            stop.run(),
        )?;
        say::warning(
            "this sends real writes: it makes and deletes the example's objects several times",
        );
        let options = Options { import_id: self.import_id, cancels: self.cancels };
        exercise(&harness, provider.schema(), example, &options, &mut report).await;
        finish(&report, &stop)
    }
}

struct UnderTest {
    component: Component,
    runtime: Runtime,
    name: String,
    policy: Policy,
}

impl Loader for UnderTest {
    fn load<'a>(&'a self, run: &'a Run) -> BoxFuture<'a, Result<Provider>> {
        Box::pin(self.component.load(&self.runtime, run, &self.name, self.policy.clone()))
    }
}

struct Terminal;

impl Reporter for Terminal {
    fn verdict(&self, check: &str, verdict: Verdict) {
        let (label, text) = match verdict {
            Verdict::Pass(text) => ("ok", text),
            Verdict::Warn(text) => ("warn", text),
            Verdict::Fail(text) => ("FAIL", text),
            Verdict::Skip(text) => ("skip", text),
            Verdict::Needs(Hint::MoreCancels) => {
                ("skip", "any from here on are beyond --cancels".into())
            }
            Verdict::Needs(Hint::Update) => {
                ("skip", "no --update changes its configuration".into())
            }
            Verdict::Needs(Hint::ImportId(why)) => {
                ("warn", format!("{why} (--import-id gives another id)"))
            }
        };
        let words = format!("{check}: {text}").split_whitespace().collect::<Vec<_>>().join(" ");
        // A failure to print must not stop the check before it has cleaned up.
        let _ = say::result(format_args!("{label:4}  {}", text::line(&words, 2000)));
    }
}

/// Prints the totals, and returns the exit code.
fn finish(report: &Report, stop: &Stop) -> Result<i32> {
    let Report { passed, warned, failed, .. } = *report;
    say::result(format_args!("\n{passed} passed, {warned} with a warning, {failed} failed"))?;
    Ok(if report.is_cancelled() { stop.exit_code() } else { (failed > 0).into() })
}

/// Returns the provider's name and policy from the example's `tfbox.toml`, whichever component that
/// file names.
fn policy_for(
    provider: &Provider,
    component: &Component,
    example: &Example,
) -> Result<(String, Policy)> {
    // A file in a parent folder could give production credentials to the component under test.
    let file = Some(example.folder.join(FILE_NAME)).filter(|file| file.exists());
    let tables =
        file.map(Config::load).transpose()?.map(|config| config.providers).unwrap_or_default();
    let owns = |name: &str| owns(provider.schema(), name);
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
