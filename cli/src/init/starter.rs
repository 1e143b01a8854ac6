//! The `tfbox.toml` that `tfbox init` writes where there is none.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tfbox_engine::{Address, Engine, Invocation, Requirements};
use tfbox_runtime::Run;

use super::table;
use crate::folders::FILE_NAME;
use crate::host::{constraints, natives};
use crate::project::component::{self, Bundled, Component};
use crate::project::config::Config;
use crate::ui::say;

const HEAD: &str = "\
# Which providers tfbox runs in its sandbox, and what each may reach.

# The only providers that may run natively, outside the sandbox, with all your variables and files.
";

const PROPOSALS: &str = "
# tfbox has no drop-in for the providers below, but it can port each from its source, with git and Go.
# Each repository is a guess from the provider's name. Check it, and then run `tfbox sandbox NAME`.
";

/// Writes the starter file and returns its path. Skips a folder with no configuration, where the
/// file would apply to every module below it.
pub async fn write(invocation: &Invocation, engine: &Engine) -> Result<Option<PathBuf>> {
    let requirements = Requirements::installed(invocation, engine);
    let requirements = requirements.unwrap_or_else(|_| Requirements::declared(invocation, engine));
    if !requirements.has_configuration {
        return Ok(None);
    }
    let text = text(&requirements, invocation).await?;
    let path = invocation.folder().canonicalize()?.join(FILE_NAME);
    let written =
        std::fs::File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| format!("can't write {}", path.display()))?;
    say::note(format_args!("wrote {}. Check the guesses in it, and commit it.", path.display()));
    Ok(Some(path))
}

/// Writes the starter again, since a module's providers are known only once it is installed.
pub async fn complete(
    path: &Path,
    requirements: &Requirements,
    invocation: &Invocation,
) -> Result<Config> {
    let written = std::fs::write(path, text(requirements, invocation).await?);
    written.with_context(|| format!("can't write {}", path.display()))?;
    Config::load(path.into())
}

async fn text(requirements: &Requirements, invocation: &Invocation) -> Result<String> {
    let (mut tables, mut natives) = (String::new(), BTreeSet::new());
    for source in BTreeSet::from_iter(natives::in_use(requirements)?.iter().map(Address::short)) {
        match fitting_drop_in(&source, requirements).await? {
            Some(it) => {
                let names = (&source, it.drop_in_for.unwrap_or_default());
                tables += &table::write(
                    (it.name, invocation.folder()),
                    names,
                    &Component::Bundled(it),
                    (requirements, invocation),
                );
            }
            None => drop(natives.insert(source)),
        }
    }
    let heading = if natives.is_empty() { "" } else { PROPOSALS };
    let proposals = String::from_iter(natives.iter().map(proposal));
    Ok(format!("{HEAD}{}\n{tables}{heading}{proposals}", natives::line(&natives)))
}

/// Returns the provider's drop-in, unless the configuration requires another version.
pub async fn fitting_drop_in(
    source: &Address,
    requirements: &Requirements,
) -> Result<Option<&'static Bundled>> {
    let Some(bundled) = natives::drop_in(&source.short()) else { return Ok(None) };
    let constraints = requirements.constraints_on(source).map(|it| it.text.as_str());
    if constraints.clone().next().is_none() {
        return Ok(Some(bundled));
    }
    let (component, runtime, run) =
        (Component::Bundled(bundled), component::runtime()?, Run::new());
    let provider = component.load(&runtime, &run, bundled.name, component::trial_policy()).await?;
    Ok(constraints::own_version(&provider)
        .is_some_and(|it| it.is_allowed_by(constraints))
        .then_some(bundled))
}

fn proposal(source: &Address) -> String {
    let name = &source.type_name;
    let url = source.conventional_repository();
    let url = url.unwrap_or_else(|| format!("https://HOST/OWNER/terraform-provider-{name}"));
    format!("\n# [providers.{name}]\n# source = \"{source}\"\n# component = \"git+{url}\"\n")
}

/// Returns a starter's text without its proposal for a provider that now has a table.
pub fn without_proposal(text: &str, source: &Address) -> String {
    let text = text.replacen(&proposal(source), "", 1);
    if text.contains("\n# [providers.") { text } else { text.replacen(PROPOSALS, "", 1) }
}
