//! Follows one run of the engine, to tell a refused delete whether an update is waiting behind it.

use std::collections::{BTreeSet, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use anyhow::{Context, Result, anyhow, ensure};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use tfbox_runtime::contract::Diagnostic;
use tfbox_runtime::observer::{Action, ObjectId, Observer, Outcome, PlannedChange};
use tfbox_runtime::text;
use tfbox_runtime::value::Value;
use tokio::sync::OnceCell;

use super::graph::{Graph, Node, create_before_destroy_advice};
use super::plan::Plan;
use super::steps::Steps;

const MOST_NAMED: usize = 5;

type Planning = Shared<BoxFuture<'static, Result<Arc<Plan>, String>>>;

pub struct Watch {
    steps: Arc<Steps>,
    /// Why there will be no repair, as advice.
    obstacle: Option<String>,
    graph: OnceCell<Graph>,
    /// The run's whole plan, which is got only if it is needed.
    plan: OnceLock<Planning>,
    seen: Mutex<Seen>,
    own: Digests,
    alongside: Arc<Digests>,
}

#[derive(Default)]
struct Seen {
    actions: HashSet<(ObjectId, Action)>,
    applied: HashSet<(ObjectId, Action)>,
    /// The blocks of removed instances whose dependents have been looked at.
    examined: HashSet<(String, Action)>,
    /// Those dependents. If one is updated, a repair may be needed.
    awaited: HashSet<ObjectId>,
    to_repair: BTreeSet<String>,
    has_other_failures: bool,
}

/// The changes that the sandbox has planned for one run of the engine.
#[derive(Default)]
struct Digests(Mutex<HashSet<u64>>);

impl Watch {
    pub fn first(steps: &Arc<Steps>, obstacle: Option<String>) -> Arc<Self> {
        Arc::new(Self {
            steps: steps.clone(),
            obstacle,
            graph: OnceCell::new(),
            plan: OnceLock::new(),
            seen: Mutex::default(),
            own: Digests::default(),
            alongside: Arc::default(),
        })
    }

    pub fn of_saved(steps: &Arc<Steps>, plan: Arc<Plan>) -> Arc<Self> {
        let watch = Self::first(steps, None);
        watch.plan.get_or_init(|| std::future::ready(Ok(plan)).boxed().shared());
        watch
    }

    /// The addresses of the removed instances whose deletes came too soon.
    pub fn to_repair(&self) -> Vec<String> {
        lock(&self.seen).to_repair.iter().cloned().collect()
    }

    pub fn has_other_failures(&self) -> bool {
        lock(&self.seen).has_other_failures
    }

    /// Waits for any engine that this has started.
    pub async fn settle(&self) {
        if let Some(plan) = self.plan.get() {
            let _ = plan.clone().await;
        }
    }

    pub async fn approved(&self) -> Result<Arc<Plan>> {
        let plan = self.plan.get().context("tfbox has no copy of the approved plan")?.clone();
        let plan = plan.await.map_err(|cause| anyhow!(cause)).context("can't copy the plan")?;
        ensure!(
            lock(&self.alongside.0).is_subset(&lock(&self.own.0)),
            "something changed while the plan was being made. Apply again"
        );
        Ok(plan)
    }

    async fn graph(&self) -> Option<&Graph> {
        let Steps { backend, engine, .. } = &*self.steps;
        // A failure isn't kept, since a repair can still follow a later read.
        let read = async || Graph::read(backend, &engine.sandboxed).await.ok_or(());
        self.graph.get_or_try_init(read).await.ok()
    }

    /// In a task of its own, so that the engine is never left running.
    fn get_plan(&self) -> Planning {
        let start = || {
            let (steps, digests) = (self.steps.clone(), self.alongside.clone());
            let task = tokio::spawn(async move {
                match steps.arguments.saved_plan() {
                    Some(file) => steps.show(file).await,
                    None => steps.plan_alongside(digests).await,
                }
            });
            task.map(|ended| ended?)
                .map(|plan| plan.map_err(|cause| format!("{cause:#}")))
                .boxed()
                .shared()
        };
        self.plan.get_or_init(start).clone()
    }

    /// Whether the changes so far could end in a delete that only the whole plan can explain.
    async fn needs_whole_plan(&self, change: &PlannedChange<'_>) -> bool {
        let PlannedChange { object, action, may_be_refused, .. } = change;
        // A destroy has no update to wait for.
        let goes = *may_be_refused
            && matches!(action, Action::Delete | Action::Replace)
            && !self.steps.arguments.destroys();
        let graph = if goes { self.graph().await } else { None };
        let Seen { actions, examined, awaited, .. } = &mut *lock(&self.seen);
        actions.insert((object.clone(), *action));
        let Some(graph) = graph else {
            return *action == Action::Update && awaited.contains(object);
        };
        let is_new =
            |node: &&Node| !node.is_deleted_last && examined.insert((node.block.clone(), *action));
        let mut needs_it = false;
        for dependent in graph.find(object).filter(is_new).flat_map(|node| graph.dependents(node)) {
            // The sandbox doesn't see what is planned for a native one.
            needs_it |= !dependent.is_sandboxed;
            if *action == Action::Delete && self.obstacle.is_none() {
                needs_it |= actions.contains(&(dependent.object.clone(), Action::Update));
                awaited.insert(dependent.object.clone());
            }
        }
        needs_it
    }

    fn advice(&self, node: &Node, action: Action, waiting: &[&Node]) -> String {
        let mut names: Vec<_> =
            waiting.iter().take(MOST_NAMED).map(|it| text::line(&it.address, 200)).collect();
        names.extend((waiting.len() > MOST_NAMED).then(|| "and more".into()));
        let cause = format!(
            "Waiting can't help, since the engine updates this only after the delete:\n  {}",
            names.join("\n  ")
        );
        let remedy = match (action, &self.obstacle) {
            (Action::Replace, _) => create_before_destroy_advice(&text::line(&node.block, 200)),
            (_, Some(obstacle)) => obstacle.clone(),
            (_, None) => "tfbox will now plan again, with the update first.".into(),
        };
        format!("{cause}\n\n{remedy}")
    }
}

impl Observer for Watch {
    fn planned<'a>(&'a self, change: PlannedChange<'a>) -> BoxFuture<'a, Vec<Diagnostic>> {
        Box::pin(async move {
            self.own.add(&change);
            // While this answer is held back, nothing can be approved or applied.
            if self.needs_whole_plan(&change).await {
                let _ = self.get_plan().await;
            }
            Vec::new()
        })
    }

    fn applied(&self, object: &ObjectId, action: Action, outcome: Outcome) {
        let mut seen = lock(&self.seen);
        seen.applied.insert((object.clone(), action));
        seen.has_other_failures |= outcome == Outcome::Failed;
    }

    fn refused<'a>(&'a self, object: &'a ObjectId) -> BoxFuture<'a, Option<String>> {
        Box::pin(async move {
            let has_plan = self.plan.get().is_some() || self.steps.arguments.saved_plan().is_some();
            let plan = if has_plan { self.get_plan().await.ok() } else { None };
            let graph = self.graph().await?;
            let Seen { actions, applied, to_repair, has_other_failures, .. } =
                &mut *lock(&self.seen);
            let key = |node: &Node, action| (node.object.clone(), action);
            let action = |node: &Node| match &plan {
                Some(plan) => plan.action_before_dependents(&node.address),
                None if actions.contains(&key(node, Action::Delete)) => Some(Action::Delete),
                // A provider isn't told when the engine forces a replacement.
                None => Some(Action::Replace),
            };
            let is_waiting = |node: &&Node| match &plan {
                Some(plan) => plan.action_before_dependents(&node.address) == Some(Action::Update),
                None => {
                    let has_had = |action| applied.contains(&key(node, action));
                    actions.contains(&key(node, Action::Update))
                        && !has_had(Action::Update)
                        && !has_had(Action::Delete)
                }
            };
            let mut advice = None;
            for node in graph.find(object).filter(|node| !node.is_deleted_last) {
                let waiting: Vec<_> = graph.dependents(node).filter(is_waiting).collect();
                match action(node).filter(|_| !waiting.is_empty()) {
                    Some(Action::Delete) if self.obstacle.is_none() => {
                        let address = plan
                            .as_ref()
                            .map_or(&*node.address, |it| it.after_moves(&node.address));
                        to_repair.insert(address.into());
                    }
                    Some(Action::Delete | Action::Replace) => *has_other_failures = true,
                    _ => continue,
                }
                advice = action(node).map(|action| self.advice(node, action, &waiting));
            }
            advice
        })
    }
}

impl Digests {
    fn add(&self, change: &PlannedChange<'_>) {
        let mut hasher = DefaultHasher::new();
        (&change.object, change.action).hash(&mut hasher);
        // What it leaves alone may differ from one read to the next.
        if let Value::Map(attributes) = change.planned {
            let changed = attributes.iter().filter(|(name, it)| change.prior.get(name) != Some(it));
            changed.for_each(|attribute| format!("{attribute:?}").hash(&mut hasher));
        }
        lock(&self.0).insert(hasher.finish());
    }
}

impl Observer for Digests {
    fn planned<'a>(&'a self, change: PlannedChange<'a>) -> BoxFuture<'a, Vec<Diagnostic>> {
        self.add(&change);
        Box::pin(async { Vec::new() })
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
