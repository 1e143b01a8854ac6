//! Terraform's types, values and schemas, and their encodings. Host and guests share this crate.
//!
//! ```
//! use tfbox_value::{Type, json, msgpack};
//!
//! let ty = Type::object([("id", Type::Number)]);
//! let value = json::decode(r#"{"id": 9007199254740993}"#, &ty)?;
//! let wire = msgpack::encode(&value, &ty)?;
//! assert_eq!(json::encode(&msgpack::decode(&wire, &ty)?, &ty)?, r#"{"id":9007199254740993}"#);
//! # Ok::<(), tfbox_value::Error>(())
//! ```
#![deny(missing_docs)]

mod compare;
mod error;
pub mod json;
pub mod manifest;
pub mod msgpack;
mod number;
pub mod schema;
mod ty;
mod value;

pub use compare::difference;
pub use error::{Error, Path, Step};
pub use number::Number;
pub use ty::Type;
pub use value::Value;

/// The maximum nesting depth of a value, which keeps a decoder from overflowing its stack.
pub const MAX_DEPTH: usize = 100;
