//! The narrowest rule that would let a request through in a plan.

use http::Method;

use super::Request;
use super::family::{self, Effect};
use crate::mask::MASK;
use crate::operation::Operation;
use crate::text;

/// The fields by which APIs tell the calls to one URL apart, in lower case and without `_` or `-`.
const SELECTORS: &str = "act action call check cmd command comp do dry dryrun func function granttype \
    method mode op operation preview procedure requesttype restype rpc service simulate task test \
    type validate validateonly verb";

/// How the names of the headers that do so end.
const HEADER_SELECTORS: [&str; 6] =
    ["action", "command", "dry-run", "method", "operation", "target"];

const MAX_VALUE: usize = 200;

pub(super) fn for_a_plan(operation: &Operation, request: &Request) -> String {
    if request.effect == Some(Effect::Mutation) {
        return "It is a GraphQL mutation, or tfbox can't tell that it is not. No `reads` rule allows \
                one. If it only logs in, name it in `plan_writes`."
            .into();
    }
    if request.methods().iter().any(|it| *it != request.method && !it.is_safe()) {
        return "It asks to be taken for a write of another method, so no rule allows it.".into();
    }
    // Another method commonly shares its URL with the object's update or delete.
    let (key, caution) = match request.effect.is_none() && request.method == Method::POST {
        true => ("reads", "only if it changes nothing"),
        false => ("plan_writes", "only if a plan may make this change"),
    };
    let mut lines = vec![
        format!("[[providers.{}.{key}]]   # {caution}", operation.context.name),
        format!("method = {}", quoted(request.method.as_str())),
        format!("path = {}", quoted(&request.path_pattern(operation))),
        "exact = true".into(),
    ];
    let host = request.origin.to_string();
    lines.extend(
        (operation.context.run.hide_sensitive(&host) == host)
            .then(|| format!("host = {}", quoted(&host))),
    );
    let is_graphql = family::is_graphql_query(request);
    lines.extend(is_graphql.then(|| "graphql = true".into()));

    let is_selector = |name: &str| {
        let name = name.to_ascii_lowercase().replace(['_', '-'], "");
        SELECTORS.split(' ').any(|it| it == name)
    };
    let headers = request.headers.keys().map(|name| name.to_string());
    let headers = headers.filter(|name| HEADER_SELECTORS.iter().any(|end| name.ends_with(end)));
    // A field with no value, such as `?search`, can only be a selector.
    let query = request.query().filter(|(name, value)| is_selector(name) || value.is_empty());
    let query = Vec::from_iter(query.map(|(name, _)| name.into_owned()));
    let form = request.form().map(|(name, _)| name.into_owned());
    let form = form.filter(|name| is_selector(name) && !query.contains(name));
    let json = request.json_names().into_iter().filter(|name| is_selector(name));
    lines.extend(table(operation, "header", headers, |name| request.header_values(name)));
    lines.extend(table(operation, "query", query.iter().cloned(), |name| {
        request.query_values(name)
    }));
    lines.extend(table(operation, "form", form, |name| request.fields(name)));
    lines.extend(table(operation, "json", json, |name| request.json_fields(name)));
    operation.advice_to_write(&lines.join("\n  "))
}

fn table(
    operation: &Operation,
    key: &str,
    names: impl Iterator<Item = String>,
    values: impl Fn(&str) -> Vec<String>,
) -> Option<String> {
    let names = std::collections::BTreeSet::from_iter(names.take(8));
    let entries =
        names.iter().filter(|name| operation.shown(name, MAX_VALUE) == **name).filter_map(|name| {
            let value = values(name).pop()?;
            let shown = operation.shown(&value, MAX_VALUE);
            // What can't be shown becomes a wildcard. The guest's own `*` must not, so no value may end in one.
            let pattern = match shown.split_once(MASK).or_else(|| shown.split_once('…')) {
                _ if shown == value => value.trim_end_matches('*').into(),
                start => format!("{}*", start?.0),
            };
            let is_bare = !name.is_empty()
                && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it));
            Some(format!(
                "{} = {}",
                if is_bare { name.clone() } else { quoted(name) },
                quoted(&pattern)
            ))
        });
    let entries = Vec::from_iter(entries);
    (!entries.is_empty()).then(|| format!("{key} = {{ {} }}", entries.join(", ")))
}

/// A JSON string is also a TOML one.
pub(super) fn quoted(value: &str) -> String {
    serde_json::Value::from(text::line(value, 1000)).to_string()
}
