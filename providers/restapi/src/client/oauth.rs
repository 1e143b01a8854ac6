//! OAuth 2's client credentials grant. All instances share the token.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tfbox_sdk::host::{self, shared};
use tfbox_sdk::http::{Request, Response};
use tfbox_sdk::{Diagnostic, Result};

use super::{bearer, new_request};
use crate::json;
use crate::settings::Settings;

const KEY: &str = "oauth_token";

/// A token counts as expired this many seconds early, so that it outlasts the request.
const MARGIN: u64 = 10;

pub struct OAuth {
    pub client_id: String,
    pub client_secret: String,
    pub endpoint: String,
    /// The token request's fields, apart from the client's id and secret.
    pub form: BTreeMap<String, String>,
}

impl OAuth {
    /// Sends `request` with a token. If the cached token gets a 401, retries with a new one.
    pub fn send(
        &self,
        request: Request,
        settings: &Settings,
        send: impl Fn(&Request) -> Result<Response>,
    ) -> Result<Response> {
        if let Some(token) = kept_token() {
            let response = send(&bearer(request.clone(), &token))?;
            if response.status != 401 {
                return Ok(response);
            }
        }
        let token = self.fetch(settings);
        let token = token.map_err(|why| Diagnostic::error("No OAuth token was issued").detail(why));
        send(&bearer(request, &token?))
    }

    fn fetch(&self, settings: &Settings) -> Result<String> {
        let post = |request: Request| {
            settings.retries.send(&request, true, "the token request", |once| Ok(once.send()))
        };
        let started = host::monotonic().as_secs();
        // Some servers expect the client secret in a header, and others in the form body.
        let (id, secret) = (form_escape(&self.client_id), form_escape(&self.client_secret));
        let mut response = post(self.request(&self.form, settings).basic_auth(&id, &secret))?;
        if token_of(&response).is_none() {
            let mut form = self.form.clone();
            form.insert("client_id".into(), self.client_id.clone());
            form.insert("client_secret".into(), self.client_secret.clone());
            response = post(self.request(&form, settings))?;
        }
        let token = token_of(&response).ok_or_else(|| {
            let reasons = ["error", "error_description"].map(|name| field(&response, name));
            let refusal = Diagnostic::error(format!("The endpoint answered {}", response.status));
            reasons.into_iter().flatten().fold(refusal, Diagnostic::detail)
        })?;
        let lifetime = field(&response, "expires_in").and_then(|seconds| seconds.parse().ok());
        let until = started.saturating_add(lifetime.unwrap_or(u64::MAX)).saturating_sub(MARGIN);
        shared::update(KEY, |_| json!([token, until]).to_string().into_bytes())?;
        Ok(token)
    }

    fn request(&self, form: &BTreeMap<String, String>, settings: &Settings) -> Request {
        new_request("POST", self.endpoint.clone(), settings)
            .read_only()
            .header("content-type", "application/x-www-form-urlencoded")
            .body(form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish())
    }
}

fn kept_token() -> Option<String> {
    let kept: Value = serde_json::from_str(&String::from_utf8_lossy(&shared::get(KEY)?)).ok()?;
    let is_fresh = host::monotonic().as_secs() < kept[1].as_u64()?;
    kept[0].as_str().filter(|_| is_fresh).map(String::from)
}

fn token_of(response: &Response) -> Option<String> {
    let is_success = (200..300).contains(&response.status);
    field(response, "access_token").filter(|token| is_success && !token.is_empty())
}

/// Returns a field of the token response, which is JSON or, from older servers, form-encoded.
fn field(response: &Response, name: &str) -> Option<String> {
    match json::parse(&response.text()) {
        Ok(reply) => json::text_at(&reply, name),
        Err(_) => form_urlencoded::parse(&response.body)
            .find_map(|(key, value)| (key == name).then(|| value.into_owned())),
    }
}

fn form_escape(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
