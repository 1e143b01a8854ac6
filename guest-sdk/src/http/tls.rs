use crate::{Diagnostic, Provider};

/// A TLS setting that a native provider offers, but that the host controls under tfbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TlsSetting {
    /// Skipping verification of the server's certificate.
    Insecure,
    /// Custom root certificates.
    Authority,
    /// A client certificate, or its key.
    ClientCertificate,
}

impl TlsSetting {
    /// Returns an error that says what to write in `tfbox.toml` instead. `source` names the
    /// attribute or variable that has the setting.
    pub fn refusal<P: Provider>(self, source: &str) -> Diagnostic {
        let advice = match self {
            Self::Insecure => {
                "tfbox always verifies the server. Save its certificate, or its CA's, as a PEM \
                 file, and name that in tfbox.toml:"
            }
            Self::Authority | Self::ClientCertificate => {
                "tfbox makes the TLS connections, so that keys stay out of the provider. Name the \
                 PEM files in tfbox.toml:"
            }
        };
        // The engine wraps any line that isn't indented.
        let keys = match self {
            Self::Insecure | Self::Authority => "ca_file = \"ca.pem\"",
            Self::ClientCertificate => {
                "cert_file = \"client.pem\"\n  key_file = \"client-key.pem\""
            }
        };
        Diagnostic::error(format!("{source} can't be used in the sandbox"))
            .detail(format!("Remove {source}. {advice}"))
            .detail(format!("  [providers.{}.tls]\n  {keys}", P::NAME))
    }
}
