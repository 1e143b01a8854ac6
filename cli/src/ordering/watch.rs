//! Observes one run of the engine, to detect a refused delete that an update is waiting for.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use tfbox_engine::State;
use tfbox_runtime::contract::Diagnostic;
use tfbox_runtime::observer::{Action, ObjectId, Observer, Outcome, PlannedChange};
use tfbox_runtime::text;
use tokio::sync::OnceCell;

use super::graph::{Graph, Node, create_before_destroy_advice};
use super::guard::Guard;
use super::inputs::Inputs;
use super::plan::{Observed, Plan};
use super::steps::Steps;

const MAX_NAMED: usize = 5;

type Planning = Shared<BoxFuture<'static, Result<Arc<Plan>, String>>>;

pub struct Watch {
    steps: Arc<Steps>,
    /// Advice for the user, if this run is not allowed to repair.
    obstacle: Option<String>,
    inputs: Arc<Inputs>,
    has_tainted: bool,
    graph: OnceCell<Graph>,
    /// The run's whole plan, which is fetched only if it is needed.
    plan: OnceLock<Planning>,
    seen: Mutex<Seen>,
    observed: Observed,
    guard: Mutex<Guard>,
}

#[derive(Default)]
struct Seen {
    applied: HashSet<(ObjectId, Action)>,
    /// The blocks of removed or replaced instances whose dependents have been looked at.
    examined: HashSet<String>,
    /// The dependents of the `examined` blocks. If one is updated, a repair may be needed.
    awaited: HashSet<ObjectId>,
    to_repair: BTreeSet<String>,
    has_other_failures: bool,
}

impl Watch {
    pub fn first(
        steps: &Arc<Steps>,
        obstacle: Option<String>,
        inputs: &Arc<Inputs>,
        has_tainted: bool,
        guard: Guard,
    ) -> Arc<Self> {
        Arc::new(Self {
            steps: steps.clone(),
            obstacle,
            inputs: inputs.clone(),
            has_tainted,
            graph: OnceCell::new(),
            plan: OnceLock::new(),
            seen: Mutex::default(),
            observed: Observed::default(),
            guard: Mutex::new(guard),
        })
    }

    /// Returns a watch for the run that applies a repair's `plan`, which was made from `state`.
    pub fn of_saved(&self, plan: Arc<Plan>, state: &State) -> Arc<Self> {
        let watch = Self::first(&self.steps, None, &self.inputs, false, Guard::of(state));
        watch.plan.get_or_init(|| std::future::ready(Ok(plan)).boxed().shared());
        let _ = watch.graph.set(Graph::new(state, &self.steps.engine.sandboxed));
        watch
    }

    pub fn observed(&self) -> &Observed {
        &self.observed
    }

    /// Returns the addresses of the instances whose deletes came too soon.
    pub fn to_repair(&self) -> Vec<String> {
        self.seen.lock().to_repair.iter().cloned().collect()
    }

    pub fn spared(&self) -> HashSet<ObjectId> {
        self.guard.lock().spared()
    }

    pub fn has_other_failures(&self) -> bool {
        self.seen.lock().has_other_failures
    }

    /// Waits for the engine process that fetches the plan, if one was started.
    pub async fn settle(&self) {
        if let Some(plan) = self.plan.get() {
            let _ = plan.clone().await;
        }
    }

    pub async fn approved(&self) -> Result<Arc<Plan>> {
        let plan = self.plan.get().context("tfbox has no copy of the approved plan")?.clone();
        plan.await.map_err(|cause| anyhow!(cause)).context("can't copy the plan")
    }

    async fn graph(&self) -> Option<&Graph> {
        // A failure isn't cached, since a later read may succeed in time for a repair.
        let read = async || Graph::read(&self.steps.backend).await.ok_or(());
        self.graph.get_or_try_init(read).await.ok()
    }

    /// Fetches the plan in its own task, so that dropping the future never orphans the engine.
    fn get_plan(&self) -> Planning {
        let start = || {
            let steps = self.steps.clone();
            let task = tokio::spawn(async move {
                match steps.arguments.saved_plan() {
                    Some(file) => steps.show(file).await,
                    None => steps.plan_alongside().await,
                }
            });
            task.map(|ended| ended?)
                .map(|plan| plan.map_err(|cause| format!("{cause:#}")))
                .boxed()
                .shared()
        };
        self.plan.get_or_init(start).clone()
    }

    /// Returns whether the changes so far could lead to a refused delete whose repair or diagnosis
    /// needs the whole plan.
    async fn needs_whole_plan(&self, change: &PlannedChange<'_>) -> bool {
        let PlannedChange { object, action, may_be_refused, .. } = change;
        let arguments = &self.steps.arguments;
        // A destroy has no update to wait for, and a saved plan can be read at any time.
        if arguments.destroys() || arguments.saved_plan().is_some() {
            return false;
        }
        let goes = *may_be_refused
            && match action {
                Action::Delete | Action::Replace => true,
                // A provider sees only the create of a replacement that the engine forces.
                Action::Create => {
                    self.has_tainted || arguments.replaces() || self.inputs.has_replace_triggers()
                }
                Action::Update => false,
            };
        let graph = if goes { self.graph().await } else { None };
        let Seen { examined, awaited, .. } = &mut *self.seen.lock();
        let Some(graph) = graph else {
            return *action == Action::Update && awaited.contains(object);
        };
        let going: Vec<_> = match action {
            Action::Create => graph.of_type(&object.type_name).collect(),
            _ => graph.find(object).collect(),
        };
        let is_new = |node: &&Node| !node.is_deleted_last && examined.insert(node.block.clone());
        let mut needs_it = false;
        for dependent in going.into_iter().filter(is_new).flat_map(|node| graph.dependents(node)) {
            // The sandbox doesn't see what is planned for a native provider's instance.
            needs_it |= !dependent.is_sandboxed;
            if self.obstacle.is_none() {
                needs_it |= self.observed.has(&dependent.object, Action::Update);
                awaited.insert(dependent.object.clone());
            }
        }
        needs_it
    }

    fn advice(&self, node: &Node, action: Action, waiting: &[&Node]) -> String {
        let mut names: Vec<_> =
            waiting.iter().take(MAX_NAMED).map(|it| text::line(&it.address, 200)).collect();
        names.extend((waiting.len() > MAX_NAMED).then(|| "and more".into()));
        let cause = format!(
            "Waiting can't help, since the engine updates this only after the delete:\n  {}",
            names.join("\n  ")
        );
        let block = || create_before_destroy_advice(&text::line(&node.block, 200));
        let remedy = match (action, &self.obstacle) {
            (Action::Replace, Some(obstacle)) => {
                format!("{obstacle}\n\nOr change the order yourself. {}", block())
            }
            (_, Some(obstacle)) => obstacle.clone(),
            (Action::Replace, None) => {
                "tfbox will now plan again, to create the new object and update first.".into()
            }
            (_, None) => "tfbox will now plan again, with the update first.".into(),
        };
        format!("{cause}\n\n{remedy}")
    }
}

impl Observer for Watch {
    fn planned<'a>(&'a self, change: PlannedChange<'a>) -> BoxFuture<'a, Vec<Diagnostic>> {
        Box::pin(async move {
            self.observed.add(&change);
            // Nothing can be approved or applied until this call returns.
            if self.needs_whole_plan(&change).await {
                let _ = self.get_plan().await;
            }
            Vec::new()
        })
    }

    fn applied(&self, object: &ObjectId, action: Action, outcome: Outcome) {
        let mut seen = self.seen.lock();
        seen.applied.insert((object.clone(), action));
        seen.has_other_failures |= outcome == Outcome::Failed;
    }

    fn wants_place(&self, object: &ObjectId, action: Action) -> bool {
        self.guard.lock().wants_place(object, action)
    }

    fn created(&self, object: &ObjectId, place: Option<String>) {
        self.guard.lock().note_created(object, place);
    }

    fn forbids_delete(&self, object: &ObjectId, place: Option<String>) -> Option<String> {
        self.guard.lock().forbids_delete(object, place)
    }

    fn repairs_order(&self) -> bool {
        self.obstacle.is_none()
    }

    fn refused<'a>(&'a self, object: &'a ObjectId) -> BoxFuture<'a, Option<String>> {
        Box::pin(async move {
            let has_plan = self.plan.get().is_some() || self.steps.arguments.saved_plan().is_some();
            let plan = if has_plan { self.get_plan().await.ok() } else { None };
            let graph = self.graph().await?;
            let Seen { applied, to_repair, .. } = &mut *self.seen.lock();
            let is_planned = |node: &Node, action| self.observed.has(&node.object, action);
            let in_plan = |node: &Node| plan.as_ref()?.action_before_dependents(&node.address);
            let action = |node: &Node| match &plan {
                Some(_) => in_plan(node).filter(|action| *action != Action::Update),
                None if is_planned(node, Action::Delete) => Some(Action::Delete),
                // A provider isn't told when the engine forces a replacement.
                None => Some(Action::Replace),
            };
            let is_waiting = |node: &&Node| {
                let has_had = |action| applied.contains(&(node.object.clone(), action));
                let is_due = is_planned(node, Action::Update)
                    && !has_had(Action::Update)
                    && !has_had(Action::Delete);
                is_due || in_plan(node) == Some(Action::Update)
            };
            let mut advice = None;
            for node in graph.find(object).filter(|node| !node.is_deleted_last) {
                let waiting: Vec<_> = graph.dependents(node).filter(is_waiting).collect();
                let Some(action) = action(node).filter(|_| !waiting.is_empty()) else { continue };
                let address =
                    plan.as_ref().map_or(&*node.address, |it| it.after_moves(&node.address));
                to_repair.extend(self.obstacle.is_none().then(|| address.into()));
                advice = Some(self.advice(node, action, &waiting));
            }
            advice
        })
    }
}
