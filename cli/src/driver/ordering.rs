//! Repairs an apply that tried to delete an object before the update that frees it.
//!
//! The engine deletes a removed instance first, unless state marks it `create_before_destroy`. So
//! tfbox sets that flag, plans again, and applies the plan if it holds nothing new.

pub mod arguments;
mod flags;
pub mod graph;
mod plan;
mod steps;
mod watch;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};

use super::recovery::Recovery;
use super::state::State;
use super::{Backend, Engine, Invocation, Loaded, Requirements};
use crate::config::Config;
use crate::folders::variable;
use crate::say;
use crate::stop::Stop;
use arguments::Arguments;
use flags::Flags;
use plan::Plan;
use steps::{Saved, Steps};
use watch::Watch;

const VARIABLE: &str = "TFBOX_REPAIR_ORDERING";

pub struct Ordering {
    steps: Arc<Steps>,
    first: Arc<Watch>,
    invocation: Invocation,
    edited: BTreeMap<PathBuf, Option<SystemTime>>,
    unsaved_before: Option<SystemTime>,
}

impl Ordering {
    pub fn new(
        config: &Config,
        invocation: &Invocation,
        engine: &Engine,
        backend: &Backend,
        providers: &[Loaded],
        requirements: &Requirements,
        stop: &Stop,
    ) -> Result<Self> {
        let arguments = Arguments::of(invocation);
        let obstacle = obstacle(config, &arguments)?;
        let steps = Arc::new(Steps {
            arguments,
            engine: engine.clone(),
            backend: backend.clone(),
            providers: providers.to_vec(),
            stop: stop.clone(),
        });
        Ok(Self {
            first: Watch::first(&steps, obstacle),
            steps,
            invocation: invocation.clone(),
            edited: requirements.edited.clone(),
            unsaved_before: Self::unsaved_state(invocation),
        })
    }

    /// The providers for the user's own command.
    pub fn providers(&self) -> Vec<Loaded> {
        self.steps.observed_by(self.first.clone())
    }

    /// Returns how the last apply ended.
    pub async fn finish(&self, mut ended: ExitStatus, recovery: &Recovery) -> ExitStatus {
        self.first.settle().await;
        let mut flags = Flags::take_over(&self.steps);
        // An engine that was killed may have left state behind what it did.
        if ended.code().is_some()
            && let Err(error) = self.repair(&mut ended, &mut flags, recovery).await
            && !self.steps.stop.run().is_cancelled()
        {
            say::error(format_args!("the order was not repaired: {error:#}"));
        }
        if let Err(error) = flags.clear().await {
            say::warning(format_args!(
                "state still marks an instance create_before_destroy, which the next apply undoes: {error:#}"
            ));
        }
        ended
    }

    /// A round may get as far as another delete that is out of order. Each flags a new instance, so
    /// they come to an end.
    async fn repair(
        &self,
        ended: &mut ExitStatus,
        flags: &mut Flags<'_>,
        recovery: &Recovery,
    ) -> Result<()> {
        let mut watch = self.first.clone();
        loop {
            let stuck = watch.to_repair();
            if stuck.is_empty() || self.steps.stop.run().is_cancelled() {
                return Ok(());
            }
            if watch.has_other_failures() {
                // A second try could repeat a create that is in doubt.
                bail!("other changes failed too. Mend those, and apply again");
            }
            ensure!(
                Self::unsaved_state(&self.invocation) == self.unsaved_before,
                "the engine could not save its state"
            );
            let approved = self.first.approved().await?;
            say::note(format_args!(
                "planning again, to delete {} after what used it has been updated",
                stuck.join(", ")
            ));
            let state = flags.set(&stuck, &approved).await?;
            recovery.keep_copy()?;
            let saved = self.plan_what_is_left(&approved, &state, &stuck).await?;
            watch = Watch::of_saved(&self.steps, saved.plan.clone());
            *ended = self.steps.apply(saved, watch.clone()).await?;
        }
    }

    async fn plan_what_is_left(
        &self,
        approved: &Plan,
        state: &State,
        stuck: &[String],
    ) -> Result<Saved> {
        let instances =
            || state.instances().map(|(resource, it)| (resource.address(it), resource, it));
        let blocks: Vec<_> =
            instances().filter(|(at, ..)| stuck.contains(at)).map(|it| it.1.block()).collect();
        let waiting =
            instances().filter(|(.., it)| it.dependencies.iter().any(|on| blocks.contains(on)));
        let waiting = waiting.map(|(address, ..)| address).collect();
        let replaced = approved.replaced_since(state);

        let mut saved = self.steps.plan_again(&replaced, &[]).await?;
        if let Some(targets) = saved.plan.clone().without_repeats(approved, &waiting) {
            saved = self.steps.plan_again(&replaced, &targets).await?;
        }
        let held = instances().map(|(address, ..)| address).collect();
        if let Some(excess) = saved.plan.beyond(approved, &held) {
            bail!("the new plan {excess}. Nothing more was applied. Apply again to see it");
        }
        ensure!(
            Requirements::installed(&self.invocation, &self.steps.engine)?.edited == self.edited,
            "the configuration has been edited. Nothing more was applied"
        );
        Ok(saved)
    }

    /// The engine writes this file when it can't save state.
    fn unsaved_state(invocation: &Invocation) -> Option<SystemTime> {
        invocation.folder().join("errored.tfstate").metadata().and_then(|it| it.modified()).ok()
    }
}

/// Why this run may make no repair, as advice.
fn obstacle(config: &Config, arguments: &Arguments) -> Result<Option<String>> {
    let asked = variable(VARIABLE).map(|text| match text.to_string_lossy().trim() {
        "1" | "true" => Some(true),
        "0" | "false" => Some(false),
        _ => None,
    });
    let asked = asked.map(|it| it.with_context(|| format!("{VARIABLE} must be true or false")));
    let opt_in = format!("set repair_ordering = true at the top of tfbox.toml, or {VARIABLE}=true");
    Ok(match asked.transpose()?.or(config.repair_ordering) {
        _ if arguments.names_a_state_file() => {
            Some("tfbox can't reorder that under -state or -state-out.".into())
        }
        Some(false) => Some(format!("To let tfbox reorder that, {opt_in}.")),
        None if arguments.saved_plan().is_some() || arguments.is_json() => Some(format!(
            "tfbox can reorder that with a second plan. With a saved plan or -json it does so only \
             if you {opt_in}."
        )),
        _ => None,
    })
}
