use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use tfbox_engine::{Address, Invocation, Requirements};

use crate::host::natives;
use crate::init::{starter, table};
use crate::project;
use crate::project::component::Component;
use crate::project::config::Config;
use crate::project::edit::Edit;
use crate::ui::{hint, say};

/// Move a provider of this configuration into the sandbox.
///
/// This takes it out of `native` in tfbox.toml, and adds a table with guesses at its hosts and its
/// login. A provider that has no drop-in is ported from its repository by the next `tfbox init`.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tfbox sandbox vault\n  \
    tfbox sandbox acme/notes --component git+ssh://git@git.example.com/notes")]
pub struct Sandbox {
    /// The provider's name or source, such as vault or hashicorp/vault
    provider: String,
    /// What runs in its place, if not its drop-in or the repository that its name suggests
    #[arg(long)]
    component: Option<Component>,
}

impl Sandbox {
    pub async fn run(self, invocation: &Invocation) -> Result<i32> {
        let config = Config::find(invocation.folder())?;
        // The engine only decides whether `.tofu` files count, so none has to be chosen yet.
        let engine = project::engine::find(config.as_ref()).unwrap_or_default();
        let requirements = Requirements::installed(invocation, &engine)?;
        let source = self.source(&requirements)?;
        let config = match config {
            Some(config) => config,
            None => Config::load(
                starter::write(invocation, &engine)
                    .await?
                    .context("this folder has no configuration")?,
            )?,
        };
        if let Some(entry) = config.sandboxed(&source) {
            ensure!(
                self.component.is_none(),
                "{source} is sandboxed already. Change `component` in [providers.{}].",
                entry.name
            );
            say::note(format_args!("{source} is sandboxed already, by [providers.{}]", entry.name));
            return Ok(0);
        }
        let drop_in = starter::fitting_drop_in(&source, &requirements).await?;
        let is_guess = self.component.is_none() && drop_in.is_none();
        let guess = || format!("git+{}", source.conventional_repository()?).parse().ok();
        let mut component = self.component.or(drop_in.map(Component::Bundled)).or_else(guess).with_context(|| {
            format!("tfbox can't guess where the source of {source} is. Give it, as in --component git+https://HOST/REPOSITORY.")
        })?;
        if let Component::File(path) = &mut component {
            // In the policy, a path starts at the policy's folder.
            let whole = invocation.folder().join(&path).canonicalize();
            let whole = whole.with_context(|| format!("can't find {}", path.display()))?;
            *path = whole.strip_prefix(config.path.with_file_name("")).unwrap_or(&whole).into();
        }

        let is_free = config.providers.iter().all(|it| it.name != source.type_name);
        let name =
            if is_free { source.type_name.clone() } else { source.to_string().replace('/', "-") };
        let mut edit = Edit::open(&config.path)?;
        edit.remove_natives(|it| it.parse().is_ok_and(|it| source.meets(&it)))?;
        edit.after = starter::without_proposal(&edit.after, &source);
        edit.append(&table::write(
            (&name, &config.path.with_file_name(".")),
            (&source, &source.to_string()),
            &component,
            (&requirements, invocation),
        ));
        edit.check()?;
        say::result(edit.diff())?;
        if is_guess {
            say::note(
                "the repository is a guess from the provider's name. Check that it is the provider's own.",
            );
        }
        if config.is_named() {
            return super::allow::leave_to_its_owners(&config);
        }
        edit.save()?;
        say::note(format_args!(
            "changed {}. Now run `{}`.",
            config.path.display(),
            hint::tfbox("init")
        ));
        Ok(0)
    }

    fn source(&self, requirements: &Requirements) -> Result<Address> {
        let used = BTreeSet::from_iter(natives::in_use(requirements)?.iter().map(Address::short));
        let wanted = self.provider.trim().to_lowercase();
        let is_it = |it: &&Address| {
            it.type_name == wanted || wanted.parse().is_ok_and(|wanted| it.meets(&wanted))
        };
        let list =
            |all: Vec<&Address>| Vec::from_iter(all.iter().map(ToString::to_string)).join(", ");
        match Vec::from_iter(used.iter().filter(is_it))[..] {
            [only] => Ok(only.clone()),
            [] if requirements.is_partial => bail!(
                "found no provider {wanted:?}, but tfbox can't parse every file of this configuration.\n\
                 If `{}` reports an error in one, correct that first.",
                hint::tfbox("init")
            ),
            [] => bail!(
                "this configuration uses no provider {wanted:?}. It uses: {}\nA module's providers are known after `{}`.",
                if used.is_empty() { "none".into() } else { list(used.iter().collect()) },
                hint::tfbox("init")
            ),
            ref several => {
                bail!("several providers are named {wanted}. Give one of: {}", list(several.into()))
            }
        }
    }
}
