use tfbox_value::Value;

use super::{ResourceType, instance, null};
use crate::bindings::types::ApplyRequest;
use crate::shape::Shape;
use crate::walk::{Place, has_write_only, set_write_only, walk};
use crate::{Provider, Result, operation};

/// Returns the new state. After an error, the caller falls back on the last checkpoint.
pub(super) fn apply<P: Provider>(request: &ApplyRequest) -> Result<Vec<u8>> {
    let resource = ResourceType::<P>::named(&request.type_name)?;
    let shape = Shape::of(resource.fields);
    let prior = shape.decode(&request.prior)?;
    let mut planned = shape.decode(&request.planned.state)?;
    if planned.is_null() {
        (resource.delete)(prior, &*instance::known_provider::<P>()?)?;
        // A reported error is a failure too, and the object must then stay in state.
        return Ok(if operation::has_failed() { request.prior.clone() } else { null() });
    }

    operation::begin_write(resource.name, planned.clone());
    let existing = request.resume.as_ref().map(|object| shape.decode(&object.state));
    let existing = existing.transpose()?.filter(|state| !state.is_null());
    if let Some(existing) = &existing {
        operation::record(resource.name, &shape, existing.clone())?;
        walk(&shape.fields, &mut planned, existing, &mut |Place { value, other, .. }| {
            if *value == Value::Unknown {
                *value = other.cloned().unwrap_or_default();
            }
            true
        });
    }
    planned.nullify_unknowns();
    if has_write_only(&shape.fields) {
        set_write_only(&shape.fields, &mut planned, &shape.decode(&request.config)?);
    }

    let provider = instance::known_provider::<P>()?;
    let state = match (prior, existing) {
        (Value::Null, None) => (resource.create)(planned, &provider),
        (Value::Null, Some(existing)) => (resource.resume)(planned, existing, &provider),
        (prior, _) => (resource.update)(planned, prior, &provider),
    };
    shape.encode_state(state?)
}
