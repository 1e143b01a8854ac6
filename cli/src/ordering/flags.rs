//! Applies and undoes a repair's state edits.
//!
//! The instances are first listed in a file in the journal's folder, so that a later apply can undo
//! the edits after a crash.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tfbox_engine::State;
use tfbox_runtime::observer::ObjectId;
use tfbox_runtime::{Run, text};

use super::edits::{self, Edit, Edits};
use super::plan::Plan;
use super::steps::Steps;
use super::store::Store;
use crate::ui::say;

const FILE_NAME: &str = "reordered";
const FORMAT_VERSION: u32 = 1;
const HASH_MARK: &str = "***sha256:";

pub struct Flags<'a> {
    steps: &'a Steps,
    store: Store<'a>,
    listed: List,
    /// The old objects that this run found overwritten.
    pub spared: HashSet<ObjectId>,
    /// The list's file, which stays locked while this run owns the flags.
    file: Option<(PathBuf, File)>,
}

#[derive(Serialize, Deserialize)]
struct List {
    format_version: u32,
    /// Each instance's type and `id`, by address. An address or id that may be secret is hashed.
    instances: BTreeMap<String, (String, Option<String>)>,
}

pub struct Undone {
    pub state: State,
    /// The addresses of the objects that this run deposed and has now restored.
    pub restored: Vec<String>,
}

impl<'a> Flags<'a> {
    /// Loads any flags that a crashed run left.
    pub fn take_over(steps: &'a Steps, store: Store<'a>) -> Self {
        let listed = List { format_version: FORMAT_VERSION, instances: BTreeMap::new() };
        let mut flags = Self { steps, store, listed, spared: HashSet::new(), file: None };
        let is_left = steps.journal.path().join(FILE_NAME).exists();
        if is_left && let Err(cause) = flags.open() {
            tracing::debug!("leaving the flags alone: {cause:#}");
        }
        flags
    }

    pub fn are_listed(&self) -> bool {
        self.file.is_some()
    }

    /// Edits state so that the `stuck` deletes come last, and returns the new state. Fails if
    /// someone else writes state in between.
    pub async fn set(&mut self, stuck: &[String], approved: &Plan) -> Result<State> {
        self.open()?;
        let json = tokio::select! {
            json = self.store.pull() => json?,
            _ = self.steps.stop.requested() => bail!("cancelled"),
        };
        let state = State::parse(&json)?;
        let edits = edits::to_reorder(&state, stuck, approved, &self.steps.engine.sandboxed)?;
        let run = self.steps.stop.run();
        for (resource, instance) in state.instances() {
            let address = resource.address(instance);
            if edits.iter().any(|(at, _)| *at == address) {
                let ObjectId { type_name, id } = resource.object(instance);
                let id = id.map(|id| storable(id, run));
                self.listed.instances.insert(storable(address, run), (type_name, id));
            }
        }
        self.save().context("can't record the flags")?;
        // Don't wait for the lock: its holder's write would stop the repair anyway.
        self.push(&json, &edits, false).await
    }

    /// Undoes the edits of each instance that has been neither deleted nor replaced.
    pub async fn undo(mut self) -> Result<Undone> {
        self.open()?;
        let undo = async {
            let json = self.store.pull().await?;
            let state = State::parse(&json)?;
            let listed = |address: &str| {
                let all = &self.listed.instances;
                let (type_name, id) =
                    all.get(address).or_else(|| all.get(&hashed(address)))?.clone();
                let hash = id.as_ref().filter(|id| id.starts_with(HASH_MARK));
                let mut ids = state.instances().filter_map(|(resource, it)| resource.object(it).id);
                let whole = hash.and_then(|hash| ids.find(|id| hashed(id) == *hash));
                Some(ObjectId { type_name, id: whole.or(id) })
            };
            let edits = edits::to_undo(&state, listed, &self.spared);
            let restored = state.instances().filter(|(resource, it)| {
                edits.contains(&(resource.address(it), Edit::Restore))
                    && listed(&resource.home(it)).is_some()
            });
            let restored = restored.map(|(resource, it)| resource.home(it)).collect();
            let forgotten = state.instances().filter(|(resource, it)| {
                edits::is_ours(it)
                    && edits.contains(&(resource.address(it), Edit::Forget))
                    && !self.spared.contains(&resource.object(it))
            });
            for (resource, old) in forgotten {
                say::warning(format_args!(
                    "the new {} has the id of the old one, so state keeps the new one alone. If they \
                     are two objects, delete the old one yourself.",
                    text::line(&resource.home(old), 200)
                ));
            }
            let state =
                if edits.is_empty() { state } else { self.push(&json, &edits, true).await? };
            anyhow::Ok(Undone { state, restored })
        };
        let undone = tokio::select! {
            undone = undo => undone?,
            _ = self.steps.stop.insisted() => bail!("cancelled"),
        };
        self.file.iter().try_for_each(|(path, _)| fs::remove_file(path))?;
        Ok(undone)
    }

    async fn push(&self, json: &[u8], edits: &Edits, waits: bool) -> Result<State> {
        let edited = edits::make(json, edits)?;
        self.store.push(json, &edited, waits).await?;
        State::parse(edited.to_string().as_bytes())
    }

    fn open(&mut self) -> Result<()> {
        if self.file.is_some() {
            return Ok(());
        }
        let path = self.steps.journal.folder()?.join(FILE_NAME);
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(&path)?;
        file.try_lock().ok().context("another run is repairing the order")?;
        // Ignore a truncated list, since its run crashed before it set any flag.
        if let Ok(left) = serde_json::from_reader::<_, List>(&file) {
            ensure!(left.format_version == FORMAT_VERSION, "{} is a later tfbox's", path.display());
            self.listed = left;
        }
        self.file = Some((path, file));
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        let Some((_, file)) = &mut self.file else { return Ok(()) };
        let json = serde_json::to_vec(&self.listed)?;
        file.rewind()?;
        file.write_all(&json)?;
        file.set_len(json.len() as u64)?;
        Ok(file.sync_data()?)
    }
}

fn storable(text: String, run: &Run) -> String {
    if run.storable_id(&text) == text { text } else { hashed(&text) }
}

fn hashed(id: &str) -> String {
    format!("{HASH_MARK}{:x}", Sha256::digest(id))
}
