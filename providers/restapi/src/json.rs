//! JSON as the native provider reads and writes it, except that no number is rounded.

use serde_json::{Map, Value};
use tfbox_sdk::{Diagnostic, Number, Result};

/// Parses JSON and normalizes its numbers, so that `1.0` equals `1`.
pub fn parse(text: &str) -> serde_json::Result<Value> {
    let mut value = serde_json::from_str(text)?;
    respell_numbers(&mut value);
    Ok(value)
}

/// Parses a JSON object or null. An error names the input as `what`, and never quotes it.
pub fn parse_object(text: &str, what: &str) -> Result<Value> {
    let error = || Diagnostic::error(format!("{what} is not a JSON object"));
    match parse(text) {
        Ok(value @ (Value::Object(_) | Value::Null)) => Ok(value),
        Ok(_) => Err(error()),
        Err(why) => Err(error().detail(why)),
    }
}

fn respell_numbers(value: &mut Value) {
    match value {
        Value::Number(number) => {
            if let Some(plain) = plain_spelling(number.as_str()) {
                *number = plain;
            }
        }
        Value::Array(elements) => elements.iter_mut().for_each(respell_numbers),
        Value::Object(members) => members.values_mut().for_each(respell_numbers),
        _ => {}
    }
}

/// Formats a number as Go would, unless that loses precision or needs an exponent.
fn plain_spelling(literal: &str) -> Option<serde_json::Number> {
    if !literal.contains(['.', 'e', 'E']) {
        return None;
    }
    let float: f64 = literal.parse().ok()?;
    let plain = (float == 0.0 || (1e-6..1e21).contains(&float.abs())).then(|| float.to_string())?;
    let is_exact = plain.parse::<Number>().ok()? == literal.parse().ok()?;
    plain.parse().ok().filter(|_| is_exact)
}

/// Serializes compactly, with sorted keys and the escapes that Go's `encoding/json` adds.
pub fn marshal(value: &Value) -> String {
    let mut json = value.to_string();
    // These characters can only occur inside strings, so a global replace is safe.
    for special in ['<', '>', '&', '\u{2028}', '\u{2029}'] {
        if json.contains(special) {
            json = json.replace(special, &format!("\\u{:04x}", u32::from(special)));
        }
    }
    json
}

/// Formats a value as Go's `%v` does, which is the format of `api_data`.
pub fn go_format(value: &Value) -> String {
    match value {
        Value::Null => "<nil>".into(),
        Value::String(text) => text.clone(),
        Value::Array(elements) => {
            format!("[{}]", elements.iter().map(go_format).collect::<Vec<_>>().join(" "))
        }
        Value::Object(members) => {
            let pairs = members.iter().map(|(key, member)| format!("{key}:{}", go_format(member)));
            format!("map[{}]", pairs.collect::<Vec<_>>().join(" "))
        }
        Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

/// Returns the value at a path such as `items/0/name`.
pub fn at<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('/').filter(|step| !step.is_empty()).try_fold(value, |value, step| match value {
        Value::Array(elements) => elements.get(step.parse::<usize>().ok()?),
        _ => value.get(step),
    })
}

/// The string, number or bool at a path, as text.
pub fn text_at(value: &Value, path: &str) -> Option<String> {
    let is_text = |part: &&Value| part.is_string() || part.is_number() || part.is_boolean();
    at(value, path).filter(is_text).map(go_format)
}

/// Iterates over an object's members. Any other value yields nothing.
pub fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flat_map(Map::iter)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bodies_are_written_as_go_writes_them() {
        let value = parse(r#"{"b": [1.0, 1e2, 0.50, "<é&>\n"], "a": null}"#).unwrap();
        assert_eq!(marshal(&value), r#"{"a":null,"b":[1,100,0.5,"\u003cé\u0026\u003e\n"]}"#);
        assert_eq!(go_format(&value), "map[a:<nil> b:[1 100 0.5 <é&>\n]]");
    }

    #[test]
    fn no_digit_is_lost() {
        for digits in ["5350200", "9007199254740993", "0.1234567890123456789", &"9".repeat(400)] {
            let value = parse(&format!(r#"{{"ids": [{digits}]}}"#)).unwrap();
            assert_eq!(text_at(&value, "ids/0").as_deref(), Some(digits));
            assert_eq!(marshal(&value), format!(r#"{{"ids":[{digits}]}}"#));
        }
    }
}
