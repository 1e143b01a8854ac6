use std::borrow::Cow;

use tfbox_content::Error as ContentError;

use super::{Error, ErrorKind, Request, find_header, remove_headers};
use crate::{Diagnostic, Result};

/// The maximum number of characters of a response body that an error quotes.
const QUOTED_BODY: usize = 2000;

/// With a higher limit, the buffer could double beyond a provider's default memory limit.
const MAX_DECOMPRESSED: usize = 100 << 20;

/// An HTTP response with any status.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Response {
    /// The status code, such as 200.
    pub status: u16,
    /// Header names, in lower case, and their values.
    pub headers: Vec<(String, String)>,
    /// The whole body, [decompressed](Self::decompress) unless the request said otherwise.
    pub body: Vec<u8>,
}

impl Response {
    /// Returns the value of the first header with this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        find_header(&self.headers, name)
    }

    /// Decodes the body as text. A body that is valid UTF-8 with no zero bytes is read as UTF-8.
    /// Otherwise its byte order mark or charset decides. Invalid bytes become U+FFFD.
    pub fn text(&self) -> String {
        // Servers often label UTF-8 with their default charset, and a native provider still reads
        // it correctly. UTF-16 can also be valid UTF-8, but then it contains zero bytes.
        let is_utf8 = str::from_utf8(&self.body).is_ok() && !self.body.contains(&0);
        let content_type = self.header("content-type").filter(|_| !is_utf8);
        tfbox_content::text(content_type.unwrap_or_default(), &self.body).into_owned()
    }

    /// Returns the response if its status is 2xx, and otherwise an error that quotes its body.
    pub fn success(self) -> Result<Self> {
        if self.is_success() {
            return Ok(self);
        }
        let quote: String = self.text().chars().take(QUOTED_BODY).collect();
        Err(Diagnostic::error(format!("The server answered {}", self.status)).detail(quote))
    }

    /// Decodes gzip, deflate, br and zstd, and then removes `Content-Encoding` and
    /// `Content-Length`. Only the response to a [`keep_compressed`](Request::keep_compressed)
    /// request needs this.
    ///
    /// # Errors
    ///
    /// If the body is corrupt, or decompresses to more than 100 MiB. The body is then unchanged.
    pub fn decompress(&mut self) -> Result<()> {
        let lines = self.headers.iter().filter(|(name, _)| name == "content-encoding");
        let codings = Vec::from_iter(lines.map(|(_, value)| value.as_str())).join(",");
        match tfbox_content::decompress(&codings, &self.body, MAX_DECOMPRESSED) {
            Ok(Cow::Owned(body)) => {
                self.body = body;
                remove_headers(&mut self.headers, &["content-encoding", "content-length"]);
            }
            // Servers put invalid values in this header, such as `UTF-8` or `none`.
            Ok(Cow::Borrowed(_)) | Err(ContentError::Unknown(_)) => {}
            // A proxy has decompressed the body but left the header in place.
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
        // The status of an error or a redirect is still useful without the body.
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
