//! The generated side of the contract.
#![allow(missing_docs, clippy::too_many_arguments)]

wit_bindgen::generate!({
    path: "../wit",
    world: "basic",
    pub_export_macro: true,
    export_macro_name: "export_basic",
});

pub use self::tfbox::provider::{host, types};
