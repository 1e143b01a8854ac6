//! How whoever knows the engine's graph follows a provider's changes. A provider never sees it.

use futures_util::future::BoxFuture;
use tfbox_value::Value;

use crate::catalog;
use crate::contract::Diagnostic;

/// How the summary starts of the error that ends a delete whose object is in use.
pub const STILL_IN_USE: &str = "Still in use";

/// Is told of each change that a [`Provider`](crate::Provider) plans and applies.
pub trait Observer: Send + Sync + 'static {
    /// A plan has found a change. The engine gets the answer, with these diagnostics added, only
    /// once this returns.
    fn planned<'a>(&'a self, change: PlannedChange<'a>) -> BoxFuture<'a, Vec<Diagnostic>>;

    /// A create, an update or a delete has ended. A replacement is two of these.
    fn applied(&self, object: &ObjectId, action: Action, outcome: Outcome) {
        let _ = (object, action, outcome);
    }

    /// Whether it has to tell this object from another with its type and id. The host then reads
    /// the object, and gives that read's request as its `place`.
    fn wants_place(&self, object: &ObjectId, action: Action) -> bool {
        let _ = (object, action);
        false
    }

    /// A create has left this object in state, whether or not it finished.
    fn created(&self, object: &ObjectId, place: Option<String>) {
        let _ = (object, place);
    }

    /// A delete is about to start. If it must not, this returns what to tell the user. There is no
    /// `place` if the object has changed since it was last read.
    fn forbids_delete(&self, object: &ObjectId, place: Option<String>) -> Option<String> {
        let _ = (object, place);
        None
    }

    /// The server has refused a delete because something uses the object. If waiting can't help,
    /// this returns what to tell the user.
    fn refused<'a>(&'a self, object: &'a ObjectId) -> BoxFuture<'a, Option<String>> {
        let _ = object;
        Box::pin(async { None })
    }
}

/// All that a provider is told of which instance is meant. Several may share one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ObjectId {
    /// Its resource type.
    pub type_name: String,
    /// Its `id` attribute, if it exists and has one.
    pub id: Option<String>,
}

/// What a plan says of one object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlannedChange<'a> {
    /// Which.
    pub object: ObjectId,
    /// What is to be done.
    pub action: Action,
    /// Its state.
    pub prior: &'a Value,
    /// What it is to become.
    pub planned: &'a Value,
    /// Whether its provider can tell that a delete was refused because the object is in use.
    pub may_be_refused: bool,
}

/// The kinds of change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Action {
    Create,
    Update,
    Replace,
    Delete,
}

/// How a change ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// As planned.
    Done,
    /// [`Observer::refused`] ended it.
    OutOfOrder,
    /// In any other way.
    Failed,
}

impl ObjectId {
    /// From an instance's attributes as they are in state.
    pub fn in_state(type_name: &str, attributes: &serde_json::Value) -> Self {
        let id = match &attributes["id"] {
            serde_json::Value::String(id) if !id.is_empty() => Some(id.clone()),
            serde_json::Value::Number(id) => Some(id.to_string()),
            _ => None,
        };
        Self { type_name: type_name.into(), id }
    }

    pub(crate) fn of(type_name: &str, state: &[u8]) -> Self {
        Self { type_name: type_name.into(), id: catalog::id_of(state) }
    }
}
