//! Tests a provider in a native `cargo test`, with no WebAssembly, tfbox or network.
//!
//! A [`Harness`] makes the calls that the engine would, through the code that the component runs.
//! Each request is answered by the next [`Exchange`] of a script. Values are JSON as in a state
//! file, and an attribute that is left out is null.
//!
//! ```
#![doc = include_str!("../examples/notes.rs")]
//! use tfbox_sdk::testing::{Exchange, Harness, json};
//!
//! # fn main() {
//! let mut harness = Harness::<Notes>::new();
//! harness.configure(json!({ "url": "https://notes.example" })).unwrap();
//! harness.expect(Exchange::new("POST", "/notes/").body("milk").reply(201, "n1"));
//! let note = harness.create::<Note>(json!({ "text": "milk" })).unwrap();
//! assert_eq!(note["id"], "n1");
//! assert_eq!(harness.checkpoints(), [note]);
//! # }
//! ```

mod exchange;
mod harness;
pub(crate) mod world;

pub use serde_json::{Value as Json, json};

pub use self::exchange::Exchange;
pub use self::harness::{Failure, Harness, Planned};
