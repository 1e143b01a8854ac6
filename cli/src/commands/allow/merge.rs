//! Joins entries that are alike. One for each object would be narrower, but would have to grow with
//! every new object.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use toml_edit::{Array, Value};

use super::proposals::Wish;
use crate::project::edit::spell;

/// This many files in a folder, or paths of one shape, are taken for a series.
const SERIES: usize = 3;

/// `is_harmless` says whether an entry has no risk.
pub fn merged(mut wishes: Vec<Wish>, is_harmless: impl Fn(&str, &Value) -> bool) -> Vec<Wish> {
    join_methods(&mut wishes);
    let widened = Vec::from_iter(wishes.iter().map(wider_forms));
    let mut counts = BTreeMap::<_, usize>::new();
    for (wish, forms) in wishes.iter().zip(&widened) {
        forms
            .iter()
            .for_each(|form| *counts.entry((wish.key.clone(), spell(form))).or_default() += 1);
    }
    // Judging a folder walks it, so each is judged once.
    let mut verdicts = BTreeMap::new();
    for (wish, forms) in wishes.iter_mut().zip(widened) {
        let mut fits = |form: &Value| {
            let name = (wish.key.clone(), spell(form));
            counts[&name] >= SERIES
                && *verdicts
                    .entry(name)
                    .or_insert_with(|| wish.key != "allow_dirs" || is_harmless(&wish.key, form))
        };
        if let Some(form) = forms.into_iter().find(&mut fits) {
            wish.entry = form;
        }
    }
    drop_covered_files(&mut wishes);
    wishes
}

/// Gives the entries for one host and path the same list of methods.
fn join_methods(wishes: &mut [Wish]) {
    let host = |wish: &Wish| {
        Some(field(&wish.entry, "host")?.as_str()?.to_owned()).filter(|_| wish.key == "allow_hosts")
    };
    let mut methods = BTreeMap::<_, Array>::new();
    for wish in &*wishes {
        if let Some((host, own)) =
            host(wish).zip(field(&wish.entry, "methods").and_then(Value::as_array))
        {
            methods.entry(host).or_default().extend(own.iter().cloned());
        }
    }
    for wish in wishes {
        let all = host(wish).and_then(|host| methods.get(&host));
        if let Some((own, all)) =
            wish.entry.as_inline_table_mut().and_then(|it| it.get_mut("methods")).zip(all)
        {
            *own = all.clone().into();
        }
    }
}

/// Returns a file's folder, or a rule with a wildcard for one segment. The last segment of a rule's
/// path often names the action, so it stays.
fn wider_forms(wish: &Wish) -> Vec<Value> {
    let Some(path) = path_of(&wish.entry) else { return Vec::new() };
    let paths = match &*wish.key {
        "allow_dirs" => Vec::from_iter(
            Path::new(path)
                .parent()
                .and_then(Path::to_str)
                .filter(|it| !it.is_empty())
                .map(String::from),
        ),
        "reads" | "plan_writes" => {
            let segments = Vec::from_iter(path.split('/'));
            let with_wildcard =
                |place| [&segments[..place], &["*"], &segments[place + 1..]].concat().join("/");
            (2..segments.len().saturating_sub(1).min(16)).map(with_wildcard).collect()
        }
        _ => Vec::new(),
    };
    let with_path = |path: String| match wish.entry.clone() {
        Value::InlineTable(mut table) => {
            table.insert("path", path.into());
            table.into()
        }
        _ => path.into(),
    };
    paths.into_iter().map(with_path).collect()
}

/// Drops the entry that only reads a file if another writes it, since a write looks first.
fn drop_covered_files(wishes: &mut Vec<Wish>) {
    let writes = wishes.iter().filter(|it| it.key == "allow_dirs" && !it.entry.is_str());
    let written = BTreeSet::from_iter(writes.filter_map(|it| path_of(&it.entry).map(String::from)));
    wishes.retain(|it| {
        it.key != "allow_dirs" || !it.entry.as_str().is_some_and(|path| written.contains(path))
    });
}

fn field<'a>(entry: &'a Value, name: &str) -> Option<&'a Value> {
    entry.as_inline_table()?.get(name)
}

fn path_of(entry: &Value) -> Option<&str> {
    field(entry, "path").unwrap_or(entry).as_str()
}
