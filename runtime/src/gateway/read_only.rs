//! Denies writes outside an apply, and suggests the narrowest rule that would allow one.

use http::Method;

use super::family::{self, Effect};
use super::{Failure, Request};
use crate::mask::{MASK, Masker};
use crate::operation::{Advice, Remedy, Verb};
use crate::policy::{Grant, PathPattern, may_climb};
use crate::text;

/// The fields that select an operation among those sharing a URL, in lower case without `_` or `-`.
const SELECTORS: &str = "act action call check cmd command comp do dry dryrun func function granttype \
    method mode op operation preview procedure requesttype restype rpc service simulate task test \
    type validate validateonly verb";

/// Name suffixes of the headers that select an operation.
const HEADER_SELECTORS: [&str; 6] =
    ["action", "command", "dry-run", "method", "operation", "target"];

const MAX_VALUE: usize = 200;

pub(super) fn check(
    request: &Request,
    is_applying: bool,
    advice: Advice,
    masker: Masker,
) -> Result<(), Failure> {
    if !request.is_write() || request.is_plan_write || is_applying {
        return Ok(());
    }
    let asked = format!("{}, a write, while {}", request.summary, advice.label);
    let mut rule = suggest_rule(request, advice, masker);
    if advice.label.verb == Verb::Background {
        rule.text += "\nNo create, update or delete sent it. If the provider hands their writes to a worker, \
                 let one run at a time instead:\n  parallel_writes = false";
    }
    Err(Failure::Denied { asked, remedy: rule })
}

fn suggest_rule(request: &Request, advice: Advice, masker: Masker) -> Remedy {
    if request.effect == Some(Effect::Mutation) {
        return "It is a GraphQL mutation, or tfbox can't tell that it is not. No `reads` rule allows \
                one. If it only logs in, name it in `plan_writes`."
            .into();
    }
    if request.methods().iter().any(|it| *it != request.method && !it.is_safe()) {
        return "It asks to be taken for a write of another method, so no rule allows it.".into();
    }
    let path = family::wider_path(request).map_or_else(|| request.path_pattern(masker), Into::into);
    if path.parse::<PathPattern>().is_err() || may_climb(request.target.path()) {
        return "A server could read its path as another, so no rule on a path allows it.".into();
    }
    // A method other than POST commonly shares its URL with the object's update or delete.
    let (key, caution) = match request.effect.is_none() && request.method == Method::POST {
        true => ("reads", "only if it changes nothing"),
        false => ("plan_writes", "only if a plan may make this change"),
    };
    let mut lines = vec![
        format!("method = {}", quoted(request.method.as_str())),
        format!("path = {}", quoted(&path)),
        "exact = true".into(),
    ];
    let host = request.origin.to_string();
    lines.extend(
        (masker.sensitive.hide(&host) == host).then(|| format!("host = {}", quoted(&host))),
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
    lines.extend(table(masker, "header", headers, |name| request.header_values(name)));
    lines.extend(table(masker, "query", query.iter().cloned(), |name| request.query_values(name)));
    lines.extend(table(masker, "form", form, |name| request.fields(name)));
    lines.extend(table(masker, "json", json, |name| request.json_fields(name)));
    let header = format!("[[providers.{}.{key}]]   # {caution}", advice.provider);
    let grant = Grant::new(key, format!("{{ {} }}", lines.join(", ")));
    advice.to_grant(&format!("{header}\n  {}", lines.join("\n  ")), grant)
}

fn table(
    masker: Masker,
    key: &str,
    names: impl Iterator<Item = String>,
    values: impl Fn(&str) -> Vec<String>,
) -> Option<String> {
    let names = std::collections::BTreeSet::from_iter(names.take(8));
    let entries = names
        .iter()
        .filter(|name| masker.mask_request(name, MAX_VALUE) == **name)
        .filter_map(|name| {
            let value = values(name).pop()?;
            let shown = masker.mask_request(&value, MAX_VALUE);
            // A masked or truncated part becomes a wildcard. A trailing `*` that the guest sent is
            // dropped, since the rule would read it as a wildcard too.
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

fn quoted(value: &str) -> String {
    text::quoted(&text::line(value, 1000))
}

#[cfg(test)]
mod tests;
