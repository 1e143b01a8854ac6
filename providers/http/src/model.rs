use std::collections::BTreeMap;

use tfbox_sdk::Model;

/// One HTTP request, and its reply.
#[derive(Model)]
pub struct Exchange {
    /// An `http` or `https` URL.
    pub url: String,
    /// `GET`, which is the default, `HEAD`, or `POST` for a request that changes nothing.
    pub method: Option<String>,
    /// Headers to send.
    pub request_headers: Option<BTreeMap<String, String>>,
    /// A body to send.
    pub request_body: Option<String>,
    /// How long each attempt may take, in milliseconds.
    pub request_timeout_ms: Option<u64>,
    /// Sends the request again after a failed connection, a 429, or a 5xx other than 501.
    #[tf(block)]
    pub retry: Option<Retry>,
    /// Refused: set `tls.ca_file` in tfbox.toml.
    pub ca_cert_pem: Option<String>,
    /// Refused: set `tls.cert_file` in tfbox.toml.
    pub client_cert_pem: Option<String>,
    /// Refused: set `tls.key_file` in tfbox.toml.
    pub client_key_pem: Option<String>,
    /// Refused if true: name the server's certificate as `tls.ca_file` in tfbox.toml.
    pub insecure: Option<bool>,
    /// The same as `url`.
    #[tf(computed)]
    pub id: String,
    /// The reply's status.
    #[tf(computed)]
    pub status_code: u16,
    /// The reply's headers. The values of a repeated one are joined with commas.
    #[tf(computed)]
    pub response_headers: BTreeMap<String, String>,
    /// The reply's body as text, with U+FFFD for whatever doesn't decode.
    #[tf(computed)]
    pub response_body: String,
    /// The reply's body, in Base64.
    #[tf(computed)]
    pub response_body_base64: String,
    /// The same as `response_body`.
    #[tf(computed, deprecated = "Use response_body.")]
    pub body: String,
}

#[derive(Clone, Copy, Default, Model)]
pub struct Retry {
    /// How many times to send it again.
    pub attempts: Option<u64>,
    /// The first wait, in milliseconds, which then doubles. 1,000 unless set.
    pub min_delay_ms: Option<u64>,
    /// The longest wait, in milliseconds. 30,000 unless set.
    pub max_delay_ms: Option<u64>,
}
