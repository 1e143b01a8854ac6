//! Copies the SDK's sources into a new project, since the SDK is not published to a registry.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};
use toml::{Table, Value};

static SOURCES: [(&str, Dir<'_>); 6] = [
    ("content/src", include_dir!("$CARGO_MANIFEST_DIR/../content/src")),
    ("guest-sdk/src", include_dir!("$CARGO_MANIFEST_DIR/../guest-sdk/src")),
    ("guest-sdk/examples", include_dir!("$CARGO_MANIFEST_DIR/../guest-sdk/examples")),
    ("guest-sdk/derive/src", include_dir!("$CARGO_MANIFEST_DIR/../guest-sdk/derive/src")),
    ("value/src", include_dir!("$CARGO_MANIFEST_DIR/../value/src")),
    ("wit", include_dir!("$CARGO_MANIFEST_DIR/../wit")),
];
const MANIFESTS: [(&str, &str); 4] = [
    ("content", include_str!("../../../../content/Cargo.toml")),
    ("guest-sdk", include_str!("../../../../guest-sdk/Cargo.toml")),
    ("guest-sdk/derive", include_str!("../../../../guest-sdk/derive/Cargo.toml")),
    ("value", include_str!("../../../../value/Cargo.toml")),
];
const WORKSPACE: &str = include_str!("../../../../Cargo.toml");
const LICENSE: &str = include_str!("../../../../LICENSE");
/// Pins the tested dependency versions. Cargo's first run removes the entries that aren't used.
const LOCK: &str = include_str!("../../../../Cargo.lock");

/// Returns each vendored file's path in the project, and its content.
pub fn files() -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let vendor = Path::new("vendor");
    let mut files =
        vec![("Cargo.lock".into(), LOCK.into()), (vendor.join("LICENSE"), LICENSE.into())];
    for (place, sources) in &SOURCES {
        let mut folders = vec![sources];
        while let Some(folder) = folders.pop() {
            folders.extend(folder.dirs());
            let place = vendor.join(place);
            files.extend(
                folder.files().map(|file| (place.join(file.path()), file.contents().into())),
            );
        }
    }
    let root: Table = WORKSPACE.parse()?;
    for (place, manifest) in MANIFESTS {
        let manifest = self_contained(manifest.parse()?, &root["workspace"], place)?;
        files.push((vendor.join(place).join("Cargo.toml"), manifest.to_string().into()));
    }
    Ok(files)
}

/// Inlines the settings that the crate in `place` inherits from the workspace.
fn self_contained(mut manifest: Table, workspace: &Value, place: &str) -> Result<Table> {
    manifest.remove("dev-dependencies");
    let to_root = "../".repeat(place.split('/').count());
    for section in ["package", "dependencies"] {
        let entries = manifest.get_mut(section).and_then(Value::as_table_mut).into_iter().flatten();
        for (key, value) in entries.filter(|(_, value)| value.get("workspace").is_some()) {
            let inherited = workspace.get(section).and_then(|section| section.get(key));
            *value = inherited.with_context(|| format!("the workspace lacks {key}"))?.clone();
            if let Some(Value::String(path)) = value.get_mut("path") {
                path.insert_str(0, &to_root);
            }
        }
    }
    Ok(manifest)
}
