use std::collections::BTreeMap;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tfbox_sdk::http::{Request, Response, Retries};
use tfbox_sdk::{DataSource, Diagnostic, Partial, Result};

use crate::Http;
use crate::model::Exchange;

const USER_AGENT: &str = concat!("tfbox-http/", env!("CARGO_PKG_VERSION"));

impl DataSource for Exchange {
    type Provider = Http;
    const NAME: &str = "http";

    fn validate(config: &Partial) -> Result<()> {
        crate::validate::validate(config)
    }

    fn read(self, _: &Http) -> Result<Self> {
        let (exact, text) = self
            .send()
            .and_then(|response| self.bytes_and_text(response))
            .map_err(|why| Diagnostic::error("Error making request").detail(why))?;
        Ok(Self {
            id: self.url.clone(),
            status_code: exact.status,
            response_headers: joined_headers(&exact),
            response_body: text.clone(),
            body: text,
            response_body_base64: BASE64_STANDARD.encode(&exact.body),
            ..self
        })
    }
}

impl Exchange {
    fn send(&self) -> Result<Response> {
        let retry = self.retry.unwrap_or_default();
        let retries = Retries {
            max_retries: retry.attempts.unwrap_or(0),
            min_wait: Duration::from_millis(retry.min_delay_ms.unwrap_or(1000)),
            max_wait: Duration::from_millis(retry.max_delay_ms.unwrap_or(30_000)),
        };
        let mut response =
            retries.send(&self.request()?, true, "the request", |it| Ok(it.send()))?;
        // The native provider fails on these statuses, and returns any other as a result.
        if let 429 | 500 | 502.. = response.status {
            let attempts = retries.max_retries.saturating_add(1);
            let error = Diagnostic::error(format!("giving up after {attempts} attempt(s)"));
            let status = response.status;
            let refusal = match response.decompress() {
                Ok(()) => response.success().err(),
                Err(why) => Some(Diagnostic::error(format!("The server answered {status}: {why}"))),
            };
            return Err(refusal.into_iter().fold(error, Diagnostic::detail));
        }
        Ok(response)
    }

    /// Returns the response as the native provider would see it, and its body as text.
    fn bytes_and_text(&self, mut exact: Response) -> Result<(Response, String)> {
        // Go's client decompresses only gzip, and only when it would have requested gzip itself.
        let is_gzip =
            exact.header("content-encoding").is_some_and(|it| it.eq_ignore_ascii_case("gzip"));
        if is_gzip && !self.sends("accept-encoding") && !self.sends("range") {
            exact.decompress()?;
        }
        let mut plain = exact.clone();
        // Part of a compressed body can't be decompressed, but its bytes are still a valid result.
        let _ = plain.decompress();
        // Keep a byte order mark, as the native provider does: the text may be saved or hashed.
        let mark = if plain.body.starts_with("\u{feff}".as_bytes()) { "\u{feff}" } else { "" };
        let text = mark.to_owned() + &plain.text();
        if text.contains(char::REPLACEMENT_CHARACTER) && str::from_utf8(&plain.body).is_err() {
            Diagnostic::warning("Response body is not recognized as UTF-8")
                .detail("`response_body` has lost some of it. `response_body_base64` is exact.")
                .report();
        }
        Ok((exact, text))
    }

    fn sends(&self, header: &str) -> bool {
        let mut headers = self.request_headers.iter().flatten();
        headers.any(|(name, value)| name.eq_ignore_ascii_case(header) && !value.is_empty())
    }

    fn request(&self) -> Result<Request> {
        let mut request = Request::new(self.method.as_deref().unwrap_or("GET"), &self.url)
            .read_only()
            .keep_compressed()
            .header("user-agent", USER_AGENT)
            .body(self.request_body.as_deref().unwrap_or_default());
        for (name, value) in self.request_headers.iter().flatten() {
            if !name.eq_ignore_ascii_case("host") {
                request = request.header(name, value.trim());
            } else if !self.authority().eq_ignore_ascii_case(value.trim()) {
                return Err(Diagnostic::error("A `Host` header can't be used in the sandbox").detail(
                    "tfbox sends the host that it checked. Remove the header, and write that name \
                     in `url`.",
                ));
            }
        }
        let timeout = self.request_timeout_ms.map(Duration::from_millis);
        Ok(timeout.into_iter().fold(request, Request::timeout))
    }

    fn authority(&self) -> &str {
        self.url.split(['/', '?', '#']).nth(2).unwrap_or_default()
    }
}

fn joined_headers(response: &Response) -> BTreeMap<String, String> {
    let mut headers = BTreeMap::<_, String>::new();
    for (name, value) in &response.headers {
        let joined = headers.entry(capitalised(name));
        joined
            .and_modify(|joined| *joined += &format!(", {value}"))
            .or_insert_with(|| value.clone());
    }
    headers
}

/// Capitalizes a header name as Go does (`Content-Type`, `Etag`), which configurations rely on.
fn capitalised(name: &str) -> String {
    let before = std::iter::once('-').chain(name.chars());
    let capitalise =
        |(it, before): (char, _)| if before == '-' { it.to_ascii_uppercase() } else { it };
    name.chars().zip(before).map(capitalise).collect()
}
