//! The client credentials grant of OAuth 2.0 (RFC 6749, section 4.4).

use std::time::Duration;

use http::header;
use serde_json::Value;
use url::form_urlencoded::{Serializer, byte_serialize};

use super::Transport;
use crate::mask::Secrets;
use crate::policy::credentials::{ClientAuth, OAuth2};
use crate::text;

/// Requests an access token, and returns it with its lifetime if the server gives one.
pub(super) async fn token(
    client: &OAuth2,
    transport: &dyn Transport,
) -> Result<(String, Option<Duration>), String> {
    let id = client.client_id.line(transport.status()).await?;
    let secret = client.client_secret.line(transport.status()).await?;
    let mut sent = Secrets::of(&secret);

    let mut request = http::Request::post(&client.token_url)
        .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
        .header(header::ACCEPT, "application/json");
    let mut form = client.form.clone();
    match client.client_auth {
        ClientAuth::Basic => {
            let pair = [id, secret].map(|part| String::from_iter(byte_serialize(part.as_bytes())));
            let pair = sent.add_pair(&pair[0], &pair[1]);
            request = request.header(header::AUTHORIZATION, format!("Basic {pair}"));
        }
        ClientAuth::Form => {
            form.extend([("client_id".into(), id), ("client_secret".into(), secret)])
        }
    }
    let form = Serializer::new(String::new()).extend_pairs(form).finish();
    let request = request.body(form.into()).map_err(|cause| cause.to_string())?;

    let reply = transport.send(request, false).await;
    let reply = reply.map_err(|problem| format!("the token request failed: {problem}"))?;
    let answer: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
    match answer["access_token"].as_str().filter(|token| !token.is_empty()) {
        Some(token) if reply.status().is_success() => Ok((token.into(), lifetime(&answer))),
        _ => {
            let said = text::line(&sent.hide_in(&refusal(&answer)), 300);
            Err(format!("the token server answered {} with no access_token{said}", reply.status()))
        }
    }
}

/// Quotes only an answer's error fields, since the rest may hold a token under another name.
pub(super) fn refusal(answer: &Value) -> String {
    let said = ["error", "error_description"].map(|field| answer[field].as_str());
    said.into_iter().flatten().flat_map(|part| [": ", part]).collect()
}

/// Parses `expires_in`, which some servers send as a string.
pub(super) fn lifetime(answer: &Value) -> Option<Duration> {
    let seconds = &answer["expires_in"];
    Duration::try_from_secs_f64(seconds.as_f64().or_else(|| seconds.as_str()?.parse().ok())?).ok()
}
