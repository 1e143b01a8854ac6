use std::borrow::Cow;

use tfbox_content::Error as ContentError;

use super::{Error, ErrorKind, Request, find_header, remove_headers};
use crate::{Diagnostic, Result};

/// How much of a failed request's reply an error quotes, in characters.
const QUOTED_BODY: usize = 2000;

/// With more, the buffer would double past the memory that a provider has by default.
const MAX_DECOMPRESSED: usize = 100 << 20;

/// A reply, whatever its status.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Response {
    /// Such as 200.
    pub status: u16,
    /// Names in lower case, and values.
    pub headers: Vec<(String, String)>,
    /// The whole body, [decompressed](Self::decompress) unless the request said otherwise.
    pub body: Vec<u8>,
}

impl Response {
    /// The first header with this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        find_header(&self.headers, name)
    }

    /// The body as text, by its byte order mark or its charset, and otherwise as UTF-8. U+FFFD
    /// stands for whatever doesn't decode.
    pub fn text(&self) -> String {
        // Servers put their default charset on UTF-8 too, and a native provider reads that rightly.
        // UTF-16 can pass for UTF-8, but only with zero bytes.
        let is_utf8 = str::from_utf8(&self.body).is_ok() && !self.body.contains(&0);
        let content_type = self.header("content-type").filter(|_| !is_utf8);
        tfbox_content::text(content_type.unwrap_or_default(), &self.body).into_owned()
    }

    /// The reply if its status is 2xx, and otherwise an error that quotes it.
    pub fn success(self) -> Result<Self> {
        if self.is_success() {
            return Ok(self);
        }
        let quote: String = self.text().chars().take(QUOTED_BODY).collect();
        Err(Diagnostic::error(format!("The server answered {}", self.status)).detail(quote))
    }

    /// Undoes gzip, deflate, br and zstd, and drops `Content-Encoding` and `Content-Length` with
    /// them. Only the reply to a [`keep_compressed`](Request::keep_compressed) request needs this.
    ///
    /// # Errors
    ///
    /// If the body is damaged, or holds more than 100 MiB. It then stays as it was.
    pub fn decompress(&mut self) -> Result<()> {
        let lines = self.headers.iter().filter(|(name, _)| name == "content-encoding");
        let codings = Vec::from_iter(lines.map(|(_, value)| value.as_str())).join(",");
        match tfbox_content::decompress(&codings, &self.body, MAX_DECOMPRESSED) {
            Ok(Cow::Owned(body)) => {
                self.body = body;
                remove_headers(&mut self.headers, &["content-encoding", "content-length"]);
            }
            // Servers write all sorts in that header, such as `UTF-8` or `none`.
            Ok(Cow::Borrowed(_)) | Err(ContentError::Unknown(_)) => {}
            // A proxy has decompressed it, and left the header.
            Err(ContentError::Damaged { .. }) if str::from_utf8(&self.body).is_ok() => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    pub(super) fn into_readable(mut self, request: &Request) -> Result<Self, Error> {
        let Err(why) = self.decompress() else { return Ok(self) };
        if self.is_success() {
            let reason = format!("the server answered {}, but {why}", self.status);
            return Err(Error::new(ErrorKind::Interrupted, request, reason));
        }
        // The status of a refusal or a redirect holds without the body.
        self.body = format!("({why})").into();
        remove_headers(&mut self.headers, &["content-encoding", "content-length", "content-type"]);
        Ok(self)
    }

    fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// "café" in zlib's format.
    const DEFLATED: &[u8] = b"\x78\x9c\x4b\x4e\x4c\x3b\xbc\x12\x00\x06\xd9\x02\x97";

    fn read(status: u16, header: (&str, &str), body: &[u8]) -> Result<Response, Error> {
        let headers = vec![(header.0.into(), header.1.into())];
        Response { status, headers, body: body.into() }
            .into_readable(&Request::new("POST", "https://a.test/"))
    }

    #[test]
    fn a_coding_goes_with_its_header() {
        let response = read(200, ("content-encoding", "deflate"), DEFLATED).unwrap();
        assert_eq!((&*response.text(), response.headers.len()), ("café", 0));
    }

    #[test]
    fn a_wrong_label_does_not_spoil_utf8() {
        for header in [
            ("content-encoding", "UTF-8"),
            ("content-encoding", "gzip"),
            ("content-type", "application/json; charset=ISO-8859-1"),
        ] {
            assert_eq!(read(200, header, "café".as_bytes()).unwrap().text(), "café");
        }
        let utf16 = ("content-type", "text/plain; charset=utf-16le");
        assert_eq!(read(200, utf16, b"o\0k\0").unwrap().text(), "ok");
    }

    #[test]
    fn damage_fails_a_success_and_leaves_a_refusal_its_status() {
        let damaged = |status| read(status, ("content-encoding", "deflate"), &DEFLATED[..6]);
        let error = damaged(201).unwrap_err();
        assert!(error.may_have_arrived());
        assert!(error.to_string().contains("answered 201, but the body is not valid deflate"));

        let refusal = damaged(404).unwrap().success().unwrap_err().to_string();
        assert!(refusal.contains("answered 404: (the body is not valid deflate"), "{refusal}");
    }
}
