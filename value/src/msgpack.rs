//! cty's MessagePack encoding, in which values are sent to the engine and the guest.

mod decode;
mod encode;
mod fields;
mod token;

pub use decode::{Shape, check, decode};
pub use encode::encode;
pub use fields::{join_fields, split_fields};

/// Null, of any type.
pub const NULL: &[u8] = &[0xc0];

/// An unknown value, of any type.
pub const UNKNOWN: &[u8] = &[0xd4, 0, 0];
