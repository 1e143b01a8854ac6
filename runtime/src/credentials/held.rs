//! The credentials that servers have issued in exchange for the host's. The guest has a placeholder
//! for each.

use std::collections::VecDeque;
use std::sync::Arc;

use aws_credential_types::Credentials;
use parking_lot::Mutex;

use crate::mask::Secrets;
use crate::placeholder::{Placeholder, made_up};
use crate::policy::HostGrant;

/// Beyond this many the oldest is evicted, and a provider that still uses it has to log in again.
const MAX_HELD: usize = 4096;

/// How many of the newest are searched for in every reply, besides those that the request used.
const MAX_SCREENED: usize = 8;

#[derive(Default)]
pub(crate) struct HeldCredentials(Mutex<VecDeque<Arc<Held>>>);

pub(crate) struct Held {
    /// The text that the guest gets instead. For AWS keys, it replaces the access key id.
    pub(crate) placeholder: String,
    pub(crate) real: Real,
    /// The hosts to which the credential may be sent.
    pub(crate) hosts: Vec<HostGrant>,
    pub(crate) secrets: Secrets,
}

#[derive(PartialEq)]
pub(crate) enum Real {
    Token(String),
    Aws(Credentials),
}

impl HeldCredentials {
    pub(crate) fn hold(&self, real: Real, hosts: &[HostGrant]) -> Arc<Held> {
        let mut all = self.0.lock();
        // Renewing a token can return the same token, which keeps its placeholder.
        let same = all.iter().position(|it| it.real == real && it.hosts == hosts);
        let held = same.and_then(|position| all.remove(position)).unwrap_or_else(|| {
            let (placeholder, secrets) = match &real {
                Real::Token(token) => (claims(token).to_owned() + &made_up(64), Secrets::of(token)),
                Real::Aws(keys) => {
                    let mut secrets = Secrets::of(keys.secret_access_key());
                    secrets.add(keys.session_token().unwrap_or_default());
                    let header = http::HeaderName::from_static("x-amz-security-token");
                    (format!("ASIA{}", made_up(28)).to_uppercase(), secrets.sent_in(&header))
                }
            };
            Arc::new(Held { placeholder, real, hosts: hosts.into(), secrets })
        });
        all.push_front(held.clone());
        all.truncate(MAX_HELD);
        held
    }

    /// Returns the credentials whose placeholder appears in `text`.
    pub(crate) fn named_in(&self, text: &str) -> Vec<Arc<Held>> {
        if Placeholder::find(text.as_bytes()) != Some(Placeholder::Issued) {
            return Vec::new();
        }
        self.0.lock().iter().filter(|held| text.contains(&held.placeholder)).cloned().collect()
    }

    pub(crate) fn latest(&self) -> Vec<Arc<Held>> {
        self.0.lock().iter().take(MAX_SCREENED).cloned().collect()
    }
}

/// Returns a signed JWT without its signature. Providers read the claims, which grant nothing.
fn claims(token: &str) -> &str {
    match Vec::from_iter(token.split('.'))[..] {
        [head, _, signature] if head.starts_with("eyJ") && !signature.is_empty() => {
            &token[..token.len() - signature.len()]
        }
        _ => "",
    }
}
