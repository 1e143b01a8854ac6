//! The state of the operation that this instance is running.

use std::cell::RefCell;
use std::sync::Once;

use tfbox_value::{Value, msgpack};

use crate::bindings::{self, types};
use crate::host::{self, Level};
use crate::model::Field;
use crate::shape::Shape;
use crate::testing::world::{self, IS_SIMULATED};
use crate::walk::{Place, set_write_only, walk};
use crate::{Diagnostic, Resource, Result};

thread_local! {
    static DIAGNOSTICS: RefCell<Vec<Diagnostic>> = const { RefCell::new(Vec::new()) };
    static WRITE: RefCell<Option<Write>> = const { RefCell::new(None) };
}

/// A create or update that is in progress.
struct Write {
    type_name: &'static str,
    planned: Value,
    checkpoint: Option<Vec<u8>>,
}

/// Runs one call from the host. The result is `None` if `body` failed.
pub(crate) fn run<T>(body: impl FnOnce() -> Result<T>) -> (Option<T>, Vec<types::Diagnostic>) {
    log_panics();
    let result = body().map_err(|mut error| {
        error.is_error = true;
        report(error);
    });
    (result.ok(), DIAGNOSTICS.take().into_iter().map(Diagnostic::into_wire).collect())
}

/// Logs panics, because a panic becomes a trap that has no message. The host quotes the last error
/// that was logged.
pub(crate) fn log_panics() {
    static HOOK: Once = Once::new();
    if cfg!(target_family = "wasm") {
        HOOK.call_once(|| {
            std::panic::set_hook(Box::new(|panic| host::log(Level::Error, &panic.to_string())));
        });
    }
}

pub(crate) fn report(diagnostic: Diagnostic) {
    DIAGNOSTICS.with_borrow_mut(|all| all.push(diagnostic));
}

pub(crate) fn has_failed() -> bool {
    DIAGNOSTICS.with_borrow(|all| all.iter().any(|diagnostic| diagnostic.is_error))
}

pub(crate) fn begin_write(type_name: &'static str, planned: Value) {
    WRITE.set(Some(Write { type_name, planned, checkpoint: None }));
}

/// Returns the write's last checkpoint.
pub(crate) fn end_write() -> Option<Vec<u8>> {
    WRITE.take()?.checkpoint
}

/// During a create or update, records the object as it exists so far. If the operation then fails
/// or is stopped, the last checkpoint is saved in state.
///
/// In a create, call this as soon as the server has accepted the create request, and never before.
/// The state is saved as tainted, so the next apply destroys the object that it names.
pub fn checkpoint<R: Resource>(so_far: &R) -> Result<()> {
    record(R::NAME, &Shape::of(R::fields), so_far.to_value())
}

pub(crate) fn record(
    type_name: &str,
    Shape { fields, ty }: &Shape,
    mut state: Value,
) -> Result<()> {
    WRITE.with_borrow_mut(|write| {
        let Some(write) = write.as_mut().filter(|write| write.type_name == type_name) else {
            return Err(Diagnostic::error(format!("No {type_name} is being created or updated"))
                .detail("The provider recorded a checkpoint all the same, which is its bug."));
        };
        set_write_only(fields, &mut state, &Value::Null);
        clear_placeholders(fields, &mut state, &write.planned);

        if IS_SIMULATED {
            world::with(|world| world.seen.checkpoints.push(world::to_json(state.clone(), ty)));
        }
        let state = msgpack::encode(&state, ty)?;
        write.checkpoint = Some(state.clone());
        if !IS_SIMULATED {
            bindings::host::checkpoint(&crate::component::object(state))
                .map_err(|why| Diagnostic::error("The checkpoint was not saved").detail(why))?;
        }
        Ok(())
    })
}

/// Nulls the computed attributes that aren't set yet. They hold their type's default as a
/// placeholder, which must not be saved in state.
fn clear_placeholders(fields: &[Field], state: &mut Value, planned: &Value) {
    walk(fields, state, planned, &mut |Place { field, value, other, .. }| {
        let blank = match &*value {
            Value::Bool(flag) => !flag,
            Value::Number(number) => number.as_i64() == Some(0),
            Value::String(text) => text.is_empty(),
            Value::List(elements) => elements.is_empty(),
            Value::Map(members) => members.is_empty(),
            _ => false,
        };
        if blank && field.computed && !field.nullable && other == Some(&Value::Unknown) {
            *value = Value::Null;
        }
        true
    });
}
