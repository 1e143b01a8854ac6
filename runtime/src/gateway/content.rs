//! Decodes a reply for the host to inspect. The guest still gets the bytes that the server sent.

use std::borrow::Cow;

use http::header::{self, HeaderName};

use super::Reply;

/// Errors and write confirmations are far smaller, so a larger body is not decompressed.
const MAX_DECOMPRESSED: usize = 4 << 20;

/// Returns the header's value, or an empty string if it is missing.
pub(super) fn header(reply: &Reply, name: HeaderName) -> &str {
    reply.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// Returns the body as text, decompressed and decoded from its character set.
pub(super) fn text(reply: &Reply) -> Cow<'_, str> {
    let (coding, ty) =
        (header(reply, header::CONTENT_ENCODING), header(reply, header::CONTENT_TYPE));
    match tfbox_content::decompress(coding, reply.body(), MAX_DECOMPRESSED) {
        Ok(Cow::Owned(body)) => tfbox_content::text(ty, &body).into_owned().into(),
        _ => tfbox_content::text(ty, reply.body()),
    }
}
