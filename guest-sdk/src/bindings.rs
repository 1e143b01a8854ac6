//! The bindings generated from the WIT contract.
#![allow(missing_docs, clippy::too_many_arguments)]

wit_bindgen::generate!({
    path: "../wit",
    inline: "
        package tfbox:sdk;
        world sdk {
            include tfbox:provider/basic@1.0.0;
            export tfbox:provider/functions@1.0.0;
            export tfbox:provider/ephemeral@1.0.0;
        }
    ",
    world: "tfbox:sdk/sdk",
    generate_all,
    pub_export_macro: true,
    export_macro_name: "export_provider",
});

pub use self::tfbox::provider::{host, types};
