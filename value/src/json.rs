//! cty's JSON encoding, in which the engine stores state. It can't represent unknown values.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Error, MAX_DEPTH, Number, Step, Type, Value};

/// Decodes a value of type `ty`. A missing attribute is null, and an attribute that `ty` lacks is
/// an error. Like the engine, this converts between strings and the other primitives, so that state
/// still loads after an attribute changes between those types.
pub fn decode(json: &str, ty: &Type) -> Result<Value, Error> {
    from_raw(parse(json)?, ty, 0)
}

/// Encodes a value of type `ty`.
pub fn encode(value: &Value, ty: &Type) -> Result<String, Error> {
    let mut out = String::new();
    append(&mut out, value, ty, 0)?;
    Ok(out)
}

#[derive(Deserialize)]
struct Typed<'a> {
    #[serde(rename = "type")]
    ty: Type,
    #[serde(borrow)]
    value: &'a RawValue,
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Error> {
    serde_json::from_str(json).map_err(Error::new)
}

/// Parses one level at a time as raw text, so that numbers keep their exact digits.
fn from_raw(raw: &RawValue, ty: &Type, depth: usize) -> Result<Value, Error> {
    if depth > MAX_DEPTH {
        return Err(Error::too_deep());
    }
    let json = raw.get();
    Ok(match (ty, json.bytes().next()) {
        (_, Some(b'n')) => Value::Null,
        (Type::Dynamic, Some(b'{')) => {
            let Typed { ty, value } = parse(json)?;
            let value = from_raw(value, &ty, depth + 1)?;
            Value::dynamic(ty, value)
        }
        (Type::Map(_) | Type::Object(_), Some(b'{')) => {
            let mut members = Vec::new();
            for (name, raw) in parse::<BTreeMap<String, &RawValue>>(json)? {
                let member = from_raw(raw, ty.member(&name)?, depth + 1)
                    .map_err(|e| e.within(ty.step_to(&name)))?;
                members.push((name, member));
            }
            let mut members = BTreeMap::from_iter(members);
            if let Type::Object(attributes) = ty
                && members.len() < attributes.len()
            {
                for name in attributes.keys() {
                    members.entry(name.clone()).or_default();
                }
            }
            Value::Map(members)
        }
        (_, Some(b'{')) => return Err(ty.mismatch("a map")),
        (_, Some(b'[')) => {
            let elements: Vec<&RawValue> = parse(json)?;
            let typed = ty.elements(elements.len())?.zip(elements).enumerate();
            let decoded = typed.map(|(index, (ty, raw))| {
                from_raw(raw, ty, depth + 1).map_err(|e| e.within(Step::Index(index)))
            });
            Value::List(decoded.collect::<Result<_, _>>()?)
        }
        (_, Some(b'"')) => primitive(parse(json)?, ty, "a string")?,
        (_, Some(b't' | b'f')) => primitive(json.into(), ty, "a bool")?,
        _ => primitive(json.into(), ty, "a number")?,
    })
}

fn primitive(text: String, ty: &Type, found: &str) -> Result<Value, Error> {
    match ty {
        Type::String => Some(text.into()),
        Type::Number => text.parse::<Number>().ok().map(Value::Number),
        Type::Bool => text.parse().ok().map(Value::Bool),
        _ => None,
    }
    .ok_or_else(|| ty.mismatch(found))
}

fn append(out: &mut String, value: &Value, ty: &Type, depth: usize) -> Result<(), Error> {
    if depth > MAX_DEPTH {
        return Err(Error::too_deep());
    }
    let quoted = |text: &str| serde_json::to_string(text).map_err(Error::new);
    match (value, ty) {
        (Value::Null, _) => *out += "null",
        (Value::Unknown, _) => return Err(Error::new("JSON can't hold an unknown value")),
        (Value::Bool(flag), Type::Bool) => *out += &flag.to_string(),
        (Value::String(text), Type::String) => *out += &quoted(text)?,
        (Value::Number(number), Type::Number) if number.is_finite() => *out += &number.to_string(),
        (Value::Number(_), Type::Number) => return Err(Error::new("JSON can't hold infinity")),
        (Value::Dynamic(typed), Type::Dynamic) => {
            *out += r#"{"value":"#;
            append(out, &typed.1, &typed.0, depth + 1)?;
            *out += &format!(r#","type":{}}}"#, typed.0);
        }
        (Value::List(elements), _) => {
            out.push('[');
            for (index, (element, ty)) in
                elements.iter().zip(ty.elements(elements.len())?).enumerate()
            {
                *out += if index > 0 { "," } else { "" };
                append(out, element, ty, depth + 1).map_err(|e| e.within(Step::Index(index)))?;
            }
            out.push(']');
        }
        (Value::Map(members), _) => {
            out.push('{');
            for (index, (name, member, member_type)) in
                Value::members(members, ty)?.into_iter().enumerate()
            {
                *out += if index > 0 { "," } else { "" };
                *out += &quoted(name)?;
                out.push(':');
                append(out, member, member_type, depth + 1)
                    .map_err(|e| e.within(ty.step_to(name)))?;
            }
            out.push('}');
        }
        _ => return Err(ty.mismatch(value.noun())),
    }
    Ok(())
}
