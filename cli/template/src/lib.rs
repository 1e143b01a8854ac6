//! The @NAME@ provider.

#[cfg(test)]
mod tests;
mod thing;

use serde_json::Value;
use tfbox_sdk::http::{Request, Response};
use tfbox_sdk::{Model, Provider, Registry, Result};

/// The @NAME@ API.
#[derive(Model)]
pub struct Api {
    /// The API's address.
    url: String,
}

impl Provider for Api {
    type Config = Self;
    const NAME: &str = "@NAME@";
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    fn register(registry: &mut Registry<Self>) {
        registry.resource::<thing::Thing>();
    }

    fn configure(config: Self) -> Result<Self> {
        Ok(Self {
            url: config.url.trim_end_matches('/').into(),
        })
    }
}

impl Api {
    /// Credentials, time-outs and retries are the host's, and the user sets them in `tfbox.toml`.
    fn send(&self, method: &str, path: &str, body: Option<Value>) -> Result<Response> {
        let mut request = Request::new(method, format!("{}{path}", self.url));
        if let Some(body) = body {
            request = request
                .header("content-type", "application/json")
                .body(body.to_string());
        }
        Ok(request.send()?)
    }
}

tfbox_sdk::export!(Api);
