//! The AWS operations whose verb or method doesn't say what they do. `scripts/aws_operations.py`
//! generates the table.

use std::collections::HashMap;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;

use crate::gateway::Request;
use crate::gateway::family::Issue;

/// Name prefixes of the read-only actions.
const READ_VERBS: &str =
    "AdminGet AdminList BatchDescribe BatchGet Describe Get Head List Lookup Query Scan Search";

static SERVICES: LazyLock<HashMap<&str, Service>> = LazyLock::new(|| {
    let mut services: HashMap<_, Service> = HashMap::new();
    for line in include_str!("operations.txt").lines() {
        let words = Vec::from_iter(line.split(' '));
        match words[..] {
            [service, "only", "REST"] => services.entry(service).or_default().is_only_rest = true,
            [service, "action", name, kind] => {
                services.entry(service).or_default().actions.push((name, Kind::of(kind)))
            }
            [service, method, template, kind] => {
                let (path, query) = template.split_once('?').unwrap_or((template, ""));
                services.entry(service).or_default().routes.push(Route {
                    method,
                    path,
                    query,
                    kind: Kind::of(kind),
                });
            }
            _ => {}
        }
    }
    // Customers' own APIs are signed under this name too.
    services.entry("execute-api").or_default().routes.clear();
    services
});

#[derive(Default)]
pub(super) struct Service {
    pub(super) is_only_rest: bool,
    actions: Vec<(&'static str, Kind)>,
    routes: Vec<Route>,
}

#[derive(Clone, Copy)]
pub(super) struct Kind {
    pub(super) is_read: bool,
    pub(super) issues: Option<Issue>,
}

struct Route {
    method: &'static str,
    path: &'static str,
    /// The query fields that select this route.
    query: &'static str,
    kind: Kind,
}

impl Kind {
    fn of(text: &str) -> Self {
        let issues = text.split_once('+').map(|(_, what)| match what {
            "keys" => Issue::AwsKeys,
            _ => Issue::ForOthers,
        });
        Self { is_read: text.starts_with("read"), issues }
    }
}

impl Service {
    /// Looks a service up by its signing name.
    pub(super) fn named(name: &str) -> &'static Self {
        static OTHER: LazyLock<Service> = LazyLock::new(Service::default);
        SERVICES.get(name).unwrap_or(&OTHER)
    }

    /// Classifies an action. An emulator may route by the action alone, so another service's entry
    /// counts too.
    pub(super) fn action(&self, name: &str) -> Kind {
        let entry = |service: &Self| service.actions.iter().find(|it| it.0 == name).map(|it| it.1);
        let has_verb =
            |verb| name.strip_prefix(verb).is_some_and(|it| !it.starts_with(char::is_lowercase));
        let strictest = || {
            let entries = SERVICES.values().filter_map(entry);
            entries.max_by_key(|it| (!it.is_read, it.issues == Some(Issue::ForOthers)))
        };
        entry(self)
            .or_else(strictest)
            .unwrap_or_else(|| Kind { is_read: READ_VERBS.split(' ').any(has_verb), issues: None })
    }

    /// Whether the most specific matching route is a read. In a tie, the write wins.
    pub(super) fn route(&self, request: &Request) -> Option<bool> {
        let path = request.target.path();
        let matching = self.routes.iter().filter(|it| it.matches(request, path, !it.kind.is_read));
        let best = matching.max_by_key(|it| (it.specificity(), !it.kind.is_read))?;
        Some(best.kind.is_read && (request.method.is_safe() || !crate::policy::may_climb(path)))
    }

    pub(super) fn route_issues(&self, request: &Request) -> impl Iterator<Item = Issue> {
        // An S3 bucket's name may be in the host instead.
        let paths = [request.target.path().into(), format!("/bucket{}", request.target.path())];
        let is_match =
            move |route: &&Route| paths.iter().any(|path| route.matches(request, path, true));
        self.routes.iter().filter(is_match).filter_map(|it| it.kind.issues)
    }
}

impl Route {
    /// If `is_loose`, every spelling that a server might take for this route matches.
    fn matches(&self, request: &Request, path: &str, is_loose: bool) -> bool {
        let has_field = |(name, wanted): (_, _)| {
            let values =
                Vec::from_iter(request.query().filter(|it| it.0 == name).map(|it| it.1 == wanted));
            values.contains(&true) && (is_loose || !values.contains(&false))
        };
        let is_same = |wanted: &str, segment: &str| match is_loose {
            true => percent_decode_str(segment).decode_utf8_lossy().eq_ignore_ascii_case(wanted),
            false => wanted == segment,
        };
        request.method == self.method
            && matches(&segments(self.path), &segments(path), &is_same)
            && url::form_urlencoded::parse(self.query.as_bytes()).all(has_field)
    }

    /// Ranks routes as Smithy does: a literal segment first, then a label, then a greedy label.
    fn specificity(&self) -> (Vec<u8>, usize) {
        let rank = |segment| match segment {
            "**" => 0,
            "*" => 1,
            _ => 2,
        };
        (segments(self.path).into_iter().map(rank).collect(), self.query.len())
    }
}

fn segments(path: &str) -> Vec<&str> {
    path.split('/').filter(|segment| !segment.is_empty()).collect()
}

/// A template has at most one `**`, which matches one or more segments.
fn matches(template: &[&str], path: &[&str], is_same: &impl Fn(&str, &str) -> bool) -> bool {
    match (template, path) {
        ([], []) => true,
        (["**", after @ ..], _) if path.len() > after.len() => {
            matches(after, &path[path.len() - after.len()..], is_same)
        }
        (["*", template @ ..], [_, path @ ..]) => matches(template, path, is_same),
        ([wanted, template @ ..], [segment, path @ ..]) => {
            is_same(wanted, segment) && matches(template, path, is_same)
        }
        _ => false,
    }
}
