//! Detects a delete that the engine will send before the update that stops using its object. Only
//! the driver can repair that order, so a mirror warns in the plan and fails fast in the apply.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tfbox_engine::{Backend, Invocation};
use tfbox_runtime::contract::{Diagnostic, Severity};
use tfbox_runtime::journal::Journal;
use tfbox_runtime::observer::{Action, ObjectId, Observer, Outcome, PlannedChange};
use tfbox_runtime::value::Value;
use tfbox_runtime::{Run, text};
use tokio::sync::OnceCell;

use crate::ordering::graph::{Graph, create_before_destroy_advice};
use crate::ui::hint;

/// The file in the journal's folder that keeps the latest plan's conflicts for a saved-plan apply.
const FILE: &str = "foreseen";
const FORMAT_VERSION: u32 = 1;

pub struct OrderingCheck {
    backend: Backend,
    run: Run,
    journal: Journal,
    is_plan: bool,
    graph: OnceCell<Option<Graph>>,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    removals: Vec<Removal>,
    updates: Vec<Update>,
    conflicts: Vec<Conflict>,
    updated: HashSet<Key>,
}

/// An object's type and id.
type Key = (String, Option<String>);

/// An instance that is removed or replaced, before its dependents are updated.
struct Removal {
    object: Key,
    address: String,
    is_replaced: bool,
    /// The object's id and ARN.
    names: Vec<String>,
    /// The address of the instance's `resource` block.
    block: String,
}

/// The text of the attributes that an update changes.
struct Update {
    object: ObjectId,
    before: String,
    after: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Conflict {
    object: Key,
    address: String,
    is_replaced: bool,
    user: Key,
    user_address: String,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Versioned {
        format_version: u32,
        conflicts: Vec<Conflict>,
    },
    /// The older format, which has no version field.
    Unversioned(Vec<Conflict>),
}

impl OrderingCheck {
    pub fn new(invocation: &Invocation, backend: Backend, journal: Journal, run: &Run) -> Self {
        let ordering_check = Self {
            backend,
            run: run.clone(),
            journal,
            is_plan: invocation.command() == "plan",
            graph: OnceCell::new(),
            seen: Mutex::default(),
        };
        if ordering_check.is_plan {
            let _ = fs::remove_file(ordering_check.file());
        }
        ordering_check
    }

    fn file(&self) -> PathBuf {
        self.journal.path().join(FILE)
    }

    async fn removals(&self, change: &PlannedChange<'_>) -> Vec<Removal> {
        let read = || Graph::read(&self.backend);
        let Some(graph) = self.graph.get_or_init(read).await else { return Vec::new() };
        let arn = match change.prior.get("arn") {
            Some(Value::String(arn)) if !arn.is_empty() => Some(arn),
            _ => None,
        };
        let nodes = graph.find(&change.object).filter(|node| !node.is_deleted_last);
        let removal = nodes.map(|node| Removal {
            object: key(&node.object),
            address: node.address.clone(),
            is_replaced: change.action == Action::Replace,
            names: change.object.id.iter().chain(arn).cloned().collect(),
            block: node.block.clone(),
        });
        removal.collect()
    }

    fn remember(&self, conflicts: &[Conflict]) -> anyhow::Result<()> {
        self.journal.folder()?;
        // Skip conflicts with a secret in an id. Their refused deletes only take longer to fail.
        let has_no_secret = |it: &&Conflict| {
            [&it.object.1, &it.user.1]
                .into_iter()
                .flatten()
                .all(|id| self.run.storable_id(id) == *id)
        };
        let conflicts = conflicts.iter().filter(has_no_secret).cloned().collect();
        let stored = Stored::Versioned { format_version: FORMAT_VERSION, conflicts };
        Ok(fs::write(self.file(), serde_json::to_vec(&stored)?)?)
    }

    fn recall(&self) -> Option<Vec<Conflict>> {
        match serde_json::from_slice(&fs::read(self.file()).ok()?).ok()? {
            Stored::Versioned { format_version, conflicts } => {
                (format_version == FORMAT_VERSION).then_some(conflicts)
            }
            Stored::Unversioned(conflicts) => Some(conflicts),
        }
    }
}

impl Observer for OrderingCheck {
    fn planned<'a>(&'a self, change: PlannedChange<'a>) -> BoxFuture<'a, Vec<Diagnostic>> {
        Box::pin(async move {
            let goes = matches!(change.action, Action::Delete | Action::Replace);
            let removal = if goes && change.may_be_refused {
                self.removals(&change).await
            } else {
                Vec::new()
            };
            let update = (change.action == Action::Update).then(|| Update::of(&change));
            let seen = &mut *self.seen.lock();
            // The engine may plan the removal and the update in either order.
            let with_updates =
                removal.iter().flat_map(|removal| seen.updates.iter().map(move |it| (removal, it)));
            let with_removals =
                update.iter().flat_map(|update| seen.removals.iter().map(move |it| (it, update)));
            let graph = self.graph.get().and_then(Option::as_ref);
            let found = with_updates
                .chain(with_removals)
                .filter_map(|(removal, it)| removal.used_by(it, graph?));
            let found: Vec<_> = found.filter(|it| !seen.conflicts.contains(it)).collect();
            seen.removals.extend(removal);
            seen.updates.extend(update);
            seen.conflicts.extend_from_slice(&found);
            if self.is_plan
                && !found.is_empty()
                && let Err(cause) = self.remember(&seen.conflicts)
            {
                tracing::warn!("can't keep the plan's warnings for its apply: {cause:#}");
            }
            // A replacement may have been given `create_before_destroy`, which no provider sees.
            let removals = found.iter().filter(|it| !it.is_replaced);
            removals.map(Conflict::warning).collect()
        })
    }

    fn applied(&self, object: &ObjectId, action: Action, _: Outcome) {
        if action == Action::Update {
            self.seen.lock().updated.insert(key(object));
        }
    }

    fn refused<'a>(&'a self, object: &'a ObjectId) -> BoxFuture<'a, Option<String>> {
        Box::pin(async move {
            let (seen, object) = (self.seen.lock(), key(object));
            let conflicts = if seen.removals.iter().any(|removal| removal.object == object) {
                seen.conflicts.clone()
            } else {
                self.recall()?
            };
            let is_waiting =
                |it: &&Conflict| it.object == object && !seen.updated.contains(&it.user);
            conflicts.iter().find(is_waiting).map(Conflict::advice)
        })
    }
}

impl Removal {
    fn used_by(&self, update: &Update, graph: &Graph) -> Option<Conflict> {
        let user = graph.dependent(&update.object, &self.block)?;
        let is_dropped =
            |name: &String| mentions(&update.before, name) > mentions(&update.after, name);
        self.names.iter().any(is_dropped).then(|| Conflict {
            object: self.object.clone(),
            address: self.address.clone(),
            is_replaced: self.is_replaced,
            user: key(&user.object),
            user_address: user.address.clone(),
        })
    }
}

impl Update {
    fn of(change: &PlannedChange<'_>) -> Self {
        let (mut before, mut after) = (String::new(), String::new());
        if let Value::Map(attributes) = change.prior {
            for (name, prior) in attributes {
                if let Some(planned) = change.planned.get(name).filter(|it| *it != prior) {
                    spell(prior, &mut before);
                    spell(planned, &mut after);
                }
            }
        }
        Self { object: change.object.clone(), before, after }
    }
}

impl Conflict {
    fn warning(&self) -> Diagnostic {
        Diagnostic {
            severity: Severity::Warning,
            ..Diagnostic::error("A delete may come too soon", self.advice())
        }
    }

    fn advice(&self) -> String {
        let [address, user] = [&self.address, &self.user_address].map(|it| text::line(it, 200));
        let remedy = if self.is_replaced {
            create_before_destroy_advice("its block")
        } else {
            // The engine doesn't wrap an indented line.
            format!(
                "Make this change with tfbox, which repairs the order:\n  `{}`\nOr first apply \
                 the update alone, with the object still in the configuration.",
                hint::tfbox("apply")
            )
        };
        format!(
            "The engine deletes {address} before it updates {user}, which uses it until then. If \
             the server refuses that, waiting can't help.\n\n{remedy}"
        )
    }
}

fn key(object: &ObjectId) -> Key {
    (object.type_name.clone(), object.id.clone())
}

/// Adds each string and number in `value` to `text`, on a line of its own.
fn spell(value: &Value, text: &mut String) {
    match value {
        Value::String(string) => text.extend([string, "\n"]),
        Value::Number(number) => text.extend([&number.to_string(), "\n"]),
        Value::List(elements) => elements.iter().for_each(|it| spell(it, text)),
        Value::Map(members) => members.values().for_each(|it| spell(it, text)),
        Value::Dynamic(typed) => spell(&typed.1, text),
        Value::Null | Value::Unknown | Value::Bool(_) => {}
    }
}

/// Counts the occurrences of `name` in `text`, other than as part of a longer word.
fn mentions(text: &str, name: &str) -> usize {
    let stands_alone = |(start, _): &(usize, &str)| {
        !text[..*start].ends_with(char::is_alphanumeric)
            && !text[start + name.len()..].starts_with(char::is_alphanumeric)
    };
    text.match_indices(name).filter(stands_alone).count()
}
