//! The checks that a schema implies for values, made without decoding them.

use bytesize::ByteSize;
use tfbox_value::{Type, msgpack};

use super::ResourceType;
use crate::contract::Object;
use crate::policy::Limits;

/// The approximate memory that each part of a value takes once decoded, whatever its encoded size.
const BYTES_PER_PART: u64 = 128;

/// What is wrong with a value.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("A value of {} is over the cap of {}.", ByteSize(*size), ByteSize(*limit))]
    TooLarge { size: u64, limit: u64 },
    #[error(
        "A value of {parts} parts is over the cap of {limit}, which is one for each {BYTES_PER_PART} bytes."
    )]
    TooManyParts { parts: u64, limit: u64 },
    #[error("a value doesn't fit its schema: {0}")]
    Malformed(#[from] tfbox_value::Error),
    #[error("a value that must be known has unknown parts")]
    Unknown,
}

/// Whether a value may have unknown parts.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unknowns {
    Allowed,
    Refused,
}

impl Unknowns {
    pub(crate) fn allowed_if(allowed: bool) -> Self {
        if allowed { Self::Allowed } else { Self::Refused }
    }
}

impl ResourceType {
    pub(crate) fn check(
        &self,
        object: &Object,
        unknowns: Unknowns,
        limits: &Limits,
    ) -> Result<(), Fault> {
        check_size(&object.private, limits)?;
        if let Some(identity) = &object.identity {
            let undeclared = || tfbox_value::Error::new("the resource type has no identity schema");
            check(identity, self.identity.as_ref().ok_or_else(undeclared)?, unknowns, limits)?;
        }
        check(&object.state, &self.state, unknowns, limits)
    }

    /// Makes the object's unknowns null, since state can't hold them.
    pub(crate) fn make_storable(&self, object: &mut Object, limits: &Limits) -> Result<(), Fault> {
        match self.check(object, Unknowns::Refused, limits) {
            Err(Fault::Unknown) => self.check(object, Unknowns::Allowed, limits)?,
            verdict => return verdict,
        }
        let identity = object.identity.as_mut().zip(self.identity.as_ref());
        for (bytes, ty) in identity.into_iter().chain([(&mut object.state, &self.state)]) {
            let mut value = msgpack::decode(bytes, ty)?;
            value.nullify_unknowns();
            *bytes = msgpack::encode(&value, ty)?;
        }
        Ok(())
    }
}

pub(crate) fn check(
    value: &[u8],
    ty: &Type,
    unknowns: Unknowns,
    limits: &Limits,
) -> Result<(), Fault> {
    check_size(value, limits)?;
    let (shape, limit) = (msgpack::check(value, ty)?, limits.value / BYTES_PER_PART);
    if shape.parts > limit {
        return Err(Fault::TooManyParts { parts: shape.parts, limit });
    }
    if shape.has_unknowns && unknowns == Unknowns::Refused {
        return Err(Fault::Unknown);
    }
    Ok(())
}

pub(crate) fn check_size(value: &[u8], limits: &Limits) -> Result<(), Fault> {
    match value.len() as u64 {
        size if size > limits.value => Err(Fault::TooLarge { size, limit: limits.value }),
        _ => Ok(()),
    }
}

/// An object's attribute, still encoded.
pub(crate) fn field<'a>(object: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let fields = msgpack::split_fields(object).ok()??;
    fields.into_iter().find_map(|(field, value)| (field == name).then_some(value))
}

/// An object's `id`, if it has one that is known.
pub(crate) fn id_of(object: &[u8]) -> Option<String> {
    text_of(object, "id")
}

/// Returns the `id` or else the `name`, by which an API most likely refers to the object.
pub(crate) fn name_of(object: &[u8]) -> Option<String> {
    id_of(object).or_else(|| text_of(object, "name"))
}

/// Returns the names by which the engine may refer to the object in its progress output.
pub(crate) fn printed_names(object: &[u8]) -> impl Iterator<Item = String> {
    let tags = field(object, "tags").unwrap_or_default();
    let places = [(object, "id"), (object, "name"), (tags, "name"), (tags, "Name")];
    places.into_iter().filter_map(|(object, attribute)| text_of(object, attribute))
}

fn text_of(object: &[u8], attribute: &str) -> Option<String> {
    let id = field(object, attribute)?;
    match msgpack::decode(id, &Type::String).or_else(|_| msgpack::decode(id, &Type::Number)).ok()? {
        tfbox_value::Value::String(id) if !id.is_empty() => Some(id),
        tfbox_value::Value::Number(id) => Some(id.to_string()),
        _ => None,
    }
}
