//! A drop-in for hashicorp/http 3.6.0: a data source that makes one request. `docs/http.md` lists
//! where it differs on purpose.

mod exchange;
mod model;
mod validate;

use tfbox_sdk::value::manifest::Replaces;
use tfbox_sdk::{Manifest, Provider, Registry, Result};

pub struct Http;

impl Provider for Http {
    type Config = ();
    const NAME: &str = "http";
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    fn register(registry: &mut Registry<Self>) {
        registry.data_source::<model::Exchange>();
    }

    fn manifest(manifest: &mut Manifest) {
        manifest.replaces =
            Some(Replaces { source: "hashicorp/http".into(), version: "3.6.0".into() });
    }

    fn configure((): ()) -> Result<Self> {
        Ok(Self)
    }
}

tfbox_sdk::export!(Http);
