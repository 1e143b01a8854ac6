//! Builds the URL paths of an object.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use tfbox_sdk::{Diagnostic, Result, http};

const PLACEHOLDER: &str = "{id}";

/// An object's id.
#[derive(Clone, Copy)]
pub enum Id<'a> {
    /// An id from `object_id`, where users write escapes such as `%2F` themselves.
    Given(&'a str),
    /// An id from an object's data.
    Learned(&'a str),
}

/// Returns the path template for one object in a collection.
pub fn member_of(collection: &str) -> String {
    match collection.split_once('?') {
        _ if collection.contains(PLACEHOLDER) => collection.into(),
        Some((path, query)) => format!("{path}/{PLACEHOLDER}?{query}"),
        None => format!("{collection}/{PLACEHOLDER}"),
    }
}

pub fn with_query(path: &str, query: Option<&str>) -> String {
    match query.filter(|query| !query.is_empty()) {
        Some(query) => format!("{path}{}{query}", if path.contains('?') { '&' } else { '?' }),
        None => path.into(),
    }
}

/// Substitutes an id into a template, escaped so that it can't start a query or traverse the path.
pub fn fill(template: &str, id: Id) -> Result<String> {
    let (Id::Given(text) | Id::Learned(text)) = id;
    let (path, query) = template.split_at(template.find('?').unwrap_or(template.len()));
    if matches!(text, "." | "..") && path.contains(PLACEHOLDER) {
        return Err(Diagnostic::error(format!("The id {text:?} can't be part of a path")));
    }
    let (mut in_path, mut in_query) = (escape_in_path(text), http::escape(text));
    if let Id::Given(_) = id {
        (in_path, in_query) = (in_path.replace("%25", "%"), in_query.replace("%25", "%"));
    }
    Ok(path.replace(PLACEHOLDER, &in_path) + &query.replace(PLACEHOLDER, &in_query))
}

/// Escapes an id but keeps its slashes, since many APIs use ids such as `teams/red/keys/1`.
fn escape_in_path(id: &str) -> String {
    const STRUCTURAL: &AsciiSet = &CONTROLS.add(b'%').add(b'?').add(b'#');
    if id.split('/').any(|segment| matches!(segment, "." | "..")) {
        return http::escape(id);
    }
    utf8_percent_encode(id, STRUCTURAL).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_id_goes_before_the_query() {
        assert_eq!(member_of("/things"), "/things/{id}");
        assert_eq!(member_of("/things/{id}/spec"), "/things/{id}/spec");
        assert_eq!(with_query(&member_of("/things?a=1"), Some("b=2")), "/things/{id}?a=1&b=2");
    }

    #[test]
    fn an_id_stays_text() {
        for (id, expected) in [
            (Id::Learned("teams/a@b:1"), "/x/teams/a@b:1?id=teams%2Fa%40b%3A1"),
            (Id::Learned("a?b#c&d%2F"), "/x/a%3Fb%23c&d%252F?id=a%3Fb%23c%26d%252F"),
            (Id::Learned("../admin"), "/x/..%2Fadmin?id=..%2Fadmin"),
            (Id::Given("group%2Fproject"), "/x/group%2Fproject?id=group%2Fproject"),
        ] {
            assert_eq!(fill("/x/{id}?id={id}", id).unwrap(), expected);
        }
        assert!(fill("/x/{id}", Id::Learned("..")).is_err());
    }
}
