//! The `tfbox.toml` that `tfbox init` writes where there is none.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use tfbox_engine::modules::{self, Mention};
use tfbox_engine::{Address, Engine, Invocation, Requirements};
use url::Url;

use crate::folders::FILE_NAME;
use crate::host::natives;
use crate::project::component::{BUNDLED, Bundled};
use crate::project::config::Config;
use crate::ui::say;

const HEAD: &str = "\
# Which providers tfbox runs in its sandbox, and what each may reach.

# The only providers that may run natively, outside the sandbox, with all your variables and files.
";

const NO_NATIVES: &str = "native = []";

const PROPOSALS: &str = "
# tfbox has no drop-in for the providers below, but `tfbox init` can port each from its source, with
# git and Go. Each repository is a guess from the provider's name, so check it first. To sandbox a
# provider, uncomment its table, take it out of `native`, and run `tfbox init` again.
";

const DIRS: &str = "\
# The only folders and files that it can reach. A denial prints the line that would allow it.
# allow_dirs = [\"templates\", { path = \"out\", write = true }]
";

/// Writes the starter file and returns its path. Skips a folder with no configuration, where the
/// file would apply to every module below it.
pub fn write(invocation: &Invocation, engine: &Engine) -> Result<Option<PathBuf>> {
    let requirements = Requirements::declared(invocation, engine);
    if !requirements.has_configuration {
        return Ok(None);
    }
    let tables: Vec<_> =
        BUNDLED.iter().filter_map(|bundled| table(bundled, &requirements)).collect();
    let body = tables.concat();
    let path = invocation.folder().canonicalize()?.join(FILE_NAME);
    let written = std::fs::File::create_new(&path)
        .and_then(|mut file| write!(file, "{HEAD}{NO_NATIVES}\n{body}"));
    written.with_context(|| format!("can't write {}", path.display()))?;
    complete(&Config::load(path.clone())?, &requirements)?;
    let advice =
        if tables.is_empty() { "It sandboxes nothing yet" } else { "Check what it grants" };
    say::note(format_args!("wrote {}. {advice}.", path.display()));
    Ok(Some(path))
}

/// Adds the native providers known so far to the starter's `native` list, and proposes a table for
/// each. A module's providers are known only after `init` has installed the module.
pub fn complete(starter: &Config, requirements: &Requirements) -> Result<Config> {
    let natives = BTreeSet::from_iter(
        natives::unsandboxed(starter, requirements)?.iter().map(Address::short),
    );
    let path = &starter.path;
    let proposals = String::from_iter(natives.iter().filter_map(proposal));
    let rewrite = |text: String| {
        let tables = text.split(PROPOSALS).next().unwrap_or_default();
        let heading = if proposals.is_empty() { "" } else { PROPOSALS };
        tables.replacen(&natives::line(&starter.native), &natives::line(&natives), 1)
            + heading
            + &proposals
    };
    let written =
        std::fs::read_to_string(path).and_then(|text| std::fs::write(path, rewrite(text)));
    written.with_context(|| format!("can't write {}", path.display()))?;
    Config::load(path.clone())
}

fn proposal(source: &Address) -> Option<String> {
    if natives::drop_in(source).is_some() {
        return None;
    }
    let name = &source.type_name;
    let url = source.conventional_repository();
    let url = url.unwrap_or_else(|| format!("https://HOST/OWNER/terraform-provider-{name}"));
    Some(format!(
        "\n# [providers.{name}]\n# source = \"{source}\"\n# component = \"git+{url}\"\n# allow_hosts = []\n"
    ))
}

fn table(bundled: &Bundled, requirements: &Requirements) -> Option<String> {
    let native = bundled.drop_in_for?;
    let address: Address = native.parse().ok()?;
    let uses: Vec<_> = requirements.of(&address).collect();
    if uses.is_empty() {
        return None;
    }
    let hosts = bundled.url_attribute.map(|attribute| hosts(&uses, attribute)).unwrap_or_default();
    let dirs = if bundled.uses_files { DIRS } else { "" };
    Some(format!(
        "
[providers.{name}]
source = \"{native}\"
component = \"builtin:{name}\"
{hosts}{dirs}# The only environment variables that it sees.
# allow_env = []
# How long one operation may take.
# timeouts.default = \"20m\"
",
        name = bundled.name,
    ))
}

fn hosts(uses: &[&Mention], attribute: &str) -> String {
    let hosts: BTreeSet<_> =
        uses.iter().filter_map(|it| origin(modules::string(&it.block, attribute)?)).collect();
    let example = if hosts.is_empty() { "  # such as [\"https://api.example.com\"]" } else { "" };
    format!(
        "# The only hosts that it can reach. A denied request prints the line that would allow it.\n\
         allow_hosts = {:?}{example}\n",
        Vec::from_iter(hosts),
    )
}

/// Returns the origin of a URL, if that part is a literal in the configuration.
fn origin(url: &str) -> Option<String> {
    let origin = Url::parse(url).ok()?.origin().ascii_serialization();
    origin
        .parse::<tfbox_runtime::policy::HostGrant>()
        .is_ok()
        .then_some(origin)
        .filter(|origin| !origin.contains('*'))
}
