//! Reads an HTTP body, whatever its content coding and charset. Host and guests share this crate.
#![deny(missing_docs)]

mod charset;
mod coding;

pub use charset::text;
pub use coding::{Error, decompress};
