//! The provider block, with environment variables and defaults applied.

use std::collections::BTreeMap;
use std::time::Duration;

use tfbox_sdk::Result;
use tfbox_sdk::http::Retries;

use crate::client::{OAuth, RateLimit};
use crate::config::{Config, OAuthConfig, RetriesConfig};
use crate::env::{self, error_at};

pub struct Settings {
    /// The base URL, without a trailing slash.
    pub uri: String,
    pub headers: BTreeMap<String, String>,
    pub auth: Auth,
    pub use_cookies: bool,
    pub timeout: Option<Duration>,
    pub id_attribute: String,
    pub create_method: String,
    pub read_method: String,
    pub update_method: String,
    pub destroy_method: String,
    pub copy_keys: Vec<String>,
    pub create_returns_object: bool,
    pub update_returns_object: bool,
    pub xssi_prefix: String,
    pub rate_limit: Option<RateLimit>,
    pub retries: Retries,
    pub test_path: Option<String>,
    pub debug: bool,
}

pub enum Auth {
    None,
    Basic { username: String, password: String },
    Bearer(String),
    OAuth(OAuth),
}

impl Settings {
    pub fn resolve(config: Config) -> Result<Self> {
        let or = |name, set, default: &str| env::text(name, set).unwrap_or_else(|| default.into());
        let uri = env::required("uri", config.uri)?;
        let write_returns_object = env::flag("write_returns_object", config.write_returns_object)?;
        let timeout = env::count("timeout", config.timeout)?;
        Ok(Self {
            uri: uri.strip_suffix('/').unwrap_or(&uri).into(),
            headers: config.headers.unwrap_or_default(),
            auth: auth(
                env::text("username", config.username).zip(env::text("password", config.password)),
                env::text("bearer_token", config.bearer_token),
                config.oauth_client_credentials.map(oauth).transpose()?,
            )?,
            use_cookies: env::flag("use_cookies", config.use_cookies)?,
            timeout: timeout.map(Duration::from_secs),
            id_attribute: or("id_attribute", config.id_attribute, "id"),
            create_method: or("create_method", config.create_method, "POST"),
            read_method: or("read_method", config.read_method, "GET"),
            update_method: or("update_method", config.update_method, "PUT"),
            destroy_method: or("destroy_method", config.destroy_method, "DELETE"),
            copy_keys: config.copy_keys.unwrap_or_default(),
            create_returns_object: write_returns_object
                | env::flag("create_returns_object", config.create_returns_object)?,
            update_returns_object: write_returns_object,
            xssi_prefix: or("xssi_prefix", config.xssi_prefix, ""),
            rate_limit: env::number("rate_limit", config.rate_limit)?
                .map(rate_limit)
                .transpose()?,
            retries: config.retries.map(retries).transpose()?.unwrap_or_default(),
            test_path: env::text("test_path", config.test_path),
            debug: env::flag("debug", config.debug)?,
        })
    }
}

/// Basic authentication wins over OAuth, and OAuth over a bearer token, as in the native provider.
fn auth(
    basic: Option<(String, String)>,
    bearer: Option<String>,
    oauth: Option<OAuth>,
) -> Result<Auth> {
    Ok(match (basic, oauth, bearer) {
        (Some(_), _, Some(_)) => {
            return Err(error_at("bearer_token", "Two kinds of authentication are set")
                .detail("Keep either `username` and `password`, or `bearer_token`."));
        }
        (Some((username, password)), ..) => Auth::Basic { username, password },
        (None, Some(oauth), _) => Auth::OAuth(oauth),
        (None, None, Some(token)) => Auth::Bearer(token),
        (None, None, None) => Auth::None,
    })
}

fn oauth(config: OAuthConfig) -> Result<OAuth> {
    let required = |name, set| env::required(&format!("oauth_client_credentials.{name}"), set);
    let mut form = BTreeMap::from([("grant_type".to_owned(), "client_credentials".to_owned())]);
    if let Some(scopes) = config.oauth_scopes.filter(|scopes| !scopes.is_empty()) {
        form.insert("scope".into(), scopes.join(" "));
    }
    form.extend(config.endpoint_params.unwrap_or_default());
    Ok(OAuth {
        client_id: required("oauth_client_id", config.oauth_client_id)?,
        client_secret: required("oauth_client_secret", config.oauth_client_secret)?,
        endpoint: required("oauth_token_endpoint", config.oauth_token_endpoint)?,
        form,
    })
}

fn rate_limit(per_second: f64) -> Result<RateLimit> {
    RateLimit::new(per_second).ok_or_else(|| error_at("rate_limit", "`rate_limit` must be above 0"))
}

fn retries(config: RetriesConfig) -> Result<Retries> {
    let seconds = |name, set| env::count(name, set).map(|set| set.filter(|seconds| *seconds > 0));
    let min_wait = seconds("retries.min_wait", config.min_wait)?;
    let max_wait = seconds("retries.max_wait", config.max_wait)?;
    if min_wait.zip(max_wait).is_some_and(|(min, max)| min > max) {
        return Err(error_at("retries.min_wait", "`min_wait` is more than `max_wait`"));
    }
    Ok(Retries {
        max_retries: env::count("retries.max_retries", config.max_retries)?.unwrap_or(0),
        min_wait: Duration::from_secs(min_wait.unwrap_or(1)),
        max_wait: Duration::from_secs(max_wait.unwrap_or(30)),
    })
}
