//! Compresses bodies as a server would.

use std::io::Read;

use flate2::Compression;
use flate2::read::{GzEncoder, ZlibEncoder};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

/// Compresses `body` with `gzip`, `deflate`, `zstd` or, for up to 64 KiB, `br`.
pub fn compress(coding: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let body = body.as_ref();
    match coding {
        "gzip" => drain(GzEncoder::new(body, Compression::default())),
        "deflate" => drain(ZlibEncoder::new(body, Compression::default())),
        "zstd" => compress_to_vec(body, CompressionLevel::Fastest),
        "br" => {
            // One stored block, and an empty last one (RFC 7932, 9.2).
            let length = u16::try_from(body.len() - 1).expect("the body fits one block");
            let head = (u32::from(length) << 4) | (1 << 20);
            [&head.to_le_bytes()[..3], body, &[0b11]].concat()
        }
        _ => panic!("no coding is named {coding}"),
    }
}

fn drain(mut encoder: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    encoder.read_to_end(&mut bytes).unwrap();
    bytes
}
