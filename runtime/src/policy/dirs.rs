use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Deserializer, de};

use super::ParseError;

/// An entry of `allow_dirs`: a folder with all that is under it, or one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DirGrant {
    pub(crate) path: PathBuf,
    pub(crate) write: bool,
    /// The provider may also change it in a plan.
    pub(crate) plan_writes: bool,
}

impl DirGrant {
    /// A grant to read `path`, and with `write` also to change it during an apply.
    pub fn new(path: impl Into<PathBuf>, write: bool) -> Result<Self, ParseError> {
        let path = path.into();
        let text = path.to_string_lossy();
        let problem = if text.trim().is_empty() || text.contains('\0') {
            "is not a path; \".\" is the folder of tfbox.toml"
        } else if path.starts_with("~") {
            "starts with ~, which is not expanded; write the whole path"
        } else if path.iter().any(|name| name.as_encoded_bytes().starts_with(b"*")) {
            "has a wildcard; name the folder, which grants all that is under it"
        } else {
            return Ok(Self { path, write, plan_writes: false });
        };
        Err(ParseError(format!("{text:?} {problem}")))
    }
}

/// Prints the entry as TOML.
impl fmt::Display for DirGrant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = crate::text::quoted(&self.path.to_string_lossy());
        match (self.write, self.plan_writes) {
            (_, true) => write!(f, "{{ path = {path}, write = true, plan_writes = true }}"),
            (true, _) => write!(f, "{{ path = {path}, write = true }}"),
            _ => f.write_str(&path),
        }
    }
}

impl<'de> Deserialize<'de> for DirGrant {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Visitor)
    }
}

struct Visitor;

impl<'de> de::Visitor<'de> for Visitor {
    type Value = DirGrant;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a path, or a table such as { path = "out", write = true }"#)
    }

    fn visit_str<E: de::Error>(self, path: &str) -> Result<DirGrant, E> {
        DirGrant::new(path, false).map_err(E::custom)
    }

    fn visit_map<M: de::MapAccess<'de>>(self, map: M) -> Result<DirGrant, M::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Table {
            path: PathBuf,
            write: Option<bool>,
            #[serde(default)]
            plan_writes: bool,
        }
        let Table { path, write, plan_writes } =
            Table::deserialize(de::value::MapAccessDeserializer::new(map))?;
        if plan_writes && write == Some(false) {
            return Err(de::Error::custom("`plan_writes = true` contradicts `write = false`"));
        }
        let grant = DirGrant::new(path, write.unwrap_or(plan_writes)).map_err(de::Error::custom)?;
        Ok(DirGrant { plan_writes, ..grant })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::Policy;

    fn parse(entry: &str) -> Result<DirGrant, toml::de::Error> {
        toml::from_str(&format!("allow_dirs = [{entry}]"))
            .map(|it: Policy| it.allow_dirs[0].clone())
    }

    #[test]
    fn a_grant_is_read_only_unless_it_says_so() {
        assert!(!parse(r#""in""#).unwrap().write);
        assert!(!parse(r#"{ path = "in" }"#).unwrap().write);
        assert!(parse(r#"{ path = "out", write = true }"#).unwrap().write);
    }

    #[test]
    fn writing_in_a_plan_takes_a_key_of_its_own() {
        assert!(!parse(r#"{ path = "out", write = true }"#).unwrap().plan_writes);
        let grant = parse(r#"{ path = "out", plan_writes = true }"#).unwrap();
        assert!(grant.write && grant.plan_writes);
        assert_eq!(parse(&grant.to_string()).unwrap(), grant);
        assert!(parse(r#"{ path = "out", write = false, plan_writes = true }"#).is_err());
    }

    #[test]
    fn a_printed_grant_reads_back() {
        for write in [false, true] {
            let grant = DirGrant::new("a \"b\"\\\n\u{1b}é", write).unwrap();
            assert_eq!(parse(&grant.to_string()).unwrap(), grant);
        }
    }

    #[test]
    fn what_would_silently_grant_nothing_is_refused() {
        for entry in [r#""""#, r#""~/x""#, r#""out/*""#, r#"{ path = "x", writes = true }"#, "1"] {
            assert!(parse(entry).is_err(), "{entry}");
        }
    }
}
