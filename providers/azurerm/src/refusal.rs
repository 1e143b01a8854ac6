//! Resource Manager's errors, whether they come in a reply or as an operation's result.

use serde_json::Value;
use tfbox_sdk::Diagnostic;
use tfbox_sdk::http::Response;

/// The error codes that mean a conflicting operation is in progress.
pub const BUSY: [&str; 5] = [
    "AnotherOperationInProgress",
    "CanceledAndSupersededDueToAnotherOperation",
    "ReferencedResourceNotProvisioned",
    "RetryableError",
    "RetryableErrorDueToAnotherOperation",
];

pub const HOW_TO_REGISTER: &str = "This provider registers no resource providers. If the \
    subscription needs it, run once: az provider register --namespace Microsoft.Network";

/// The maximum number of characters to quote from a response that isn't a Resource Manager error.
const QUOTED: usize = 1000;

pub struct Refusal {
    /// The HTTP status, or the status of the long-running operation.
    status: String,
    /// The error's code and message, then those of its details.
    errors: Vec<(String, String)>,
}

impl Refusal {
    pub fn of_reply(reply: &Response) -> Self {
        let body = serde_json::from_str(&reply.text()).unwrap_or_default();
        let mut refusal = Self::new(&reply.status.to_string(), &body);
        if refusal.errors.is_empty() {
            refusal.errors.push(("The reply".into(), reply.text().chars().take(QUOTED).collect()));
        }
        refusal
    }

    pub fn new(status: &str, body: &Value) -> Self {
        let mut refusal = Self { status: status.into(), errors: Vec::new() };
        refusal.collect(&body["error"]);
        refusal
    }

    fn collect(&mut self, error: &Value) {
        if let Some(code) = error["code"].as_str() {
            self.errors.push((code.into(), error["message"].as_str().unwrap_or_default().into()));
        }
        error["details"].as_array().into_iter().flatten().for_each(|inner| self.collect(inner));
    }

    /// Whether the request conflicted with a concurrent write, so that a retry may succeed.
    pub fn is_contention(&self) -> bool {
        self.status == "412" || self.errors.iter().any(|(code, _)| BUSY.contains(&code.as_str()))
    }

    /// Whether a 404 means that the object doesn't exist. A subscription that the token can't see
    /// also returns 404, but its objects may still exist.
    pub fn is_absence(&self) -> bool {
        self.errors.iter().all(|(code, _)| code != "SubscriptionNotFound")
    }

    /// Returns the object's dependents, if they are the reason that it can't be deleted.
    pub fn users(&self) -> Option<String> {
        let is_in_use = |code: &str| code.starts_with("InUse") && code.ends_with("CannotBeDeleted");
        let (_, message) = self.errors.iter().find(|(code, _)| is_in_use(code))?;
        // Only the message names them: "X is in use by ID, ID and cannot be deleted."
        let rest = message.split_once("in use by").map_or("", |(_, rest)| rest);
        let ids = rest.split([' ', ',']).filter(|word| word.starts_with("/subscriptions/"));
        let ids: Vec<_> = ids.map(|id| id.trim_end_matches('.')).collect();
        Some(if ids.is_empty() { message.clone() } else { ids.join(", ") })
    }

    /// Builds the diagnostic. `action` describes what failed, such as `delete ID`.
    pub fn explain(&self, action: &str, endpoint: &str) -> Diagnostic {
        let summary = Diagnostic::error(format!("Azure did not {action} ({})", self.status));
        let lines = self.errors.iter().map(|(code, message)| format!("{code}: {message}"));
        let error = lines.fold(summary, Diagnostic::detail);
        if self.status == "401" {
            error.detail(crate::credentials::advice(endpoint))
        } else if self.errors.iter().any(|(code, _)| code == "MissingSubscriptionRegistration") {
            error.detail(HOW_TO_REGISTER)
        } else {
            error
        }
    }
}
