//! Azure Resource Manager. It is recognised by its paths, since every sovereign cloud and emulator
//! has a different host.

use http::Method;
use serde_json::Value;

use super::{Effect, Family};
use crate::gateway::{Reply, Request, content};

/// The error codes that say that another operation is under way.
const BUSY: [&str; 4] = [
    "AnotherOperationInProgress",
    "ReferencedResourceNotProvisioned",
    "RetryableError",
    "RetryableErrorDueToAnotherOperation",
];

pub(super) struct Azure;

impl Family for Azure {
    fn effect(&self, request: &Request) -> Option<Effect> {
        if request.method != Method::POST
            || !request.query_names().any(|name| name == "api-version")
        {
            return None;
        }
        let route = Vec::from_iter(request.route()?.iter().map(|it| it.to_ascii_lowercase()));
        if is_registration(request) {
            return Some(Effect::Write);
        }
        // Types and names alternate, so an action is what is left over after the last pair.
        let (pairs, [action]) = route.as_chunks::<2>() else { return None };
        let ([scope, _], _) = pairs.split_first()?;
        let [_, namespace] =
            pairs.iter().rfind(|[ty, name]| ty == "providers" && name.contains('.'))?;
        let is_read = action.starts_with("list")
            || action == "checknameavailability"
            || namespace == "microsoft.resourcegraph" && action == "resources";
        ["subscriptions", "providers"].contains(&scope.as_str()).then_some(())?;
        is_read.then_some(Effect::Read)
    }

    fn names_its_object(&self, request: &Request) -> bool {
        let path = request.target.path().to_ascii_lowercase();
        let is_group = path.starts_with("/subscriptions/") && path.contains("/resourcegroups/");
        (is_group || path.contains("/providers/microsoft.")) && has_version(request)
    }

    fn is_busy(&self, request: &Request, reply: &Reply) -> bool {
        reply.status().is_client_error()
            && request.is_write()
            && self.names_its_object(request)
            && codes(reply).iter().any(|code| BUSY.contains(&&**code))
            // Waiting doesn't mend what the write refers to.
            && !content::text(reply).contains("Failed state")
            && !could_undo_a_change(request)
    }

    fn knows_in_use(&self, request: &Request) -> bool {
        let path = request.target.path().get(.."/subscriptions/".len());
        path.is_some_and(|it| it.eq_ignore_ascii_case("/subscriptions/")) && has_version(request)
    }

    /// The refusal may also be the result of a long-running operation, which a GET returns.
    fn says_in_use(&self, _request: &Request, reply: &Reply) -> bool {
        let is_in_use = |code: &String| {
            code.starts_with("InUse")
                || code.ends_with("InUse")
                || code == "PublicIPAddressCannotBeDeleted"
        };
        codes(reply).iter().any(is_in_use)
    }
}

/// Whether the request enables a resource provider, as azurerm does for dozens when it starts.
pub(super) fn is_registration(request: &Request) -> bool {
    let route = request.route().unwrap_or_default();
    matches!(route[..], ["subscriptions", _, "providers", _, "register"])
}

fn has_version(request: &Request) -> bool {
    !request.fields("api-version").is_empty()
}

/// A body that was read from the server lacks whatever the other operation is adding, such as a
/// subnet. Sent later, it would remove that, unless the write is conditional.
fn could_undo_a_change(request: &Request) -> bool {
    let has = |name: &str| memchr::memmem::find(&request.body, name.as_bytes()).is_some();
    !request.headers.contains_key("if-match") && (has("\"etag\"") || has("\"provisioningState\""))
}

/// Returns the code of the reply's error, and those of its details.
fn codes(reply: &Reply) -> Vec<String> {
    let body: Value = serde_json::from_str(&content::text(reply)).unwrap_or_default();
    let details = body["error"]["details"].as_array().into_iter().flatten();
    let errors = std::iter::once(&body["error"]).chain(details);
    errors.filter_map(|error| Some(error["code"].as_str()?.into())).collect()
}
