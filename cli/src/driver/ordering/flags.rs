//! Sets `create_before_destroy` on instances in state, and takes it off again.
//!
//! A file beside the journal lists them first, so that a later apply can do so after a crash.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tfbox_runtime::observer::{Action, ObjectId};

use super::plan::Plan;
use super::steps::Steps;
use crate::driver::state::{Instance, State};

const FLAG: &str = "create_before_destroy";
const FILE_NAME: &str = "reordered";
const FORMAT_VERSION: u32 = 1;

pub struct Flags<'a> {
    steps: &'a Steps,
    listed: List,
    /// Locked for as long as the flags are this run's.
    file: Option<(PathBuf, File)>,
}

#[derive(Serialize, Deserialize)]
struct List {
    format_version: u32,
    /// Each instance's type and `id`, by its address.
    instances: BTreeMap<String, (String, Option<String>)>,
}

impl<'a> Flags<'a> {
    /// Starts with those that a crashed run left.
    pub fn take_over(steps: &'a Steps) -> Self {
        let listed = List { format_version: FORMAT_VERSION, instances: BTreeMap::new() };
        let mut flags = Self { steps, listed, file: None };
        let is_left = steps.backend.journal().is_ok_and(|it| it.path().join(FILE_NAME).exists());
        if is_left && let Err(cause) = flags.open() {
            tracing::debug!("leaving the flags alone: {cause:#}");
        }
        flags
    }

    /// Flags the instances, unless someone else writes in between. Returns the state.
    pub async fn set(&mut self, addresses: &[String], approved: &Plan) -> Result<State> {
        self.open()?;
        let json = tokio::select! {
            json = self.steps.backend.pull() => json?,
            () = self.steps.stop.requested() => bail!("cancelled"),
        };
        let state = State::parse(&json)?;
        let removed = || {
            let instances =
                state.instances().map(|(resource, it)| (resource.address(it), resource, it));
            instances.filter(|(address, _, it)| approved.removes(address, &it.attributes))
        };
        let stuck: Vec<_> = removed().filter(|(address, ..)| addresses.contains(address)).collect();
        ensure!(!stuck.is_empty(), "someone else has changed the state");
        // What they depend on must wait as well, or the engine's graph has a cycle.
        let needed: BTreeSet<_> =
            stuck.iter().flat_map(|(.., it)| it.dependencies.clone()).collect();
        for (resource, instance) in state.instances().filter(|(it, _)| needed.contains(&it.block()))
        {
            let address = resource.address(instance);
            ensure!(
                approved.action_before_dependents(&address) != Some(Action::Replace),
                "{address} is being replaced too, and can't be deleted before {}. Apply the removal \
                 and the replacement one after the other, or give {} create_before_destroy",
                stuck[0].0,
                resource.block()
            );
        }
        let mut fresh = BTreeSet::new();
        for (address, resource, instance) in removed().filter(|(.., it)| !it.create_before_destroy)
        {
            if addresses.contains(&address) || needed.contains(&resource.block()) {
                let ObjectId { type_name, id } =
                    ObjectId::in_state(&resource.type_name, &instance.attributes);
                self.listed.instances.insert(address.clone(), (type_name, id));
                fresh.insert(address);
            }
        }
        ensure!(!fresh.is_empty(), "the engine deletes it first even so");
        self.save().context("can't record the flags")?;
        self.push(&json, true, |address, _, _| fresh.contains(address)).await?;
        Ok(state)
    }

    /// Takes the flags off whatever has not been deleted.
    pub async fn clear(self) -> Result<()> {
        let Some((path, _)) = &self.file else { return Ok(()) };
        let is_ours = |address: &str, type_name: &str, it: &Instance| {
            let ObjectId { type_name, id } = ObjectId::in_state(type_name, &it.attributes);
            it.create_before_destroy && self.listed.instances.get(address) == Some(&(type_name, id))
        };
        let undo = async { self.push(&self.steps.backend.pull().await?, false, is_ours).await };
        tokio::select! {
            undone = undo => undone?,
            () = self.steps.stop.insisted() => bail!("cancelled"),
        }
        Ok(fs::remove_file(path)?)
    }

    /// Writes the next serial, with the flag of each `chosen` instance as given, if there is one.
    async fn push(
        &self,
        json: &[u8],
        flag: bool,
        chosen: impl Fn(&str, &str, &Instance) -> bool,
    ) -> Result<()> {
        let (mut places, parsed) = (Vec::new(), State::parse(json)?);
        ensure!(parsed.has_been_written(), "the state is empty");
        for (at, resource) in parsed.resources.iter().enumerate() {
            let instances = resource.instances.iter().enumerate();
            let instances =
                instances.filter(|(_, it)| chosen(&resource.address(it), &resource.type_name, it));
            places.extend(instances.map(|(position, _)| (at, position)));
        }
        if places.is_empty() {
            return Ok(());
        }
        let mut state: Value = serde_json::from_slice(json)?;
        for (resource, instance) in places {
            state["resources"][resource]["instances"][instance][FLAG] = flag.into();
        }
        let serial = state["serial"].as_u64().and_then(|serial| serial.checked_add(1));
        state["serial"] = serial.context("the state has no serial")?.into();
        // Whoever holds the lock now is about to write, which would stop the repair anyway.
        let waits = !flag;
        self.steps.backend.push(&state, &self.steps.arguments.locking(waits)).await
    }

    fn open(&mut self) -> Result<()> {
        if self.file.is_some() {
            return Ok(());
        }
        let path = self.steps.backend.journal()?.folder()?.join(FILE_NAME);
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(&path)?;
        file.try_lock().ok().context("another run is repairing the order")?;
        // One that was cut short is from before any flag was set.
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
