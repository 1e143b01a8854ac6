//! The record of the last run of a root module and workspace: a heading, and then that run's lines
//! of the audit log. It is kept outside the checkout, so that nobody can commit a forged denial.

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tfbox_engine::{Backend, Invocation};
use tfbox_runtime::policy::Grant;

use super::Loaded;
use crate::folders;
use crate::project::protected;
use crate::ui::hint;

const FORMAT_VERSION: u32 = 1;
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Serialize, Deserialize)]
pub struct Heading {
    format_version: u32,
    /// The engine's command, such as `plan`.
    pub command: String,
    pub workspace: String,
    /// When the run began, in RFC 3339.
    pub started: String,
    pub providers: Vec<String>,
    /// What the engine was told to load, such as a `-var-file`.
    pub loaded: Vec<String>,
}

/// The fields of an audit log's line that tfbox's own commands use.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Event {
    pub event: String,
    pub provider: String,
    pub operation_id: Option<u64>,
    pub operation: String,
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    pub request: String,
    pub action: Option<String>,
    pub host: String,
    pub write: bool,
    pub result: String,
    pub access: String,
    pub path: String,
    pub asked: String,
    pub grants: Vec<Grant>,
    pub reason: String,
}

/// Replaces the record, and returns the file for this run's lines.
pub fn start(invocation: &Invocation, backend: &Backend, providers: &[Loaded]) -> io::Result<File> {
    let path = path(backend).ok_or(io::ErrorKind::NotFound)?;
    let folder = path.parent().unwrap_or(Path::new("."));
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    for record in fs::read_dir(folder)?.flatten() {
        let age =
            record.metadata().and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
        if age.is_some_and(|age| age > KEPT_FOR) {
            let _ = fs::remove_file(record.path());
        }
    }
    let heading = Heading {
        format_version: FORMAT_VERSION,
        command: invocation.command().into(),
        workspace: backend.workspace.clone(),
        started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        providers: providers.iter().map(|(entry, _)| entry.name.clone()).collect(),
        loaded: protected::loaded_by(invocation)
            .iter()
            .filter_map(|it| Some(std::path::absolute(it).ok()?.to_string_lossy().into()))
            .collect(),
    };
    // A run that is still going keeps its own file, which then has no name.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{}", serde_json::to_string(&heading)?)?;
    Ok(file.persist(path)?)
}

/// A line that a crash has cut short is skipped.
pub fn read(backend: &Backend) -> Result<(Heading, impl Iterator<Item = Event> + use<>)> {
    let path = path(backend).filter(|it| it.exists()).with_context(|| {
        format!(
            "tfbox has no record of a run of this root module in the workspace {}.\nRun `{}` first.",
            backend.workspace,
            hint::tfbox("plan")
        )
    })?;
    let unreadable = || format!("can't read the record of the last run, {}", path.display());
    let mut lines = BufReader::new(File::open(&path).with_context(unreadable)?).split(b'\n');
    let first = lines.next().transpose().with_context(unreadable)?.unwrap_or_default();
    let heading: Heading = serde_json::from_slice(&first).with_context(unreadable)?;
    ensure!(heading.format_version <= FORMAT_VERSION, "{}: a later tfbox wrote it", unreadable());
    Ok((heading, lines.map_while(Result::ok).filter_map(|line| serde_json::from_slice(&line).ok())))
}

fn path(backend: &Backend) -> Option<PathBuf> {
    let name = [backend.folder.as_os_str().as_bytes(), backend.workspace.as_bytes()].join(&0);
    Some(folders::state()?.join("runs").join(format!("{:.32x}.jsonl", Sha256::digest(name))))
}
