//! The `provider` block.

use std::collections::BTreeMap;

use tfbox_sdk::Model;

/// Manages objects behind any API that speaks JSON.
#[derive(Model)]
pub struct Config {
    /// The address that every path is appended to.
    pub uri: Option<String>,
    /// The user name for basic authentication. It needs `password`.
    pub username: Option<String>,
    /// The password for basic authentication.
    #[tf(sensitive)]
    pub password: Option<String>,
    /// A token to send as `Authorization: Bearer`.
    #[tf(sensitive)]
    pub bearer_token: Option<String>,
    /// Headers for every request. They can replace `Content-Type`. Any other kind of
    /// authentication replaces an `Authorization` given here.
    pub headers: Option<BTreeMap<String, String>>,
    /// Whether to send back the cookies that the server sets.
    pub use_cookies: Option<bool>,
    /// Seconds to allow for each request, or 0 for no limit. Unless set, the server may be silent for 60.
    pub timeout: Option<u64>,
    /// Where an object keeps its id: `id` unless set. Slashes lead inwards, as in `meta/name`.
    pub id_attribute: Option<String>,
    /// The method that creates an object: `POST` unless set.
    pub create_method: Option<String>,
    /// The method that reads and searches: `GET` unless set.
    pub read_method: Option<String>,
    /// The method that updates an object: `PUT` unless set.
    pub update_method: Option<String>,
    /// The method that deletes an object: `DELETE` unless set.
    pub destroy_method: Option<String>,
    /// Keys, such as a revision, that an update takes from the object as it was last read.
    pub copy_keys: Option<Vec<String>>,
    /// Whether the reply to a create or an update is the object.
    pub write_returns_object: Option<bool>,
    /// Whether the reply to a create is the object.
    pub create_returns_object: Option<bool>,
    /// Text that the server puts before its JSON.
    pub xssi_prefix: Option<String>,
    /// The most requests to send in a second.
    pub rate_limit: Option<f64>,
    /// A path that must answer a read with success before anything else is sent.
    pub test_path: Option<String>,
    /// Whether to write requests and replies to the log.
    pub debug: Option<bool>,
    /// Refused if true: tfbox always verifies. Set `tls.ca_file` in tfbox.toml.
    pub insecure: Option<bool>,
    /// Refused: set `tls.cert_file` in tfbox.toml.
    pub cert_file: Option<String>,
    /// Refused: set `tls.cert_file` in tfbox.toml.
    pub cert_string: Option<String>,
    /// Refused: set `tls.key_file` in tfbox.toml.
    pub key_file: Option<String>,
    /// Refused: set `tls.key_file` in tfbox.toml.
    pub key_string: Option<String>,
    /// Refused: set `tls.ca_file` in tfbox.toml.
    pub root_ca_file: Option<String>,
    /// Refused: set `tls.ca_file` in tfbox.toml.
    pub root_ca_string: Option<String>,
    /// Gets a bearer token by OAuth 2's client credentials grant.
    #[tf(block)]
    pub oauth_client_credentials: Option<OAuthConfig>,
    /// Tries again after a failed connection, a 429, or a 5xx other than 501. A POST or PATCH that
    /// may have been carried out is never sent again.
    #[tf(block)]
    pub retries: Option<RetriesConfig>,
}

#[derive(Model)]
pub struct OAuthConfig {
    /// The client's id.
    pub oauth_client_id: Option<String>,
    /// The client's secret.
    pub oauth_client_secret: Option<String>,
    /// The URL that issues tokens.
    pub oauth_token_endpoint: Option<String>,
    /// The scopes to ask for.
    pub oauth_scopes: Option<Vec<String>>,
    /// More fields for the token request, such as an audience.
    pub endpoint_params: Option<BTreeMap<String, String>>,
}

#[derive(Model)]
pub struct RetriesConfig {
    /// How many more times to try: none unless set.
    pub max_retries: Option<u64>,
    /// Seconds before the first retry: 1 unless set. Each further wait is twice as long.
    pub min_wait: Option<u64>,
    /// The longest wait, in seconds: 30 unless set.
    pub max_wait: Option<u64>,
}
