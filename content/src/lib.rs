//! Decompresses an HTTP body and decodes its charset. The host and guests share this crate.
#![deny(missing_docs)]

mod charset;
mod coding;

pub use charset::text;
pub use coding::{Error, decompress};
