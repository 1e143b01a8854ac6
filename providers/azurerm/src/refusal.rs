//! Resource Manager's errors, whether they come in a reply or as an operation's result.

use serde_json::Value;
use tfbox_sdk::Diagnostic;
use tfbox_sdk::http::Response;

/// The codes that mean "another operation is in the way".
pub const BUSY: [&str; 5] = [
    "AnotherOperationInProgress",
    "CanceledAndSupersededDueToAnotherOperation",
    "ReferencedResourceNotProvisioned",
    "RetryableError",
    "RetryableErrorDueToAnotherOperation",
];

pub const HOW_TO_REGISTER: &str = "This provider registers no resource providers. If the \
    subscription needs it, run once: az provider register --namespace Microsoft.Network";

/// How much of a reply that isn't Resource Manager's own an error quotes, in characters.
const QUOTED: usize = 1000;

pub struct Refusal {
    /// The reply's status or the operation's.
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

    /// Whether someone else's write got in the way, so that a fresh try may work.
    pub fn is_contention(&self) -> bool {
        self.status == "412" || self.errors.iter().any(|(code, _)| BUSY.contains(&code.as_str()))
    }

    /// Whether a 404 is about the object. A subscription that the token can't see still has its own.
    pub fn is_absence(&self) -> bool {
        self.errors.iter().all(|(code, _)| code != "SubscriptionNotFound")
    }

    /// What still uses the object, if that is why it can't be deleted.
    pub fn users(&self) -> Option<String> {
        let is_in_use = |code: &str| code.starts_with("InUse") && code.ends_with("CannotBeDeleted");
        let (_, message) = self.errors.iter().find(|(code, _)| is_in_use(code))?;
        // Only the message names them: "X is in use by ID, ID and cannot be deleted."
        let rest = message.split_once("in use by").map_or("", |(_, rest)| rest);
        let ids = rest.split([' ', ',']).filter(|word| word.starts_with("/subscriptions/"));
        let ids: Vec<_> = ids.map(|id| id.trim_end_matches('.')).collect();
        Some(if ids.is_empty() { message.clone() } else { ids.join(", ") })
    }

    /// `action` is such as `delete ID`.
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
