//! Keeps the server's last reply, for an error message to quote.

use http::{HeaderValue, StatusCode, header};
use serde_json::Value;

const MAX_KEPT: usize = 32 * 1024;
const MAX_DECOMPRESSED: usize = 1 << 20;

/// An error that is no longer than this is quoted whole.
pub(crate) const MAX_QUOTE: usize = 600;

/// Name suffixes of the JSON members in which APIs put an explanation.
const MESSAGE_NAMES: [&str; 6] = ["message", "messages", "reason", "error", "errors", "detail"];

/// A reply as it was received. It is decoded only if the operation fails.
pub(crate) struct LastReply {
    pub(super) status: StatusCode,
    content_encoding: Option<HeaderValue>,
    content_type: Option<HeaderValue>,
    body: Vec<u8>,
}

impl LastReply {
    pub(crate) fn of(reply: &http::Response<bytes::Bytes>) -> Self {
        Self {
            status: reply.status(),
            content_encoding: reply.headers().get(header::CONTENT_ENCODING).cloned(),
            content_type: reply.headers().get(header::CONTENT_TYPE).cloned(),
            body: reply.body()[..reply.body().len().min(MAX_KEPT)].into(),
        }
    }

    pub(super) fn is_error(&self) -> bool {
        self.status.as_u16() >= 400
    }

    /// Returns the text to quote. For a success this is only the explanatory members, since the
    /// rest is data and may be secret.
    pub(super) fn message(&self) -> String {
        fn value(header: Option<&HeaderValue>) -> &str {
            header.and_then(|it| it.to_str().ok()).unwrap_or_default()
        }
        let coding = value(self.content_encoding.as_ref());
        let body = tfbox_content::decompress(coding, &self.body, MAX_DECOMPRESSED);
        let body = match body {
            // Some servers put a charset in `Content-Encoding`, or a coding they didn't apply.
            Err(_) if str::from_utf8(&self.body).is_ok() => self.body.as_slice().into(),
            body => body.unwrap_or_default(),
        };
        let text = tfbox_content::text(value(self.content_type.as_ref()), &body);
        let mut found = Vec::new();
        if self.status.is_success() || text.len() > MAX_QUOTE {
            messages(&serde_json::from_str(&text).unwrap_or_default(), false, &mut found);
        }
        if self.status.is_success() || !found.is_empty() {
            found.join("; ")
        } else if text.trim_start().starts_with('<') {
            let is_code = |tag: &str| tag.starts_with("style") || tag.starts_with("script");
            let after_tags = text.split('<').filter_map(|it| it.split_once('>'));
            let prose = after_tags.filter(|(tag, _)| !is_code(tag)).map(|(_, text)| text);
            prose.collect::<Vec<_>>().join(" ")
        } else {
            text.into_owned()
        }
    }
}

fn messages(value: &Value, is_message: bool, found: &mut Vec<String>) {
    match value {
        Value::String(text) if is_message && !text.is_empty() => found.push(text.clone()),
        Value::Array(elements) => elements.iter().for_each(|it| messages(it, is_message, found)),
        Value::Object(members) => members.iter().for_each(|(name, member)| {
            let name = name.to_ascii_lowercase();
            messages(member, MESSAGE_NAMES.iter().any(|end| name.ends_with(end)), found);
        }),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(status: u16, body: &str) -> String {
        let reply = http::Response::builder().status(status).body(body.to_owned().into()).unwrap();
        LastReply::of(&reply).message().split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn an_error_is_quoted_whole_unless_it_is_long_or_markup() {
        assert_eq!(message(429, r#"{"quota": "cores"}"#), r#"{"quota": "cores"}"#);
        assert_eq!(
            message(503, "<Error><Code>Slow</Code>\n<Text>down</Text></Error>"),
            "Slow down"
        );
        assert_eq!(message(502, "<style>p { margin: 0 }</style><p>No backend"), "No backend");
        let long = format!(r#"{{"a": "{}", "error": {{"message": "no cores"}}}}"#, "x".repeat(900));
        assert_eq!(message(429, &long), "no cores");
    }

    #[test]
    fn a_success_gives_only_its_explanation() {
        let pending = r#"{"password": "secret", "status": {"statusMessage": "no capacity yet"}}"#;
        assert_eq!(message(200, pending), "no capacity yet");
        assert_eq!(message(200, "secret"), "");
    }
}
