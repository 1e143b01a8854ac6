//! Versions and their constraints, as the engine reads them.

use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub struct Version {
    numbers: [u64; 3],
    prerelease: String,
    build: String,
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        Some(Self::with_length(text)?.0)
    }

    /// Parses a version, and also returns how many numbers it had. Missing numbers are zero.
    fn with_length(text: &str) -> Option<(Self, usize)> {
        let text = text.trim().trim_start_matches('v');
        if !text.chars().all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c)) {
            return None;
        }
        let (text, build) = text.split_once('+').unwrap_or((text, ""));
        let (text, prerelease) = text.split_once('-').unwrap_or((text, ""));
        let given: Vec<u64> = text.split('.').map(|it| it.parse().ok()).collect::<Option<_>>()?;
        let mut numbers = [0; 3];
        numbers.get_mut(..given.len())?.copy_from_slice(&given);
        Some((Self { numbers, prerelease: prerelease.into(), build: build.into() }, given.len()))
    }

    /// To the engine, 0.0.0 means no version.
    pub fn is_specified(&self) -> bool {
        self.numbers != [0; 3] || self.is_prerelease()
    }

    pub fn is_prerelease(&self) -> bool {
        !self.prerelease.is_empty()
    }

    /// Returns whether the version satisfies `constraint`, or `None` if that doesn't parse.
    pub fn meets(&self, constraint: &str) -> Option<bool> {
        bounds(constraint).try_fold(true, |so_far, bound| {
            let (operator, bound, length) = bound?;
            let order = self.precedence().cmp(&bound.precedence());
            let fixed = (length - 1).max(1);
            let holds = match operator {
                "" | "=" => *self == bound,
                "!=" => *self != bound,
                ">" => order.is_gt(),
                ">=" => order.is_ge(),
                "<" => order.is_lt(),
                "<=" => order.is_le(),
                "~>" => order.is_ge() && self.numbers[..fixed] == bound.numbers[..fixed],
                _ => return None,
            };
            Some(so_far && holds)
        })
    }

    /// Returns whether the engine could select this version. A prerelease must be named exactly.
    pub fn is_allowed_by<'a>(&self, constraints: impl Iterator<Item = &'a str> + Clone) -> bool {
        let mut all = constraints.clone().flat_map(bounds).flatten();
        let is_named = all.any(|(operator, it, _)| matches!(operator, "" | "=") && it == *self);
        (is_named || !self.is_prerelease())
            && constraints.into_iter().all(|it| self.meets(it) == Some(true))
    }

    /// Returns a sort key. A prerelease precedes its release, and numeric parts precede others.
    pub fn precedence(&self) -> impl Ord {
        let parts = self.prerelease.split('.').map(|part| part.parse::<u64>().map_err(|_| part));
        (self.numbers, !self.is_prerelease(), parts.collect::<Vec<_>>())
    }
}

/// Parses each bound into its operator, its version, and how many numbers that version had.
fn bounds(constraint: &str) -> impl Iterator<Item = Option<(&str, Version, usize)>> {
    constraint.split(',').map(|bound| {
        let (operator, version) = bound.split_at(bound.find(char::is_alphanumeric)?);
        let (version, length) = Version::with_length(version)?;
        Some((operator.trim(), version, length))
    })
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.numbers;
        write!(f, "{major}.{minor}.{patch}")?;
        let extras = [('-', &self.prerelease), ('+', &self.build)];
        let mut extras = extras.iter().filter(|(_, text)| !text.is_empty());
        extras.try_for_each(|(sign, text)| write!(f, "{sign}{text}"))
    }
}

#[cfg(test)]
mod tests {
    use super::Version;

    fn is_allowed(version: &str, constraints: &str) -> bool {
        Version::parse(version).unwrap().is_allowed_by(constraints.split(';'))
    }

    #[test]
    fn constraints_mean_what_they_do_to_the_engine() {
        for holds in
            ["3.0.0", "= 3.0", "~> 3.0", "~>3.0.0", "~> 3", ">= 1.20, < 4", "!= 2.0.1", "> 3.0.0-a"]
        {
            assert!(is_allowed("3.0.0", holds), "{holds}");
        }
        for fails in ["2.0.1", "~> 2", "~> 3.1", "~> 3.0.1", ">= 1; < 3", "!= 3.0.0", "3.0.0-rc1"] {
            assert!(!is_allowed("3.0.0", fails), "{fails}");
        }
    }

    #[test]
    fn a_prerelease_is_allowed_only_where_a_constraint_names_it() {
        for holds in ["3.1.0-rc.10", "= 3.1.0-rc.10; ~> 3.0", "3.1.0-rc.10, > 3.1.0-rc.9, < 3.1"] {
            assert!(is_allowed("3.1.0-rc.10", holds), "{holds}");
        }
        for fails in ["~> 3.0", ">= 3.1.0-rc.10", "3.1.0", "3.1.0-rc.10; >= 3.1.0"] {
            assert!(!is_allowed("3.1.0-rc.10", fails), "{fails}");
        }
    }

    #[test]
    fn other_text_is_no_version_and_no_constraint() {
        for text in ["", "latest", "1.2.3.4", "1..2", "1.0.0-../x", "99999999999999999999", "é"] {
            assert_eq!(Version::parse(text), None, "{text}");
            assert_eq!(Version::parse("3").unwrap().meets(text), None, "{text}");
        }
    }
}
