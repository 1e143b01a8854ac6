//! A reply as the host reads it for its own ends. The guest gets the bytes that were sent.

use std::borrow::Cow;

use http::header::{self, HeaderName};

use super::Reply;

/// Errors and receipts are far smaller, so a body that unpacks to more is not looked into.
const MAX_DECOMPRESSED: usize = 4 << 20;

/// Empty if it is missing.
pub(super) fn header(reply: &Reply, name: HeaderName) -> &str {
    reply.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// The body, whatever its compression and character set.
pub(super) fn text(reply: &Reply) -> Cow<'_, str> {
    let (coding, ty) =
        (header(reply, header::CONTENT_ENCODING), header(reply, header::CONTENT_TYPE));
    match tfbox_content::decompress(coding, reply.body(), MAX_DECOMPRESSED) {
        Ok(Cow::Owned(body)) => tfbox_content::text(ty, &body).into_owned().into(),
        _ => tfbox_content::text(ty, reply.body()),
    }
}
