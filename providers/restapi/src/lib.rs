//! A drop-in for Mastercard/restapi 3.0.0: objects behind any JSON API. `docs/restapi.md` lists
//! where it differs on purpose.

mod client;
mod config;
mod drift;
mod env;
mod json;
mod lookup;
mod object;
mod route;
mod search;
mod settings;
mod tls;

use tfbox_sdk::value::manifest::Replaces;
use tfbox_sdk::{Manifest, Partial, Provider, Registry, Result};

use client::Client;
use config::Config;
use settings::Settings;

impl Provider for Client {
    type Config = Config;
    const NAME: &str = "restapi";
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    fn register(registry: &mut Registry<Self>) {
        registry.resource::<object::Object>().data_source::<lookup::Lookup>();
    }

    fn manifest(manifest: &mut Manifest) {
        manifest.replaces =
            Some(Replaces { source: "Mastercard/restapi".into(), version: "3.0.0".into() });
        manifest.asks.env = env::variables().map(String::from).collect();
    }

    fn validate(config: &Partial) -> Result<()> {
        tls::refuse_attributes(config)
    }

    fn configure(config: Config) -> Result<Self> {
        tls::refuse_settings(&config)?;
        let client = Self { settings: Settings::resolve(config)? };
        client.test_once()?;
        Ok(client)
    }
}

tfbox_sdk::export!(Client);
