//! Answers a registry's `WWW-Authenticate` challenge.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use docker_credential::DockerCredential;
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::{Client, RequestBuilder};
use serde_json::Value;
use url::{Url, form_urlencoded};

#[derive(Debug, PartialEq)]
pub enum Challenge {
    Basic,
    Bearer(TokenService),
}

#[derive(Debug, PartialEq)]
pub struct TokenService {
    pub realm: Url,
    service: String,
}

impl Challenge {
    pub fn parse(header: &str) -> Option<Self> {
        let (scheme, mut rest) = header.split_once(' ').unwrap_or((header, ""));
        let mut parameters = BTreeMap::new();
        while let Some((name, after)) = rest.split_once('=') {
            let value;
            (value, rest) = match after.strip_prefix('"') {
                Some(quoted) => quoted.split_once('"')?,
                None => after.split_once(',').unwrap_or((after, "")),
            };
            parameters.insert(name.trim_matches([' ', ',']).to_ascii_lowercase(), value);
        }
        match scheme.to_ascii_lowercase().as_str() {
            "basic" => Some(Self::Basic),
            "bearer" => Some(Self::Bearer(TokenService {
                realm: parameters.get("realm")?.parse().ok()?,
                service: parameters.remove("service").unwrap_or_default().into(),
            })),
            _ => None,
        }
    }
}

impl TokenService {
    pub fn request(
        &self,
        client: &Client,
        scope: &str,
        login: Option<&DockerCredential>,
    ) -> RequestBuilder {
        let wanted = [("service", self.service.as_str()), ("scope", scope)];
        let get = client.get(self.realm.clone()).query(&wanted);
        match login {
            None => get,
            Some(DockerCredential::UsernamePassword(user, password)) => {
                get.basic_auth(user, Some(password))
            }
            Some(DockerCredential::IdentityToken(token)) => {
                let form = form_urlencoded::Serializer::new(String::new())
                    .extend_pairs(wanted)
                    .extend_pairs([("grant_type", "refresh_token"), ("client_id", "tfbox")])
                    .append_pair("refresh_token", token)
                    .finish();
                let post = client.post(self.realm.clone());
                post.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form)
            }
        }
    }
}

pub fn basic(user: &str, password: &str) -> Result<HeaderValue> {
    secret(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))
}

/// Builds the `Authorization` header from a token service's response.
pub fn bearer(reply: &[u8]) -> Result<HeaderValue> {
    let reply: Value = serde_json::from_slice(reply).unwrap_or_default();
    let token = reply["token"].as_str().or(reply["access_token"].as_str());
    secret(format!("Bearer {}", token.context("the registry's token service gave no token")?))
}

fn secret(text: String) -> Result<HeaderValue> {
    let mut value = HeaderValue::try_from(text).context("the registry's token is malformed")?;
    value.set_sensitive(true);
    Ok(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comma_in_quotes_ends_no_parameter() {
        let parsed =
            Challenge::parse(r#"Bearer scope="a:pull,push", Realm="https://t.test",service=r"#);
        let service =
            TokenService { realm: "https://t.test".parse().unwrap(), service: "r".into() };
        assert_eq!(parsed, Some(Challenge::Bearer(service)));
    }
}
