//! Google's APIs, which name a method after a colon at the end of the path (AIP-136).

use http::Method;

use super::{Effect, Family, Issue, is_version};
use crate::gateway::Request;

const READ_VERBS: [&str; 5] = ["batchGet", "get", "list", "lookup", "search"];
const READS: [&str; 5] =
    ["asymmetricDecrypt", "decrypt", "encrypt", "queryTestablePermissions", "testIamPermissions"];
const LOGINS: [&str; 3] = ["generateAccessToken", "generateIdToken", "signJwt"];

/// Compute Engine predates the colon convention, so its reads are listed by name.
const COMPUTE_READS: [&str; 7] = [
    "getHealth",
    "listInstances",
    "listManagedInstances",
    "listNetworkEndpoints",
    "listNodes",
    "listPerInstanceConfigs",
    "testIamPermissions",
];

/// The roots of resource names, which identify the API on an emulator or a private endpoint.
const ROOTS: [&str; 4] = ["billingAccounts", "folders", "organizations", "projects"];

/// The query parameters that a read may have. Others may select a different method, as `uploads`
/// does in Cloud Storage.
const OPTIONS: &str = "$alt alt fields filter key maxResults options.requestedPolicyVersion \
    optionsRequestedPolicyVersion pageSize pageToken prettyPrint quotaUser userProject";

pub(super) struct Google;

impl Family for Google {
    fn effect(&self, request: &Request) -> Option<Effect> {
        let has_only_options =
            || request.query_names().all(|name| OPTIONS.split(' ').any(|it| it == name));
        if request.method != Method::POST || request.is_vault() || !has_only_options() {
            return None;
        }
        let route = request.route()?;
        let (last, is_googles) =
            (route.last()?, request.origin.host.to_string().ends_with(".googleapis.com"));
        if let ["compute", _, "projects", _, _, _, _, ..] = route[..] {
            return COMPUTE_READS.contains(last).then_some(Effect::Read);
        }
        let (_, method) = last.rsplit_once(':')?;
        let root = route.iter().skip_while(|it| !is_version(it)).nth(1)?.split(':').next()?;
        let has_version_first = route.iter().take(2).any(|it| is_version(it));
        if !(is_googles || has_version_first && ROOTS.contains(&root)) {
            return None;
        }
        let has_verb =
            |verb| method.strip_prefix(verb).is_some_and(|it| !it.starts_with(char::is_lowercase));
        let is_read = READ_VERBS.into_iter().any(has_verb) && !method.starts_with("getOr")
            || READS.contains(&method);
        match method {
            _ if is_read => Some(Effect::Read),
            _ if LOGINS.contains(&method) => Some(Effect::Login),
            "setIamPolicy" => Some(Effect::Write),
            _ => None,
        }
    }

    fn issues(&self, request: &Request) -> Option<Issue> {
        let last = request.loose_route().pop()?;
        let (_, method) = last.rsplit_once(':')?;
        let issues = LOGINS.iter().any(|it| it.eq_ignore_ascii_case(method));
        let is_json =
            request.query().all(|(name, form)| !name.ends_with("alt") || form.starts_with("json"));
        issues.then_some(if is_json {
            Issue::Tokens(&["accesstoken", "token", "signedjwt"])
        } else {
            Issue::ForOthers
        })
    }
}
