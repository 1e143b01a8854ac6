use std::borrow::Cow;
use std::fmt;
use std::io::{self, Read};

use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

/// Each layer may cost as much as the limit allows.
const MAX_CODINGS: usize = 4;

/// The window that RFC 9659 has every HTTP client accept.
const ZSTD_WINDOW: u64 = 8 << 20;

/// Appends what a body holds to the output, and stops once that has `most` bytes.
type Decoder = fn(body: &[u8], most: u64, output: &mut Vec<u8>) -> io::Result<()>;

/// Why a body can't be decompressed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The header names this coding, which is none that is known here.
    Unknown(String),
    /// The header names more codings than any server uses.
    TooManyCodings,
    /// The body is not what its coding says.
    Damaged {
        /// Such as `gzip`.
        coding: String,
        /// What the decoder found.
        cause: String,
    },
    /// The body holds more than this many bytes.
    TooLarge(usize),
}

/// Undoes the codings that a `Content-Encoding` header lists. An empty body, as in the reply to a
/// HEAD, has none to undo. `limit` bounds what a coding may yield, and not a body that has none.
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

/// The name means zlib's format, but some servers leave its wrapper out (RFC 9110, 8.4.1.2).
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
    // This starts an extension that `br` doesn't have, for which the decoder would allocate 1 GiB.
    if body.starts_with(&[0x11]) {
        return Err(io::Error::other("its window is too large"));
    }
    fill(brotli_decompressor::Decompressor::new(body, 4096), most, output)
}

/// A body is any number of frames, and the library reads one at a time.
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
