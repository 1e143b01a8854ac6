//! An S3 upload whose chunks are each signed, in a chain that starts at the request's signature.

use aws_sigv4::sign::v4::calculate_signature;
use sha2::{Digest, Sha256};

const CHUNK_MARK: &[u8] = b";chunk-signature=";
const TRAILER_MARK: &[u8] = b"x-amz-trailer-signature:";

/// Re-signs the chunks of `body`, which keeps its length. `context` is the time and the scope, on
/// one line each. Returns `None` if the body is not framed as its header says.
pub(super) fn signed(body: &[u8], key: &[u8], context: &str, seed: &str) -> Option<Vec<u8>> {
    let hash = |bytes: &[u8]| hex::encode(Sha256::digest(bytes));
    let mut previous = seed.to_owned();
    let mut sign = |kind: &str, hashes: String| {
        let text = format!("AWS4-HMAC-SHA256-{kind}\n{context}\n{previous}\n{hashes}");
        previous = calculate_signature(key, text.as_bytes());
        previous.clone()
    };
    let (mut new, mut start) = (body.to_vec(), 0);
    loop {
        let mark = start + memchr::memmem::find(body.get(start..)?, CHUNK_MARK)?;
        let size = usize::from_str_radix(str::from_utf8(&body[start..mark]).ok()?, 16).ok()?;
        let place = mark + CHUNK_MARK.len();
        let data = body.get(place + 66..)?.get(..size)?;
        let signature = sign("PAYLOAD", format!("{}\n{}", hash(b""), hash(data)));
        new[place..place + 64].copy_from_slice(signature.as_bytes());
        start = place + 66 + size;
        if size == 0 {
            break;
        }
        start += 2;
    }
    if let Some(length) = memchr::memmem::find(&body[start..], TRAILER_MARK) {
        let lines = str::from_utf8(&body[start..start + length]).ok()?.lines().map(str::trim);
        let trailers =
            String::from_iter(lines.filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]));
        let signature = sign("TRAILER", hash(trailers.as_bytes()));
        let place = start + length + TRAILER_MARK.len();
        new.get_mut(place..place + 64)?.copy_from_slice(signature.as_bytes());
    }
    Some(new)
}

#[cfg(test)]
mod tests {
    use aws_sigv4::sign::v4::generate_signing_key;

    use super::*;

    /// The signatures that S3's documentation gives for its upload of 66,560 letters.
    fn signatures(seed: &str, trailer: &str) -> Vec<String> {
        let blank = "0".repeat(64);
        let chunk = |size| format!("{size:x};chunk-signature={blank}\r\n{}", "a".repeat(size));
        let body =
            [65536, 1024, 0].map(chunk).join("\r\n") + &trailer.replace("BLANK", &blank) + "\r\n";
        let time = humantime::parse_rfc3339("2013-05-24T00:00:00Z").unwrap();
        let key = generate_signing_key(
            "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
            time,
            "us-east-1",
            "s3",
        );
        let context = "20130524T000000Z\n20130524/us-east-1/s3/aws4_request";
        let new = String::from_utf8(signed(body.as_bytes(), key.as_ref(), context, seed).unwrap())
            .unwrap();
        new.split("signature").skip(1).map(|rest| rest[1..9].into()).collect()
    }

    #[test]
    fn chunks_and_trailers_match_the_published_vectors() {
        let seed = "4f232c4386841ef735655705268965c44a0e4690baa4adea153f7db9fa80a0a9";
        assert_eq!(signatures(seed, ""), ["ad80c730", "0055627c", "b6c6ea8a"]);
        let seed = "106e2a8a18243abcf37539882f36619c00e2dfc72633413f02d3b74544bfeb8e";
        let trailer = "x-amz-checksum-crc32c:sOO8/Q==\r\nx-amz-trailer-signature:BLANK\r\n";
        assert_eq!(signatures(seed, trailer), ["b474d886", "1c1344b1", "2ca2aba2", "d81f82fc"]);
    }

    #[test]
    fn broken_framing_is_refused() {
        for body in [
            "",
            "5;chunk-signature=short",
            "ffffffffffffffff;chunk-signature=",
            "z;chunk-signature=",
        ] {
            assert_eq!(signed(body.as_bytes(), b"key", "", ""), None);
        }
    }
}
