//! Runs the Go program in `port/slicer`, which cuts a provider down to the services that some types need.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use include_dir::{Dir, include_dir};
use serde::Deserialize;
use serde_json::json;

use super::go::Go;
use super::overlay::Overlay;
use super::{Event, Reporter, tool};

pub static SOURCE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/slicer");

/// Services with more source than this make a port of several hundred megabytes.
const LARGE_SOURCE_BYTES: usize = 8_000_000;

pub type Types = BTreeSet<String>;

/// How much of a provider to port.
pub enum Scope {
    Whole,
    /// Only the services that these types need.
    Types(Types),
    /// The same if the provider is too large, and otherwise all of it.
    Fitting(Types),
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Cut {
    services: usize,
    kept: Option<Vec<String>>,
    unknown: Option<Vec<String>>,
    files: Option<BTreeMap<PathBuf, String>>,
}

impl Scope {
    /// Lays the slice over the checkout. Returns its types, or `None` if the provider stays whole.
    pub(super) async fn apply(
        &self,
        go: &Go<'_>,
        overlay: &mut Overlay<'_>,
        scratch: &Path,
        reporter: &dyn Reporter,
    ) -> Result<Option<Types>> {
        let (types, least_bytes) = match self {
            Self::Whole => return Ok(None),
            Self::Types(types) => (types, 0),
            Self::Fitting(types) => (types, LARGE_SOURCE_BYTES),
        };
        let slicer = tool::build(go, "slicer", &SOURCE, scratch).await?;
        let cut = run(go, &slicer, types, least_bytes).await?;
        if cut.services == 0 {
            if matches!(self, Self::Types(_)) {
                reporter.event(Event::NoServices);
            }
            return Ok(None);
        }
        if let Some(unknown) = &cut.unknown {
            // A configuration's mistake is the engine's to report, and state may hold a removed type.
            let is_tolerated = matches!(self, Self::Fitting(_));
            ensure!(is_tolerated, "the provider's source names no type {}", unknown.join(" or "));
            reporter.event(Event::UnknownTypes(unknown));
        }
        reporter.event(Event::Sliced { kept: &cut.kept.unwrap_or_default(), of: cut.services });
        for (file, text) in cut.files.into_iter().flatten() {
            overlay.write(file, &text)?;
        }
        Ok(Some(types.clone()))
    }
}

async fn run(go: &Go<'_>, slicer: &Path, types: &Types, least_bytes: usize) -> Result<Cut> {
    let module: serde_json::Value =
        serde_json::from_str(&go.output(&["mod", "edit", "-json"]).await?)?;
    let request = json!({
        "Root": go.settings.module_file.parent().map(Path::to_string_lossy),
        "Main": go.folder.to_string_lossy(),
        "Module": module["Module"]["Path"],
        "Tags": Vec::from_iter(go.tags.split([',', ' '])),
        "Types": types,
        "LeastBytes": least_bytes,
    });
    let file = slicer.with_extension("json");
    std::fs::write(&file, request.to_string())?;
    let mut command = tokio::process::Command::new(slicer);
    command.arg(file);
    Ok(serde_json::from_str(&go.output_of(command, "finding the provider's services").await?)?)
}
