use std::fmt;
use std::str::FromStr;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde::Deserialize;

use super::ParseError;

/// Matches the leading segments of a URL's path. `*` is any one segment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct PathPattern(Vec<String>);

impl PathPattern {
    /// The part of `path` that matches, in one spelling.
    pub(crate) fn matched(&self, path: &str) -> Option<String> {
        let mut segments = segments(path);
        let mut matched = String::new();
        for wanted in &self.0 {
            let segment = segments.next().filter(|segment| wanted == "*" || wanted == segment)?;
            matched += &format!("/{segment}");
        }
        Some(matched)
    }

    /// Whether `path` is under the pattern however a server reads it. For rules that grant.
    pub(crate) fn confines(&self, path: &str) -> bool {
        self.0.is_empty() || (self.matched(path).is_some() && !may_climb(path))
    }
}

fn segments(path: &str) -> impl Iterator<Item = String> {
    path.split('/').filter(|segment| !segment.is_empty()).map(decode)
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// Some servers take `%2e%2e`, `..;`, `..\` or a doubly escaped form for the parent folder, and
/// a leading `//` for the start of a host.
fn may_climb(path: &str) -> bool {
    path.starts_with("//") || decode(&decode(path)).split(['/', '\\', ';']).any(|part| part == "..")
}

impl FromStr for PathPattern {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let pattern: Vec<_> = segments(text.trim()).collect();
        let problem = if text.contains(['?', '#']) {
            "it can't have a query or a fragment"
        } else if text.contains("://") {
            "leave out the scheme and the host"
        } else if pattern.iter().any(|segment| segment != "*" && segment.contains('*')) {
            "a * stands for one whole segment"
        } else if pattern.iter().any(|segment| segment == "." || segment == "..") {
            "it can't have . or .. as a segment"
        } else {
            return Ok(Self(pattern));
        };
        Err(ParseError(format!("{text:?} is not a path pattern: {problem}")))
    }
}

impl TryFrom<String> for PathPattern {
    type Error = ParseError;

    fn try_from(text: String) -> Result<Self, ParseError> {
        text.parse()
    }
}

impl fmt::Display for PathPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SPECIAL: &AsciiSet = &CONTROLS.add(b'%').add(b'/').add(b'?').add(b'#').add(b' ');
        self.0
            .iter()
            .try_for_each(|segment| write!(f, "/{}", utf8_percent_encode(segment, SPECIAL)))
    }
}
