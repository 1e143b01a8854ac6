//! Hooks that let a caller who knows the engine's dependency graph follow a provider's changes.
//! Providers never see the graph.

use futures_util::future::BoxFuture;
use tfbox_value::Value;

use crate::catalog;
use crate::contract::Diagnostic;

/// The prefix of the error summary for a delete that failed because its object is in use.
pub const STILL_IN_USE: &str = "Still in use";

/// Receives each change that a [`Provider`](crate::Provider) plans and applies.
pub trait Observer: Send + Sync + 'static {
    /// Called when a plan finds a change. The engine gets the plan's response only after this
    /// returns, with the returned diagnostics added.
    fn planned<'a>(&'a self, change: PlannedChange<'a>) -> BoxFuture<'a, Vec<Diagnostic>>;

    /// Called when a create, an update or a delete ends. A replacement makes two calls.
    fn applied(&self, object: &ObjectId, action: Action, outcome: Outcome) {
        let _ = (object, action, outcome);
    }

    /// Whether the observer must distinguish this object from another with the same type and id. If
    /// so, the host reads the object, and passes that read's request as its `place`.
    fn wants_place(&self, object: &ObjectId, action: Action) -> bool {
        let _ = (object, action);
        false
    }

    /// Called when a create leaves this object in state, whether or not the create finished.
    fn created(&self, object: &ObjectId, place: Option<String>) {
        let _ = (object, place);
    }

    /// Called before a delete starts. Returning a message for the user forbids the delete. `place`
    /// is `None` if the object has changed since it was last read.
    fn forbids_delete(&self, object: &ObjectId, place: Option<String>) -> Option<String> {
        let _ = (object, place);
        None
    }

    /// Whether a delete that [`Self::refused`] ends will be tried again in a better order.
    fn repairs_order(&self) -> bool {
        false
    }

    /// Called when the server refuses a delete because something uses the object. Returns a message
    /// for the user if waiting can't help.
    fn refused<'a>(&'a self, object: &'a ObjectId) -> BoxFuture<'a, Option<String>> {
        let _ = object;
        Box::pin(async { None })
    }
}

/// The type and id, which are all that tell a provider which resource instance is meant. Several
/// instances may share them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ObjectId {
    /// The resource type.
    pub type_name: String,
    /// The `id` attribute, if the object exists and has one.
    pub id: Option<String>,
}

/// The planned change to one object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlannedChange<'a> {
    /// The object that changes.
    pub object: ObjectId,
    /// The kind of change.
    pub action: Action,
    /// The object's state before the change.
    pub prior: &'a Value,
    /// The object's planned state.
    pub planned: &'a Value,
    /// Whether the provider can tell that a delete was refused because the object is in use.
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
    /// The change succeeded.
    Done,
    /// [`Observer::refused`] ended the change.
    OutOfOrder,
    /// The change failed for any other reason.
    Failed,
}

impl ObjectId {
    /// Builds the id from a resource instance's attributes in state.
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
