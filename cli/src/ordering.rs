//! Repairs an apply that tried to delete an object before the update that stops using it.
//!
//! The engine deletes an instance first, unless state marks it `create_before_destroy`. So tfbox
//! edits state, plans again without a refresh, and applies that plan if it contains only the
//! remaining changes of the approved plan.

mod edits;
mod error_log;
mod flags;
pub mod graph;
mod guard;
mod inputs;
mod plan;
mod steps;
mod store;
mod watch;

use std::collections::BTreeSet;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use tfbox_engine::{Arguments, Invocation, Requirements, State, variable};
use tfbox_runtime::observer::Action;
use tfbox_runtime::text;

use crate::host::{Checked, Host, Recovery};
use crate::project::config::Config;
use crate::stop::Stop;
use crate::ui::say;
use flags::Flags;
use guard::Guard;
use inputs::Inputs;
use plan::Plan;
use steps::{Ended, Saved, Steps};
use store::Store;
use watch::Watch;

const VARIABLE: &str = "TFBOX_REPAIR_ORDERING";

pub struct Ordering {
    steps: Arc<Steps>,
    /// Advice for the user, if this run is not allowed to repair.
    obstacle: Option<String>,
    invocation: Invocation,
    inputs: Arc<Inputs>,
    /// Guards the objects that an earlier repair left deposed.
    guard: Guard,
    has_tainted: bool,
    unsaved_before: Option<SystemTime>,
}

impl Ordering {
    pub fn new(
        config: &Config,
        invocation: &Invocation,
        host: &Host,
        Checked { backend, requirements, journals, state }: &Checked,
        stop: &Stop,
    ) -> Result<Self> {
        let arguments = Arguments::of(invocation);
        Ok(Self {
            obstacle: obstacle(config, &arguments)?,
            inputs: Arc::new(Inputs::new(invocation, requirements)),
            steps: Arc::new(Steps {
                arguments,
                engine: host.engine.clone(),
                backend: backend.clone(),
                journal: journals.local(),
                providers: host.providers.clone(),
                stop: stop.clone(),
            }),
            invocation: invocation.clone(),
            guard: state.as_ref().map(Guard::of).unwrap_or_default(),
            has_tainted: state.iter().flat_map(State::instances).any(|(_, it)| it.is_tainted()),
            unsaved_before: Self::unsaved_state(invocation),
        })
    }

    /// Runs the user's command, and any repair. Returns how the last apply ended.
    pub async fn apply(&self, recovery: &Recovery) -> Result<ExitStatus> {
        let guard = self.undo_earlier_repair().await.unwrap_or_else(|| self.guard.clone());
        let obstacle = self.obstacle.clone();
        let first = Watch::first(&self.steps, obstacle, &self.inputs, self.has_tainted, guard);
        let may_repair = self.obstacle.is_none();
        let mut ended =
            self.steps.apply_as_typed(&self.invocation, first.clone(), may_repair).await?;
        first.settle().await;

        let mut flags = Flags::take_over(&self.steps, Store::written_by(&self.steps));
        flags.spared = first.spared();
        // If the engine was killed, state may be missing changes that it made.
        if ended.status.code().is_some()
            && let Err(error) = self.repair(&first, &mut ended, &mut flags, recovery).await
            && !self.is_cancelled()
        {
            say::error(format_args!("the order was not repaired: {error:#}"));
        }
        // Raising the serial would keep the user from pushing the state in `errored.tfstate`.
        if self.has_saved_state() && (flags.are_listed() || !self.guard.is_empty()) {
            let has_failed = !ended.status.success() && !self.is_cancelled();
            match flags.undo().await {
                Ok(undone) if has_failed => tell_of_restored(&undone.restored, &first).await,
                Ok(_) => {}
                Err(error) => say::warning(format_args!(
                    "state still has the repair's edits, which the next apply undoes: {error:#}"
                )),
            }
        }
        Ok(ended.status)
    }

    /// Undoes the edits of a crashed repair, and returns the guard for the new state. The engine
    /// would replace an object that was left deposed, even if that is no longer configured.
    async fn undo_earlier_repair(&self) -> Option<Guard> {
        let flags = Flags::take_over(&self.steps, Store::read_by(&self.steps));
        // Any write would make a saved plan stale.
        let is_saved = self.steps.arguments.saved_plan().is_some();
        if is_saved || (!flags.are_listed() && self.guard.is_empty()) {
            return None;
        }
        let failed = |error: &_| {
            say::warning(format_args!("can't undo an earlier repair's edits of state: {error:#}"));
        };
        flags.undo().await.inspect_err(failed).ok().map(|undone| Guard::of(&undone.state))
    }

    /// Repairs in rounds, since one round may reach another out-of-order delete. Each round flags a
    /// new instance, so the loop terminates.
    async fn repair(
        &self,
        first: &Arc<Watch>,
        ended: &mut Ended,
        flags: &mut Flags<'_>,
        recovery: &Recovery,
    ) -> Result<()> {
        let (mut watch, mut first_state) = (first.clone(), None);
        loop {
            let stuck = watch.to_repair();
            if stuck.is_empty() || self.is_cancelled() {
                return Ok(());
            }
            // Retrying other failures could repeat a create that reached its server.
            ensure!(
                !watch.has_other_failures() && !ended.errors.has_others,
                "other changes failed too. Mend those, and apply again"
            );
            ensure!(ended.errors.has_refusal, "the engine did not log which changes failed");
            ensure!(self.has_saved_state(), "the engine could not save its state");
            let approved = first.approved().await?;
            say::note(format_args!(
                "planning again, to delete {} after what used it has been updated",
                stuck.join(", ")
            ));
            let state = Arc::new(flags.set(&stuck, &approved).await?);
            recovery.keep_copy()?;
            let saved = self.plan_what_is_left(first, &approved, &state, &stuck).await?;
            let first_state = first_state.get_or_insert_with(|| state.clone());
            self.check_inputs(&approved, &saved.plan, first_state)?;
            watch = first.of_saved(saved.plan.clone(), &state);
            *ended = self.steps.apply_saved(saved, watch.clone()).await?;
            flags.spared.extend(watch.spared());
        }
    }

    async fn plan_what_is_left(
        &self,
        first: &Watch,
        approved: &Plan,
        state: &State,
        stuck: &[String],
    ) -> Result<Saved> {
        let replace = approved.replacements_still_asked_for(state);
        let (waiting, seen) = (waiting_for(stuck, state), first.observed());
        let mut saved = self.steps.plan_again(&replace, &[], seen).await?;
        let is_saved = self.steps.arguments.saved_plan().is_some();
        if let Some(targets) = saved.plan.clone().without_extras(approved, &waiting, is_saved) {
            saved = self.steps.plan_again(&replace, &targets, seen).await?;
        }
        if let Some(excess) = saved.plan.beyond(approved) {
            bail!("the new plan {excess}. Nothing more was applied. Apply again to see it");
        }
        Ok(saved)
    }

    /// Checks that the copy of the plan had the same inputs as the plan that the user approved.
    fn check_inputs(&self, approved: &Plan, later: &Plan, state: &State) -> Result<()> {
        let now = Requirements::installed(&self.invocation, &self.steps.engine)?;
        ensure!(
            !self.inputs.has_been_edited(&now),
            "the configuration has been edited. Nothing more was applied"
        );
        if let Some(copied) = approved.copied_at.filter(|_| later.has_unobserved_changes())
            && let Some(input) = approved
                .data_that_changed(state, later)
                .or_else(|| self.inputs.file_changed_before(copied))
        {
            bail!(
                "{input} changed while the plan was being made, so tfbox can't tell what was \
                 approved. Nothing more was applied. Apply again"
            );
        }
        Ok(())
    }

    fn is_cancelled(&self) -> bool {
        self.steps.stop.run().is_cancelled()
    }

    fn has_saved_state(&self) -> bool {
        Self::unsaved_state(&self.invocation) == self.unsaved_before
    }

    /// Returns when the engine last wrote `errored.tfstate`, which it does if it can't save state.
    fn unsaved_state(invocation: &Invocation) -> Option<SystemTime> {
        invocation.folder().join("errored.tfstate").metadata().and_then(|it| it.modified()).ok()
    }
}

async fn tell_of_restored(addresses: &[String], first: &Watch) {
    let Ok(approved) = first.approved().await else { return };
    for address in addresses {
        if approved.action_before_dependents(address) == Some(Action::Replace) {
            say::note(format_args!(
                "{} was not replaced, and is in state as before. While the old object is in use, \
                 the new one must be able to exist beside it.",
                text::line(address, 200)
            ));
        }
    }
}

/// Returns the instances that the engine changes only after the `stuck` deletes: their dependents
/// and their dependencies.
fn waiting_for(stuck: &[String], state: &State) -> BTreeSet<String> {
    let stuck = state.instances().filter(|(resource, it)| stuck.contains(&resource.home(it)));
    let (blocks, needed): (BTreeSet<_>, Vec<_>) =
        stuck.map(|(resource, it)| (resource.block(), &it.dependencies)).unzip();
    let needed: BTreeSet<_> = needed.into_iter().flatten().collect();
    let waiting = state.instances().filter(|(resource, it)| {
        needed.contains(&resource.block()) || it.dependencies.iter().any(|on| blocks.contains(on))
    });
    waiting.map(|(resource, it)| resource.address(it)).collect()
}

/// Returns advice for the user if this run is not allowed to repair.
fn obstacle(config: &Config, arguments: &Arguments) -> Result<Option<String>> {
    let asked = variable(VARIABLE).map(|text| match text.to_string_lossy().trim() {
        "1" | "true" => Some(true),
        "0" | "false" => Some(false),
        _ => None,
    });
    let asked = asked.map(|it| it.with_context(|| format!("{VARIABLE} must be true or false")));
    let asked = asked.transpose()?;
    // The variable overrides the file.
    let in_file =
        if asked.is_none() { "repair_ordering = true at the top of tfbox.toml, or " } else { "" };
    // The failed apply has made a saved plan stale.
    let again = if arguments.saved_plan().is_some() { "plan and apply" } else { "apply" };
    let opt_in = format!("set {in_file}{VARIABLE}=true, and {again} again");
    Ok(match asked.or(config.repair_ordering) {
        Some(false) => Some(format!("To let tfbox reorder that, {opt_in}.")),
        None if arguments.saved_plan().is_some() || arguments.is_json() => Some(format!(
            "tfbox can reorder that with a second plan. With a saved plan or -json it does so only \
             on request: {opt_in}."
        )),
        _ => None,
    })
}
