use std::fmt;
use std::str::FromStr;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde::Deserialize;

use super::ParseError;

/// Matches the leading segments of a URL's path, or the whole path if it has a `**`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct PathPattern(Vec<Segment>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Segment {
    /// One segment, as the literal parts between its `*` wildcards.
    One(Vec<String>),
    /// `**`, which matches any number of segments.
    Any,
}

impl PathPattern {
    /// Returns the part of `path` that matches, in canonical form.
    pub(crate) fn matched(&self, path: &str) -> Option<String> {
        let length = if self.is_anchored() { usize::MAX } else { self.0.len() };
        let segments = Vec::from_iter(raw_segments(path).take(length).map(decode));
        matches(&self.0, &segments).then(|| segments.iter().map(|it| format!("/{it}")).collect())
    }

    /// Whether nothing in `path` follows the part that matches.
    pub(crate) fn matches_whole(&self, path: &str) -> bool {
        matches(&self.0, &Vec::from_iter(raw_segments(path).map(decode)))
    }

    /// Returns whether `path` stays under the pattern however a server parses it. Grants use this.
    pub(crate) fn confines(&self, path: &str) -> bool {
        self.0.is_empty() || (self.matched(path).is_some() && !may_climb(path))
    }

    /// Returns whether this pattern matches every path that `other` does, or false if unsure.
    pub(crate) fn includes(&self, other: &Self) -> bool {
        let own = self.0.strip_suffix(&[Segment::Any]).unwrap_or(&self.0);
        let includes = |(own, other): (&Segment, &Segment)| match other {
            Segment::One(parts) => own != &Segment::Any && own.matches(&parts.join("*")),
            Segment::Any => false,
        };
        // Only the empty pattern allows a path that may climb, so even `**` is narrower.
        let fits = own.len() <= other.0.len() && !other.0.is_empty();
        self == other || fits && own.iter().zip(&other.0).all(includes)
    }

    fn is_anchored(&self) -> bool {
        self.0.contains(&Segment::Any)
    }
}

/// Matches each `**` lazily. Only the latest `**` ever backtracks, so no path makes this slow.
fn matches(pattern: &[Segment], segments: &[String]) -> bool {
    let (mut wanted, mut position, mut last_any) = (0, 0, None);
    while let Some(segment) = segments.get(position) {
        match (pattern.get(wanted), last_any) {
            (Some(Segment::Any), _) => {
                wanted += 1;
                last_any = Some((wanted, position));
            }
            (Some(one), _) if one.matches(segment) => {
                (wanted, position) = (wanted + 1, position + 1)
            }
            (_, Some((after, taken))) => {
                (wanted, position) = (after, taken + 1);
                last_any = Some((after, position));
            }
            (_, None) => return false,
        }
    }
    pattern[wanted..].iter().all(|rest| *rest == Segment::Any)
}

impl Segment {
    fn matches(&self, segment: &str) -> bool {
        let Self::One(parts) = self else { return true };
        match &parts[..] {
            [] => false,
            [whole] => whole == segment,
            [first, last] if first.is_empty() && last.is_empty() => true,
            // Some servers end a segment at one of these characters, and never see what follows.
            _ if segment.contains([';', '?', '#']) => false,
            [first, middle @ .., last] => {
                let inner = segment.strip_prefix(first).and_then(|it| it.strip_suffix(last));
                let find = |rest, part: &String| Some(str::split_once(rest, part)?.1);
                inner.and_then(|inner| middle.iter().try_fold(inner, find)).is_some()
            }
        }
    }
}

fn raw_segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// Returns whether a server could read `path` as a traversal. Some treat `%2e%2e`, `..;`, `..\` or
/// a double-escaped form as the parent folder, and a leading `//` as the start of a host.
pub(crate) fn may_climb(path: &str) -> bool {
    path.starts_with("//") || decode(&decode(path)).split(['/', '\\', ';']).any(|part| part == "..")
}

impl FromStr for PathPattern {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let segments = || raw_segments(text.trim());
        let problem = if text.contains(['?', '#']) {
            "it can't have a query or a fragment"
        } else if text.contains("://") {
            "leave out the scheme and the host"
        } else if segments().any(|segment| segment != "**" && segment.contains("**")) {
            "a ** stands for whole segments, so it needs a / on either side"
        } else if segments().map(decode).any(|segment| segment == "." || segment == "..") {
            "it can't have . or .. as a segment"
        } else {
            let parse = |segment| match segment {
                "**" => Segment::Any,
                _ => Segment::One(segment.split('*').map(decode).collect()),
            };
            return Ok(Self(segments().map(parse).collect()));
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
        const SPECIAL: &AsciiSet =
            &CONTROLS.add(b'%').add(b'/').add(b'?').add(b'#').add(b' ').add(b'*');
        self.0.iter().try_for_each(|segment| match segment {
            Segment::Any => f.write_str("/**"),
            Segment::One(parts) => {
                let parts = parts.iter().map(|it| utf8_percent_encode(it, SPECIAL).to_string());
                write!(f, "/{}", Vec::from_iter(parts).join("*"))
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern(text: &str) -> PathPattern {
        text.parse().unwrap()
    }

    #[test]
    fn wildcards_stand_for_segments_and_for_parts_of_one() {
        for (text, path, is_match) in [
            ("/v1/**/*:get", "/v1/a/b/c:get", true),
            ("/v1/**/*:get", "/v1/c:get", true),
            ("/v1/**/*:get", "/v1/a:get/b:get", true),
            ("/v1/**/*:get", "/v1/a:get/b:set", false),
            ("/v1/**/*:get", "/v1/things;:get", false),
            ("/v1/**/*:get", "/v1/a/../../b:get", false),
            ("/**/list*", "/a/listKeys", true),
            ("/**/list*", "/lists/1", false),
            ("/a/**", "/a", true),
            ("/a/**/b/**/c", "/a/b/x/b/c", true),
            ("/v*/a*b*a", "/v2/aba/below", true),
            ("/a*a", "/a", false),
            ("/%2A", "/a", false),
            ("/%2A", "/*", true),
        ] {
            assert_eq!(pattern(text).confines(path), is_match, "{text} on {path}");
            assert_eq!(pattern(text).to_string(), text);
        }
        assert!("/a**".parse::<PathPattern>().is_err());
    }

    #[test]
    fn one_segment_does_not_include_any_number() {
        assert!(pattern("/a/**").includes(&pattern("/a/**/c")));
        assert!(pattern("/a/*").includes(&pattern("/a/b*/c")));
        assert!(!pattern("/a/*/c").includes(&pattern("/a/**/c")));
        assert!(!pattern("/**/c").includes(&pattern("/a/c")));
    }
}
