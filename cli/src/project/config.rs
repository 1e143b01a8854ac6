//! Parses and validates `tfbox.toml`.

mod find;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
use serde::de::{Error as _, IgnoredAny};
use tfbox_engine::{Address, variable};
use tfbox_oci::lock;
use tfbox_runtime::policy::{Policy, parse_duration};
use tfbox_runtime::text;
use tfbox_store::Location;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::component::Component;

pub struct Config {
    pub path: PathBuf,
    pub engine: Option<EngineName>,
    /// The only providers that may run outside the sandbox.
    pub native: Vec<Address>,
    pub run_timeout: Option<Duration>,
    pub audit_log: Option<PathBuf>,
    pub journal: Option<JournalPlace>,
    pub repair_ordering: Option<bool>,
    pub providers: Vec<Sandboxed>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum JournalPlace {
    Folder(PathBuf),
    Store(Location),
}

impl TryFrom<String> for JournalPlace {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = text.trim();
        match (text.split('/').next().unwrap_or_default().contains(':'), text.strip_prefix("~/")) {
            _ if text.is_empty() => Err("the journal's place is empty".into()),
            (true, _) => Location::parse(text).map(Self::Store),
            (_, Some(rest)) => {
                Ok(Self::Folder(std::env::home_dir().ok_or("there is no home folder")?.join(rest)))
            }
            _ => Ok(Self::Folder(text.into())),
        }
    }
}

/// A `[providers.NAME]` table.
#[derive(Clone)]
pub struct Sandboxed {
    pub name: String,
    pub source: Address,
    pub component: Component,
    /// The attributes that state may lose, as `TYPE.ATTRIBUTE`.
    pub drop_attributes: Vec<String>,
    pub policy: Policy,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EngineName {
    Terraform,
    Tofu,
}

/// The keys that belong at the top. At the end of a file, TOML would put them in the last table.
const TOP_LEVEL_KEYS: [&str; 6] =
    ["audit_log", "engine", "journal", "native", "repair_ordering", "run_timeout"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TopLevel {
    engine: Option<EngineName>,
    #[serde(default)]
    native: Vec<Address>,
    #[serde(default, deserialize_with = "duration")]
    run_timeout: Option<Duration>,
    audit_log: Option<PathBuf>,
    journal: Option<JournalPlace>,
    repair_ordering: Option<bool>,
    #[serde(default, rename = "providers")]
    _providers: std::collections::BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(expecting = "a table such as [providers.restapi]")]
struct Identity {
    source: Address,
    component: Component,
    cosign_key: Option<PathBuf>,
    #[serde(default)]
    drop_attributes: Vec<String>,
}

impl Config {
    /// Loads the file that applies to the root module in `folder`, if there is one.
    pub fn find(folder: &Path) -> Result<Option<Self>> {
        find::find(folder)?.map(Self::load).transpose()
    }

    pub fn load(path: PathBuf) -> Result<Self> {
        let text = text::read(&path).with_context(|| format!("can't read {}", path.display()))?;
        Self::from_text(&text, &path)
    }

    pub fn from_text(text: &str, path: &Path) -> Result<Self> {
        let config = Self::parse(text, path).map_err(|error| locate(&error, text, path))?;
        config.check().with_context(|| path.display().to_string())?;
        Ok(config)
    }

    fn parse(text: &str, path: &Path) -> Result<Self, toml::de::Error> {
        let mut document = DeTable::parse(text)?;
        let top = TopLevel::deserialize(toml::de::Deserializer::from(document.clone()))?;
        let tables = match document.get_mut().remove("providers").map(Spanned::into_inner) {
            Some(DeValue::Table(tables)) => tables,
            _ => DeTable::new(),
        };
        let folder = path.parent().unwrap_or(Path::new("."));
        let providers =
            tables.into_iter().map(|(name, table)| Sandboxed::parse(name.get_ref(), table, folder));
        let TopLevel {
            engine, native, run_timeout, audit_log, mut journal, repair_ordering, ..
        } = top;
        let audit_log = audit_log.map(|path| folder.join(path));
        if let Some(JournalPlace::Folder(root)) = &mut journal {
            *root = folder.join(&root);
        }
        Ok(Self {
            path: path.into(),
            engine,
            native,
            run_timeout,
            audit_log,
            journal,
            repair_ordering,
            providers: providers.collect::<Result<_, _>>()?,
        })
    }

    fn check(&self) -> Result<()> {
        for (position, Sandboxed { name, source, policy, .. }) in self.providers.iter().enumerate()
        {
            policy.check().with_context(|| format!("[providers.{name}]"))?;
            let mut private =
                self.providers.iter().flat_map(|other| other.policy.private_variables());
            if let Some(held) =
                private.find(|held| policy.allow_env.iter().any(|granted| granted == held))
            {
                bail!(
                    "[providers.{name}] has {held} in allow_env, and another provider's credential is read \
                     from it. If both may have it, say `share = true` in that credential."
                );
            }
            if policy.runs_commands() && !self.is_named() {
                bail!(
                    "[[providers.{name}.credentials]] names a command to run, which only a file \
                     that TFBOX_CONFIG names may do. If you trust this file, set TFBOX_CONFIG to it."
                );
            }
            if !policy.allow_programs.is_empty() && !self.is_named() {
                bail!(
                    "[providers.{name}] has allow_programs, which only a file that TFBOX_CONFIG names \
                     may have. If you trust this file, set TFBOX_CONFIG to it."
                );
            }
            if let Some(twin) =
                self.providers[..position].iter().find(|other| other.source.meets(source))
            {
                bail!(
                    "[providers.{}] and [providers.{name}] both stand in for {source}",
                    twin.name
                );
            }
            if self.native.iter().any(|native| native.meets(source)) {
                bail!("{source} is both in `native` and sandboxed by [providers.{name}]");
            }
        }
        Ok(())
    }

    /// Returns whether `TFBOX_CONFIG` names the file, which a checkout then can't have chosen.
    pub fn is_named(&self) -> bool {
        find::is_named(&self.path)
    }

    /// Returns the audit log that the user asked for, if any.
    pub fn chosen_audit_log(&self) -> Option<PathBuf> {
        variable("TFBOX_AUDIT_LOG").map(PathBuf::from).or_else(|| self.audit_log.clone())
    }

    pub fn sandboxed(&self, address: &Address) -> Option<&Sandboxed> {
        self.providers.iter().find(|provider| provider.source.meets(address))
    }
}

impl Sandboxed {
    /// Deserializes the table twice, since serde's `flatten` would lose spans and unknown keys. The
    /// policy is first, so that a misspelt key is reported as unknown rather than missing.
    fn parse(
        name: &str,
        table: Spanned<DeValue<'_>>,
        folder: &Path,
    ) -> Result<Self, toml::de::Error> {
        let mut policy = Policy::default();
        let mut rest = table.clone();
        if let DeValue::Table(keys) = rest.get_mut() {
            keys.remove("source");
            keys.remove("component");
            keys.remove("cosign_key");
            keys.remove("drop_attributes");
            policy = Policy::deserialize(ValueDeserializer::from(rest))?;
        }
        let Identity { source, mut component, cosign_key, drop_attributes } =
            Identity::deserialize(ValueDeserializer::from(table))?;
        match &mut component {
            // A policy's lock file is the one beside it, so there is none to look for.
            Component::Git(repository) => repository.lock = lock::path(folder),
            other => other.anchor(folder),
        }
        if let Component::Oci(remote) = &mut component {
            remote.lock = Some(lock::path(folder));
            remote.key = cosign_key.map(|key| folder.join(key));
        } else if cosign_key.is_some() {
            return Err(toml::de::Error::custom(format!(
                "[providers.{name}] has a cosign_key, which only an oci:// component can be checked against"
            )));
        }
        policy.anchor_paths(folder);
        component.complete(&mut policy);
        Ok(Self { name: name.into(), source, component, drop_attributes, policy })
    }
}

fn duration<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    parse_duration(&String::deserialize(input)?).map(Some).map_err(D::Error::custom)
}

fn locate(error: &toml::de::Error, text: &str, path: &Path) -> anyhow::Error {
    let message = error
        .message()
        .replace("unknown field", "unknown key")
        .replace("missing field", "missing key")
        .replace(
            "one of `allow_hosts`",
            "one of `source`, `component`, `cosign_key`, `drop_attributes`, `allow_hosts`",
        );
    let Some(before) = error.span().and_then(|span| text.get(..span.start)) else {
        return anyhow!("{}: {message}", path.display());
    };
    let number = before.matches('\n').count() + 1;
    let line = text.lines().nth(number - 1).unwrap_or_default();
    let unknown = message.strip_prefix("unknown key `").and_then(|rest| rest.split('`').next());
    let advice = match unknown.filter(|key| TOP_LEVEL_KEYS.contains(key)) {
        Some(key) => format!("\n`{key}` belongs at the top of the file, before the first table."),
        None if line.contains(|it: char| it.is_whitespace() && !it.is_ascii()) => {
            "\nThis line has a no-break space or the like. Outside quotes, type a plain space."
                .into()
        }
        None => String::new(),
    };
    let message = unknown.and_then(|key| with_nearest_key(key, &message)).unwrap_or(message);
    anyhow!("{}, line {number}: {}\n{number} | {line}{advice}", path.display(), message.trim_end())
}

/// Replaces a message's list of keys with the one that was most likely meant.
fn with_nearest_key(key: &str, message: &str) -> Option<String> {
    let known = message.split('`').skip(3).step_by(2);
    let (distance, nearest) = known.map(|it| (strsim::osa_distance(key, it), it)).min()?;
    (distance <= 2).then(|| format!("unknown key `{key}`. Did you mean `{nearest}`?"))
}

#[cfg(test)]
mod tests;
