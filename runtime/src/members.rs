//! Finds the named values in a form, JSON or XML body, each with its byte range, so that one can be
//! replaced without changing any other byte.

use std::fmt;
use std::ops::Range;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use url::form_urlencoded;

/// The largest body that is parsed. Login requests and replies are far smaller and flatter.
const MAX_TEXT: usize = 1 << 20;
const MAX_DEPTH: usize = 8;

/// The largest text that [`objects`] parses. Parsing can take 30 times the text's size in memory.
pub(crate) const MAX_OBJECTS_TEXT: usize = 2 << 20;

pub(crate) struct Member {
    /// The names that lead to the member, joined by dots, in lower case and with only their letters
    /// and digits, such as `auth.clienttoken`.
    pub(crate) path: String,
    pub(crate) value: String,
    /// Identifies the object or element that contains the member.
    pub(crate) parent: usize,
    place: Range<usize>,
    syntax: Syntax,
}

#[derive(Clone, Copy)]
enum Syntax {
    Form,
    Json,
    Xml,
}

/// A JSON object that keeps duplicate keys.
pub(crate) struct Object<'a>(Vec<(String, &'a RawValue)>);

/// Returns a body's members, or `None` if it is too large or is not a valid form, JSON or XML.
pub(crate) fn of(body: &[u8]) -> Option<Vec<Member>> {
    let text = str::from_utf8(body).ok().filter(|text| text.len() <= MAX_TEXT)?;
    let start = text.trim_start_matches(['\u{feff}', ' ', '\t', '\r', '\n']);
    match start.bytes().next() {
        Some(b'{' | b'[') => {
            let mut found = Vec::new();
            of_json(text, serde_json::from_str(start).ok()?, ("", 0), 0, &mut found);
            Some(found)
        }
        Some(b'<') => of_xml(text, start),
        _ => Some(of_form(text.trim_end())),
    }
}

pub(crate) fn of_form(text: &str) -> Vec<Member> {
    let member = |field: &str| {
        let (name, value) = form_urlencoded::parse(field.as_bytes()).next()?;
        let place = place(text, field.split_once('=').map_or(&field[field.len()..], |it| it.1));
        Some(Member {
            path: plain(&name),
            value: value.into(),
            parent: 0,
            place,
            syntax: Syntax::Form,
        })
    };
    text.split('&').filter_map(member).collect()
}

fn of_json(
    text: &str,
    json: &RawValue,
    (path, parent): (&str, usize),
    depth: usize,
    found: &mut Vec<Member>,
) {
    let place = place(text, json.get());
    match json.get().bytes().next() {
        Some(b'{' | b'[') if depth == MAX_DEPTH => {}
        Some(b'{') => {
            for (name, value) in
                serde_json::from_str(json.get()).map_or(Vec::new(), |Object(all)| all)
            {
                let path =
                    if path.is_empty() { plain(&name) } else { format!("{path}.{}", plain(&name)) };
                of_json(text, value, (&path, place.start), depth + 1, found);
            }
        }
        Some(b'[') => {
            for value in serde_json::from_str::<Vec<&RawValue>>(json.get()).unwrap_or_default() {
                of_json(text, value, (path, parent), depth + 1, found);
            }
        }
        // A value that isn't a string is included too, since its name matters.
        _ => {
            let value = serde_json::from_str(json.get()).unwrap_or_default();
            found.push(Member { path: path.into(), value, parent, place, syntax: Syntax::Json });
        }
    }
}

fn of_xml(text: &str, start: &str) -> Option<Vec<Member>> {
    // The parser is recursive, so limit the number of tags to bound its depth.
    (start.matches('<').count() <= 512).then_some(())?;
    let (document, offset) = (roxmltree::Document::parse(start).ok()?, place(text, start).start);
    let member = |node: roxmltree::Node<'_, '_>| {
        let (element, value) =
            (node.parent()?, Some(node.text()?.trim()).filter(|it| !it.is_empty())?);
        let place = offset + node.range().start..offset + node.range().end;
        let (path, parent) = (plain(element.tag_name().name()), element.parent()?.id().get_usize());
        Some(Member { path, value: value.into(), parent, place, syntax: Syntax::Xml })
    };
    Some(document.descendants().filter(roxmltree::Node::is_text).filter_map(member).collect())
}

/// Returns `body` with new values for some of its members.
pub(crate) fn replaced(body: &[u8], changes: &[(&Member, String)]) -> Vec<u8> {
    let (mut new, mut done) = (Vec::new(), 0);
    let mut changes = Vec::from_iter(changes);
    changes.sort_by_key(|(member, _)| member.place.start);
    for (member, value) in changes {
        let spelt = match member.syntax {
            Syntax::Form => form_urlencoded::byte_serialize(value.as_bytes()).collect(),
            Syntax::Json => serde_json::Value::from(value.as_str()).to_string(),
            Syntax::Xml => value.replace('&', "&amp;").replace('<', "&lt;"),
        };
        new.extend([&body[done..member.place.start], spelt.as_bytes()].concat());
        done = member.place.end;
    }
    new.extend(&body[done..]);
    new
}

/// Parses `text` as one JSON object or as a list of objects.
pub(crate) fn objects(text: &str) -> Option<Vec<Object<'_>>> {
    let text =
        Some(text.trim_start_matches('\u{feff}')).filter(|it| it.len() <= MAX_OBJECTS_TEXT)?;
    serde_json::from_str(text).map(|one| vec![one]).or_else(|_| serde_json::from_str(text)).ok()
}

impl Member {
    /// Returns the last part of the member's path.
    pub(crate) fn name(&self) -> &str {
        self.path.rsplit('.').next().unwrap_or_default()
    }
}

impl<'a> Object<'a> {
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    /// Returns the values for `name`. Case is ignored, as it is by servers written in Go.
    pub(crate) fn values(&self, name: &str) -> impl Iterator<Item = &'a RawValue> {
        self.0.iter().filter(move |it| it.0.eq_ignore_ascii_case(name)).map(|it| it.1)
    }

    /// Returns the string values for `name`.
    pub(crate) fn texts(&self, name: &str) -> impl Iterator<Item = String> {
        self.values(name).filter_map(|value| serde_json::from_str(value.get()).ok())
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Entries;

        impl<'de> Visitor<'de> for Entries {
            type Value = Object<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Object<'de>, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose())
                    .collect::<Result<_, _>>()
                    .map(Object)
            }
        }

        input.deserialize_map(Entries)
    }
}

/// Normalizes a name. Long names are truncated, so that a document's paths can't be much larger
/// than the document.
fn plain(name: &str) -> String {
    name.chars()
        .filter(char::is_ascii_alphanumeric)
        .take(40)
        .map(|it| it.to_ascii_lowercase())
        .collect()
}

/// Returns the byte range of `part`, which must be a slice of `text`.
fn place(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_member_is_replaced_and_all_else_stays() {
        for (body, expected) in [
            ("a=1.50&Access_Token=x%2By&b\n", "a=1.50&Access_Token=%3C%22&b\n"),
            (
                "\u{feff}{\"a\": 1.50, \"b\": [{\"accessToken\": \"x\\u002by\"}]}",
                "\u{feff}{\"a\": 1.50, \"b\": [{\"accessToken\": \"<\\\"\"}]}",
            ),
            (
                "\n<a><b>1.50</b><AccessToken>x&#43;y</AccessToken></a>",
                "\n<a><b>1.50</b><AccessToken>&lt;\"</AccessToken></a>",
            ),
        ] {
            let all = of(body.as_bytes()).unwrap();
            let token = all.iter().find(|it| it.name() == "accesstoken").unwrap();
            assert_eq!(token.value, "x+y");
            assert_eq!(
                String::from_utf8(replaced(body.as_bytes(), &[(token, "<\"".into())])).unwrap(),
                expected
            );
        }
    }
}
