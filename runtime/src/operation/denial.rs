//! What the user is told when a provider wants something that it can't have.

use super::Operation;
use crate::audit::Event;
use crate::contract::bindings::tfbox::provider::host::Facility;
use crate::text;

impl Operation {
    /// Says whether the work may go on. It may where the host is only stricter than was asked, or
    /// the policy has the setting instead.
    pub(crate) fn do_without(&self, what: Facility, subject: &str) -> bool {
        let subject = text::line(&self.masked(subject, 800), 200);
        let tls = &self.context.policy.tls;
        let table = self.context.table();
        let ca_file = "tls.ca_file = \"ca.pem\"";
        let warn = |note| {
            self.ledger.lock().note(note);
            true
        };
        let refuse = |asked: String, advice: &str| {
            self.deny_with(&asked, advice);
            false
        };
        match what {
            Facility::Socket => refuse(
                format!("opening a socket: {subject}"),
                "The sandbox has no sockets, and no setting allows them: a provider's only way to \
                 the network is HTTP.",
            ),
            Facility::Program => refuse(
                format!("running a program: {subject}"),
                "The sandbox can't run programs, and no setting allows it.",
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

    /// Records that the policy refused something. `remedy` is the TOML that would allow it.
    pub(crate) fn deny(&self, asked: &str, remedy: &str) {
        self.deny_with(asked, &self.advice_to_write(remedy));
    }

    pub(crate) fn advice_to_write(&self, lines: &str) -> String {
        format!("To allow it, write in {}:\n  {lines}", self.context.table())
    }

    pub(crate) fn deny_with(&self, asked: &str, advice: &str) {
        self.audit(Event::Denial { asked });
        self.ledger.lock().refuse(format!("the policy denied this:\n  {asked}\n{advice}"));
    }
}
