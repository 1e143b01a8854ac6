//! Kubernetes has two kinds of read that look like writes: dry runs, and "creating" an access
//! review.

use http::Method;

use super::{Effect, Family, Issue, is_version};
use crate::gateway::Request;
use crate::members;

/// Many other APIs use `/api/v1` too, so under it only the resources in these two lists count.
const CLUSTER_RESOURCES: [&str; 3] = ["namespaces", "nodes", "persistentvolumes"];
const NAMESPACED_RESOURCES: &str = "configmaps endpoints events limitranges persistentvolumeclaims \
    pods podtemplates replicationcontrollers resourcequotas secrets serviceaccounts services";

/// The API groups that have no dot in their name.
const OLD_GROUPS: [&str; 5] = ["apps", "autoscaling", "batch", "extensions", "policy"];

const OPTIONS: &str = "dryRun fieldManager fieldValidation force gracePeriodSeconds pretty \
    propagationPolicy timeout";

pub(super) struct Kubernetes;

impl Family for Kubernetes {
    fn effect(&self, request: &Request) -> Option<Effect> {
        if request.method.is_safe() {
            return None;
        }
        let route = request.route()?;
        // Rancher serves each cluster under a path.
        let (["k8s", "clusters", _, route @ ..] | route) = &route[..];
        let (group, rest) = match route {
            ["api", "v1", rest @ ..] => ("", rest),
            ["apis", group, version, rest @ ..]
                if is_version(version) && (group.contains('.') || OLD_GROUPS.contains(group)) =>
            {
                (*group, rest)
            }
            _ => return None,
        };
        let (is_namespaced, resource, rest) = match rest {
            ["namespaces", _, resource, rest @ ..] => (true, *resource, rest),
            [resource, rest @ ..] => (false, *resource, rest),
            [] => return None,
        };
        let is_resource = match (group, is_namespaced) {
            ("", true) => NAMESPACED_RESOURCES.split(' ').any(|it| it == resource),
            ("", false) => CLUSTER_RESOURCES.contains(&resource),
            _ => true,
        };
        let is_review = ["authentication.k8s.io", "authorization.k8s.io"].contains(&group)
            && resource.ends_with("reviews");
        // Subresources such as `exec` and `proxy` ignore `dryRun`.
        let is_object = matches!(rest, [] | [_] | [_, "scale" | "status"]);
        is_resource.then(|| match is_object && (is_review || is_dry_run(request)) {
            true => Effect::Read,
            false => Effect::Write,
        })
    }

    fn issues(&self, request: &Request) -> Option<Issue> {
        let route = request.loose_route();
        let is_token = matches!(&route[..], [.., kind, _, last] if kind == "serviceaccounts" && last == "token");
        (is_token && !request.method.is_safe()).then_some(Issue::Tokens(&["status.token"]))
    }
}

fn is_dry_run(request: &Request) -> bool {
    if !request.query_names().all(|name| OPTIONS.split(' ').any(|it| it == name)) {
        return false;
    }
    // A delete with a body takes its options only from the body.
    if request.method == Method::DELETE && !request.body.is_empty() {
        let objects = str::from_utf8(&request.body).ok().and_then(members::objects);
        let Some([options]) = objects.as_deref() else { return false };
        let values = Vec::from_iter(options.values("dryRun"));
        return options.names().any(|name| name == "dryRun")
            && values.iter().all(|it| {
                serde_json::from_str::<[&str; 1]>(it.get()).is_ok_and(|it| it == ["All"])
            });
    }
    let mut values = request.query().filter(|(name, _)| name == "dryRun").peekable();
    values.peek().is_some() && values.all(|(_, value)| value == "All")
}
