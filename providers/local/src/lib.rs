//! A drop-in for hashicorp/local 2.9.0: files on the machine that runs the engine. `docs/local.md`
//! lists where it differs on purpose.

mod checksums;
mod command;
mod lookup;
mod permission;
mod resource;

use tfbox_sdk::value::manifest::Replaces;
use tfbox_sdk::{Manifest, Provider, Registry, Result};

pub struct Local;

impl Provider for Local {
    type Config = ();
    const NAME: &str = "local";
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    fn register(registry: &mut Registry<Self>) {
        registry
            .resource::<resource::Plain>()
            .resource::<resource::Sensitive>()
            .data_source::<lookup::Lookup<false>>()
            .data_source::<lookup::Lookup<true>>()
            .data_source::<command::Command>()
            .ephemeral::<command::Command>()
            .function::<lookup::DirExists>();
    }

    fn manifest(manifest: &mut Manifest) {
        manifest.replaces =
            Some(Replaces { source: "hashicorp/local".into(), version: "2.9.0".into() });
    }

    fn configure((): ()) -> Result<Self> {
        Ok(Self)
    }
}

tfbox_sdk::export!(Local);
