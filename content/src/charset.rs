use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

/// Decodes a body as text. The encoding comes from its byte order mark, or else from the `charset`
/// of its `Content-Type`, or else is UTF-8. Invalid bytes become U+FFFD.
pub fn text<'a>(content_type: &str, body: &'a [u8]) -> Cow<'a, str> {
    charset(content_type).unwrap_or(UTF_8).decode(body).0
}

fn charset(content_type: &str) -> Option<&'static Encoding> {
    let mut parameters = content_type.split(';').filter_map(|it| it.split_once('='));
    let (_, label) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
    Encoding::for_label_no_replacement(label.trim().trim_matches('"').as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_decides_and_then_the_charset() {
        for (content_type, body) in [
            ("", "café".as_bytes()),
            ("text/plain; charset=no-such", "café".as_bytes()),
            ("text/plain;charset=ISO-8859-1", b"caf\xe9"),
            ("text/plain; format=flowed; Charset=\"windows-1252\";", b"caf\xe9"),
            ("application/json; charset=utf-16be", b"\0c\0a\0f\0\xe9"),
            ("application/json", b"\xff\xfec\0a\0f\0\xe9\0"),
            ("text/plain; charset=latin1", "\u{feff}café".as_bytes()),
        ] {
            assert_eq!(text(content_type, body), "café", "{content_type}");
        }
        assert_eq!(text("text/html; charset=Shift_JIS", b"\x93\xfa\x96\x7b"), "日本");
        assert_eq!(text("text/plain", b"caf\xe9"), "caf\u{fffd}");
    }
}
