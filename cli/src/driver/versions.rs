//! The engine's version constraints.

/// Whether `version`, a release, satisfies `constraints`. `None` if either can't be read.
pub fn satisfies(version: &str, constraints: &str) -> Option<bool> {
    let version = (padded(&numbers(version)?), true);
    constraints.split(',').try_fold(true, |so_far, constraint| {
        let constraint = constraint.trim();
        let (operator, bound) =
            constraint.split_at(constraint.find(|c: char| c.is_ascii_digit() || c == 'v')?);
        let (release, is_release) =
            bound.split_once('-').map_or((bound, true), |(release, _)| (release, false));
        let given = numbers(release)?;
        let bound = (padded(&given), is_release);
        let holds = match operator.trim() {
            "" | "=" => version == bound,
            "!=" => version != bound,
            ">" => version > bound,
            ">=" => version >= bound,
            "<" => version < bound,
            "<=" => version <= bound,
            "~>" => version >= bound && version.0.starts_with(&given[..(given.len() - 1).max(1)]),
            _ => return None,
        };
        Some(so_far && holds)
    })
}

/// A release that satisfies all `constraints`: the first of `preferred` that does, else one at or
/// just past a bound.
pub fn choose<'a>(
    preferred: impl Iterator<Item = &'a str>,
    constraints: &[&str],
) -> Option<String> {
    let bounds = constraints.iter().flat_map(|it| it.split(',')).filter_map(|constraint| {
        let bound = constraint.trim_matches(|c: char| !c.is_ascii_digit());
        numbers(bound.split('-').next()?)
    });
    let near = bounds.map(|bound| padded(&bound)).flat_map(|[major, minor, patch]| {
        [[major, minor, patch], [major, minor, patch.saturating_add(1)]]
    });
    let preferred = preferred.filter_map(numbers).map(|version| padded(&version));
    // To the engine, 0.0.0 means no version.
    let releases = preferred.chain(near).chain([[0, 0, 1]]).filter(|it| *it != [0; 3]);
    releases
        .map(|[major, minor, patch]| format!("{major}.{minor}.{patch}"))
        .find(|version| constraints.iter().all(|it| satisfies(version, it) != Some(false)))
}

fn numbers(version: &str) -> Option<Vec<u64>> {
    version.trim_start_matches('v').split('.').map(|number| number.parse().ok()).collect()
}

fn padded(numbers: &[u64]) -> [u64; 3] {
    std::array::from_fn(|position| numbers.get(position).copied().unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::satisfies;

    #[test]
    fn constraints_mean_what_they_do_to_the_engine() {
        for holds in [
            "3.0.0",
            "= 3.0",
            "~> 3.0",
            "~>3.0.0",
            "~> 3",
            ">= 1.20, < 4",
            "!= 2.0.1",
            "> 3.0.0-rc1",
        ] {
            assert_eq!(satisfies("3.0.0", holds), Some(true), "{holds}");
        }
        for fails in ["2.0.1", "~> 2.0", "~> 3.1", "~> 3.0.1", ">= 1, < 3", "!= 3.0.0", "3.0.0-rc1"]
        {
            assert_eq!(satisfies("3.0.0", fails), Some(false), "{fails}");
        }
        assert_eq!(satisfies("3.0.0", "latest"), None);
    }
}
