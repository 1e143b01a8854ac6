//! Binds a saved plan to the components that made it, so that no other component applies it.
//!
//! The record is stored in the plan file. A provider's private data can't hold it, because the
//! engine plans each create and update again during an apply, and passes on the new private data.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use tfbox_engine::{Address, Arguments, Invocation, plan_file};
use tfbox_runtime::text;

use super::Loaded;
use crate::folders::FILE_NAME;

const FORMAT_VERSION: u64 = 1;
const REMEDY: &str = "Nothing was changed. Make the plan again";

/// The providers that made a plan, by source address.
#[derive(Serialize, Deserialize)]
struct Binding {
    format_version: u64,
    sandboxed: BTreeMap<String, Maker>,
    native: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Maker {
    sha256: String,
    /// Used only in messages, since the same component may have another path on another machine.
    component: String,
}

/// The file that a `plan` has been asked to save.
pub struct Output {
    path: PathBuf,
    natives: BTreeSet<Address>,
    /// The file's last seen modification time and size. A run that fails early leaves an older plan
    /// in place, which must not be bound.
    seen: Option<(SystemTime, u64)>,
}

impl Output {
    /// Call this before the engine plans.
    pub fn of(invocation: &Invocation, natives: BTreeSet<Address>) -> Option<Self> {
        let name = invocation.option("out").last().filter(|_| invocation.command() == "plan")?;
        let path = invocation.folder().join(name);
        Some(Self { seen: last_change(&path), path, natives })
    }

    /// Binds the plan if the engine has finished writing it, and returns whether it was bound.
    pub fn bind(&mut self, providers: &[Loaded]) -> Result<bool> {
        let now = last_change(&self.path);
        if std::mem::replace(&mut self.seen, now) == now || now.is_none() {
            return Ok(false);
        }
        let used = providers.iter().filter(|(_, provider)| provider.is_used());
        let sandboxed = used.map(|(entry, provider)| {
            let (sha256, component) = (provider.digest().into(), entry.component.to_string());
            (entry.source.to_string(), Maker { sha256, component })
        });
        let binding = Binding {
            format_version: FORMAT_VERSION,
            sandboxed: sandboxed.collect(),
            native: self.natives.iter().map(Address::to_string).collect(),
        };
        plan_file::add_record(&self.path, &serde_json::to_string(&binding)?).with_context(|| {
            format!("can't record in {} which components made it", self.path.display())
        })
    }
}

fn last_change(file: &Path) -> Option<(SystemTime, u64)> {
    let metadata = file.metadata().ok().filter(fs::Metadata::is_file)?;
    Some((metadata.modified().ok()?, metadata.len()))
}

/// Returns the sandboxed providers that made the plan that the run applies or shows. A saved plan has
/// its own copy of the configuration.
pub fn makers(invocation: &Invocation) -> Vec<Address> {
    let read = |name: &str| {
        let path = Some(invocation.folder().join(name)).filter(|it| it.is_file())?;
        serde_json::from_value::<Binding>(plan_file::record(&fs::read(path).ok()?)?).ok()
    };
    let arguments = Arguments::of(invocation);
    let binding = arguments
        .saved_plan()
        .filter(|_| ["apply", "show"].contains(&invocation.command()))
        .and_then(read);
    let sources = binding.into_iter().flat_map(|it| it.sandboxed.into_keys().chain(it.native));
    sources.filter_map(|it| it.parse().ok()).collect()
}

/// Returns whether the run applies a plan that these components made. Its configuration and state
/// were checked then, and the engine refuses it if the state has changed since.
pub fn check(invocation: &Invocation, providers: &[Loaded]) -> Result<bool> {
    let arguments = Arguments::of(invocation);
    let Some(name) = arguments.saved_plan().filter(|_| invocation.command() == "apply") else {
        return Ok(false);
    };
    let path = invocation.folder().join(name);
    let unread = || format!("can't read the saved plan {name}");
    let kind = match path.metadata() {
        // Let the engine report a missing file, unless the name was mangled for not being UTF-8.
        Err(error) if error.kind() == ErrorKind::NotFound && !name.contains('\u{fffd}') => {
            return Ok(false);
        }
        metadata => metadata.with_context(unread)?,
    };
    ensure!(kind.is_file(), "{}: it is not a file", unread());
    let Some(record) = plan_file::record(&fs::read(&path).with_context(unread)?) else {
        ensure!(
            providers.is_empty(),
            "the saved plan {name} doesn't say which components made it, so it most likely comes \
             from a native provider or an earlier tfbox.\n{REMEDY} with tfbox, or with its mirror."
        );
        return Ok(false);
    };
    ensure!(
        record["format_version"].as_u64().is_none_or(|it| it <= FORMAT_VERSION),
        "a later tfbox made the saved plan {name}.\n{REMEDY}, or apply it with that tfbox."
    );
    let binding: Binding = serde_json::from_value(record).with_context(unread)?;
    match binding.difference(providers) {
        Some(cause) => bail!(
            "the saved plan {name} was made {cause}\n{REMEDY}, or apply it with what made it."
        ),
        None => Ok(true),
    }
}

impl Binding {
    fn difference(&self, providers: &[Loaded]) -> Option<String> {
        let now = |source: &str| {
            let source: Address = source.parse().ok()?;
            providers.iter().find(|(entry, _)| entry.source.meets(&source))
        };
        if let Some((entry, _)) = self.native.iter().find_map(|source| now(source)) {
            let (source, component) = (&entry.source, &entry.component);
            return Some(format!("by the native {source}, and {component} would apply it."));
        }
        self.sandboxed.iter().find_map(|(source, Maker { sha256, component })| {
            let then = text::line(&format!("{component} (sha256:{sha256})"), 600);
            let name = text::line(source, 200);
            match now(source) {
                Some((_, provider)) if provider.digest() == sha256 => None,
                Some((entry, provider)) => Some(format!(
                    "with another component for {name}:\n  made by  {then}\n  now      {} (sha256:{})",
                    entry.component,
                    provider.digest()
                )),
                None => Some(format!("by {then}, and {FILE_NAME} no longer sandboxes {name}.")),
            }
        })
    }
}
