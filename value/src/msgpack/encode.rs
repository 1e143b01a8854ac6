use rmp::encode::{self as write, ByteBuf};

use crate::number::Repr;
use crate::{Error, MAX_DEPTH, Step, Type, Value};

/// Encodes a value of type `ty`.
pub fn encode(value: &Value, ty: &Type) -> Result<Vec<u8>, Error> {
    let mut out = ByteBuf::new();
    append(&mut out, value, ty, 0)?;
    Ok(out.into_vec())
}

fn append(out: &mut ByteBuf, value: &Value, ty: &Type, depth: usize) -> Result<(), Error> {
    if depth > MAX_DEPTH {
        return Err(Error::too_deep());
    }
    match (value, ty) {
        (Value::Null, _) => out.as_mut_vec().extend(super::NULL),
        (Value::Unknown, _) => out.as_mut_vec().extend(super::UNKNOWN),
        (Value::Bool(flag), Type::Bool) => write::write_bool(out, *flag).map_err(Error::new)?,
        (Value::String(text), Type::String) => write::write_str(out, text).map_err(Error::new)?,
        (Value::Number(number), Type::Number) => match &number.0 {
            Repr::Integer(integer) => write::write_sint(out, *integer).map(drop),
            Repr::Float(float) => write::write_f64(out, *float),
            Repr::Decimal(digits) => write::write_str(out, digits),
        }
        .map_err(Error::new)?,
        (Value::Dynamic(typed), Type::Dynamic) => {
            write::write_array_len(out, 2).map_err(Error::new)?;
            write::write_bin(out, typed.0.to_string().as_bytes()).map_err(Error::new)?;
            append(out, &typed.1, &typed.0, depth + 1)?;
        }
        (Value::List(elements), _) => {
            let types = ty.elements(elements.len())?;
            write::write_array_len(out, count(elements.len())?).map_err(Error::new)?;
            for (index, (element, ty)) in elements.iter().zip(types).enumerate() {
                append(out, element, ty, depth + 1).map_err(|e| e.within(Step::Index(index)))?;
            }
        }
        (Value::Map(members), _) => {
            let members = Value::members(members, ty)?;
            write::write_map_len(out, count(members.len())?).map_err(Error::new)?;
            for (name, member, member_type) in members {
                write::write_str(out, name).map_err(Error::new)?;
                append(out, member, member_type, depth + 1)
                    .map_err(|e| e.within(ty.step_to(name)))?;
            }
        }
        _ => return Err(ty.mismatch(value.noun())),
    }
    Ok(())
}

pub(super) fn count(length: usize) -> Result<u32, Error> {
    length.try_into().map_err(|_| Error::new("a collection has too many elements"))
}
