//! The messages for a provider that asks for something the sandbox doesn't allow.

use super::{Operation, Remedy};
use crate::audit::Event;
use crate::contract::bindings::tfbox::provider::host::Facility;
use crate::policy::Grant;
use crate::text;

impl Operation {
    /// Reports an unavailable facility, and returns whether the guest may continue without it. It
    /// may if the host is only stricter than was asked, or if the policy has an equivalent setting.
    pub(crate) fn do_without(&self, what: Facility, subject: &str) -> bool {
        let subject = text::line(&self.masker().mask(subject, 800), 200);
        let tls = &self.context.policy.tls;
        let table = self.advice().table();
        let ca_file = "tls.ca_file = \"ca.pem\"";
        let warn = |note| {
            self.status.note(note);
            true
        };
        let refuse = |asked: String, advice: &str| {
            self.deny(&asked, advice);
            false
        };
        match what {
            Facility::Socket => refuse(
                format!("opening a socket: {subject}"),
                "The sandbox has no sockets of this kind. A port from this release of tfbox can connect \
                 to those that allow_hosts names, and no provider can listen.",
            ),
            Facility::Program => refuse(
                format!("running a program: {subject}"),
                "The sandbox can't run programs for this component. A port from this release of tfbox \
                 can run those that allow_programs names.",
            ),
            Facility::Proxy => warn(format!(
                "the provider's own proxy setting was not used:\n  {subject}\n\
                 tfbox makes the connections, and follows HTTPS_PROXY, HTTP_PROXY and NO_PROXY."
            )),
            Facility::TlsInsecure => warn(format!(
                "the provider asked not to verify {subject}, but tfbox always verifies a server.\n\
                 To trust a private CA, or this one certificate, write in {table}:\n  {ca_file}"
            )),
            Facility::TlsOption => warn(format!(
                "tfbox makes the TLS connections, and did not apply this setting of the provider's:\n  \
                 {subject}"
            )),
            Facility::HostHeader => refuse(
                format!("sending a Host header that isn't the URL's: {subject}"),
                "Grants and credentials go by the URL's host, so no setting allows it.",
            ),
            Facility::TlsAuthority if tls.ca_file.is_some() => warn(format!(
                "the provider's own roots or check were not applied to {subject}. Its certificate \
                 was judged by tls.ca_file and the system's roots. Remove the provider's setting."
            )),
            Facility::TlsAuthority => refuse(
                format!("judging the certificate of {subject} by the provider's own roots"),
                &format!(
                    "tfbox makes the TLS connections. Name the roots in {table}:\n  {ca_file}"
                ),
            ),
            Facility::TlsClientCertificate if tls.cert_file.is_some() => warn(format!(
                "{subject} was shown tls.cert_file, and not the provider's own client certificate. \
                 Remove the provider's setting."
            )),
            Facility::TlsClientCertificate => refuse(
                format!("showing {subject} the provider's own client certificate"),
                &format!(
                    "tfbox makes the TLS connections. Name the certificate in {table}:\n  \
                     tls.cert_file = \"client.pem\"\n  tls.key_file = \"client-key.pem\""
                ),
            ),
        }
    }

    /// Records that the policy denied what the guest `asked` for.
    pub(crate) fn deny(&self, asked: &str, remedy: impl Into<Remedy>) {
        let Remedy { text, grant } = remedy.into();
        // A hundred resources may meet the same denial, and the remedy is needed once.
        let text = match self.record_denial(asked, grant.as_slice()) {
            Some(first) if first != self.id && grant.is_some() => {
                "It needs the same grant as an earlier denial of this run."
            }
            _ => &text,
        };
        self.refuse(format!("the policy denied this:\n  {asked}\n{text}"));
    }

    /// Adds a denial to the audit log. Returns the operation that first met one like it, if known.
    pub(super) fn record_denial(&self, asked: &str, grants: &[Grant]) -> Option<u64> {
        self.audit(Event::Denial { asked, grants });
        self.context.usage.lock().note_denial(self.id, asked, grants)
    }

    /// Records that the host refused the guest something, for the ledger and for the user.
    pub(crate) fn refuse(&self, explanation: String) {
        if let Some(neighbours) = self.neighbours() {
            neighbours.note_refusal(&explanation);
            // Background work has no answer to carry a note, and any operation may depend on it.
            let affected = if self.is_background() { neighbours.running() } else { Vec::new() };
            affected.iter().for_each(|operation| operation.refuse(explanation.clone()));
        }
        self.ledger.lock().refused(&explanation);
        self.status.note(explanation);
    }
}
