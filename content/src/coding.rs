use std::borrow::Cow;
use std::fmt;
use std::io::{self, Read};

use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

/// The maximum number of stacked codings, since each one may decompress up to the size limit.
const MAX_CODINGS: usize = 4;

/// The window size that RFC 9659 requires every HTTP client to accept.
const ZSTD_WINDOW: u64 = 8 << 20;

/// Appends the decompressed body to `output`, and stops once `output` has `most` bytes.
type Decoder = fn(body: &[u8], most: u64, output: &mut Vec<u8>) -> io::Result<()>;

/// Why a body can't be decompressed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The header names this unsupported coding.
    Unknown(String),
    /// The header names more codings than any server uses.
    TooManyCodings,
    /// The body is not valid in its declared coding.
    Damaged {
        /// The coding's name, such as `gzip`.
        coding: String,
        /// The decoder's error message.
        cause: String,
    },
    /// The body decompresses to more than this many bytes.
    TooLarge(usize),
}

/// Decodes the codings that a `Content-Encoding` header lists. An empty body, as in the response to
/// a HEAD, is returned unchanged. `limit` caps the output of each coding, and doesn't apply to an
/// uncompressed body.
pub fn decompress<'a>(
    content_encoding: &str,
    body: &'a [u8],
    limit: usize,
) -> Result<Cow<'a, [u8]>, Error> {
    let mut body = Cow::Borrowed(body);
    let codings = content_encoding.rsplit(',').map(|coding| coding.trim().to_ascii_lowercase());
    for (layer, coding) in codings.filter(|it| !matches!(&**it, "" | "identity")).enumerate() {
        let decoder: Decoder = match &*coding {
            _ if body.is_empty() => break,
            _ if layer == MAX_CODINGS => return Err(Error::TooManyCodings),
            "gzip" | "x-gzip" => gzip,
            "deflate" => deflate,
            "br" => brotli,
            "zstd" => zstd,
            _ => return Err(Error::Unknown(coding)),
        };
        let mut output = Vec::new();
        decoder(&body, (limit as u64).saturating_add(1), &mut output)
            .map_err(|cause| Error::Damaged { coding, cause: cause.to_string() })?;
        if output.len() > limit {
            return Err(Error::TooLarge(limit));
        }
        body = Cow::Owned(output);
    }
    Ok(body)
}

fn fill(decoder: impl Read, most: u64, output: &mut Vec<u8>) -> io::Result<()> {
    decoder.take(most - output.len() as u64).read_to_end(output).map(drop)
}

fn gzip(body: &[u8], most: u64, output: &mut Vec<u8>) -> io::Result<()> {
    fill(MultiGzDecoder::new(body), most, output)
}

/// `deflate` means the zlib format, but some servers omit the zlib wrapper (RFC 9110, 8.4.1.2).
fn deflate(body: &[u8], most: u64, output: &mut Vec<u8>) -> io::Result<()> {
    match *body {
        [method, flags, ..]
            if method & 0xf == 8 && u16::from_be_bytes([method, flags]) % 31 == 0 =>
        {
            fill(ZlibDecoder::new(body), most, output)
        }
        _ => fill(DeflateDecoder::new(body), most, output),
    }
}

fn brotli(body: &[u8], most: u64, output: &mut Vec<u8>) -> io::Result<()> {
    // This byte selects the large-window extension, which is not part of `br` and would make the
    // decoder allocate 1 GiB.
    if body.starts_with(&[0x11]) {
        return Err(io::Error::other("its window is too large"));
    }
    fill(brotli_decompressor::Decompressor::new(body, 4096), most, output)
}

/// Loops over the body's frames, because the library decodes only one at a time.
fn zstd(mut body: &[u8], most: u64, output: &mut Vec<u8>) -> io::Result<()> {
    let mut frame = FrameDecoder::new();
    // The decoder fills a whole window before it yields a byte.
    frame.set_max_window_size(most.max(ZSTD_WINDOW));
    while !body.is_empty() {
        match StreamingDecoder::new_with_decoder(&mut body, &mut frame) {
            Ok(decoder) => fill(decoder, most, output)?,
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                length,
                ..
            })) => {
                body = body.get(length as usize..).ok_or(io::ErrorKind::UnexpectedEof)?;
                continue;
            }
            Err(cause) => return Err(io::Error::other(cause)),
        }
        if output.len() as u64 == most {
            break;
        }
        let stated = frame.get_checksum_from_data();
        if stated.is_some() && stated != frame.get_calculated_checksum() {
            return Err(io::Error::other("its checksum is wrong"));
        }
    }
    Ok(())
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown(coding) => write!(f, "the content coding {coding:?} is unknown"),
            Self::TooManyCodings => write!(f, "there are more than {MAX_CODINGS} content codings"),
            Self::Damaged { coding, cause } => write!(f, "the body is not valid {coding}: {cause}"),
            Self::TooLarge(limit) => write!(f, "the body decompresses to more than {limit} bytes"),
        }
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests;
