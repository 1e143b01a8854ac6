use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::*;

const TEXT: &[u8] = b"no room, no room, no room";

// `TEXT`, as each format's reference library compresses it.
const GZIP: &[u8] =
    b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\xcb\xcb\x57\x28\xca\xcf\xcf\xd5\x51\xc8\x43\x63\
    \x00\x00\x4f\xe1\x44\x9e\x19\x00\x00\x00";
const ZLIB: &[u8] =
    b"\x78\x9c\xcb\xcb\x57\x28\xca\xcf\xcf\xd5\x51\xc8\x43\x63\x00\x00\x71\x4f\x08\xc7";
const BARE_DEFLATE: &[u8] = b"\xcb\xcb\x57\x28\xca\xcf\xcf\xd5\x51\xc8\x43\x63\x00\x00";
const BROTLI: &[u8] =
    b"\x1b\x18\x00\xf8\x8d\x93\xe5\x9a\xcf\xab\x7e\x03\x71\x6b\x5b\x2c\x72\xa1\x4f\x30\xd0\x2b\
    \x13";
const ZSTD: &[u8] =
    b"\x28\xb5\x2f\xfd\x04\x58\x7d\x00\x00\x48\x6e\x6f\x20\x72\x6f\x6f\x6d\x2c\x20\x01\x00\x44\
    \xca\x11\x9d\xcd\xe6\x20";

const BODIES: [(&str, &[u8]); 6] = [
    ("gzip", GZIP),
    ("X-GZip", GZIP),
    ("deflate", ZLIB),
    ("deflate", BARE_DEFLATE),
    (" identity, br", BROTLI),
    ("zstd", ZSTD),
];

fn gzipped(body: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(body).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn each_coding_is_undone_up_to_the_limit() {
    for (coding, body) in BODIES {
        assert_eq!(decompress(coding, body, TEXT.len()).unwrap(), TEXT, "{coding}");
        assert_eq!(decompress(coding, body, usize::MAX).unwrap(), TEXT, "{coding}");
        assert_eq!(decompress(coding, body, 24), Err(Error::TooLarge(24)), "{coding}");
    }
}

#[test]
fn a_body_with_nothing_to_undo_passes() {
    for (coding, body) in [("", TEXT), ("Identity", TEXT), ("gzip", b""), ("compress", b"")] {
        assert_eq!(decompress(coding, body, 0), Ok(Cow::Borrowed(body)));
    }
}

#[test]
fn codings_are_undone_from_the_last_and_there_are_only_a_few() {
    assert_eq!(decompress("br, gzip", &gzipped(BROTLI), 100).unwrap(), TEXT);
    let deep = (0..4).fold(GZIP.to_vec(), |body, _| gzipped(&body));
    assert_eq!(decompress(&["gzip"; 5].join(","), &deep, 1000), Err(Error::TooManyCodings));
}

#[test]
fn every_member_or_frame_counts() {
    let padding = b"\x50\x2a\x4d\x18\x02\0\0\0..";
    for (coding, body) in [("gzip", GZIP.repeat(2)), ("zstd", [ZSTD, padding, ZSTD].concat())] {
        assert_eq!(decompress(coding, &body, 50).unwrap(), TEXT.repeat(2));
        assert_eq!(decompress(coding, &body, 49), Err(Error::TooLarge(49)));
    }
}

#[test]
fn decoding_stops_at_the_limit() {
    // The damage at the end is never reached.
    let body = [&gzipped(&[0; 1 << 20])[..], b"damage"].concat();
    assert_eq!(decompress("gzip", &body, 1000), Err(Error::TooLarge(1000)));
}

#[test]
fn a_body_that_is_cut_short_is_damaged() {
    for (coding, body) in BODIES {
        for length in 1..body.len() {
            let result = decompress(coding, &body[..length], 100);
            assert!(matches!(result, Err(Error::Damaged { .. })), "{coding} {length}: {result:?}");
        }
    }
}

#[test]
fn no_flipped_bit_causes_a_panic_or_gets_past_a_checksum() {
    for (coding, body) in BODIES {
        for bit in 0..body.len() * 8 {
            let mut flipped = body.to_vec();
            flipped[bit / 8] ^= 1 << (bit % 8);
            let result = decompress(coding, &flipped, 100);
            if [GZIP, ZSTD].contains(&body) {
                assert!(result.ok().is_none_or(|it| it == TEXT), "{coding} {bit}");
            }
        }
    }
}

#[test]
fn an_error_names_its_cause() {
    let error = |coding, body| decompress(coding, body, 100).unwrap_err().to_string();
    assert_eq!(error("Compress", TEXT), "the content coding \"compress\" is unknown");
    assert_eq!(error("gzip", TEXT), "the body is not valid gzip: invalid gzip header");
    assert_eq!(error("br", b"\x11\x1e"), "the body is not valid br: its window is too large");
}
