//! A subset of hashicorp/azurerm: resource groups and networks. `docs/azurerm.md` lists it.

mod client;
mod config;
mod credentials;
mod id;
mod mapping;
mod object;
mod refusal;
mod resources;
mod waiter;

use tfbox_sdk::value::manifest::Rule;
use tfbox_sdk::{Manifest, Partial, Provider, Registry, Result};

use client::Client;
use config::Config;

impl Provider for Client {
    type Config = Config;
    const NAME: &str = "azurerm";
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    fn register(registry: &mut Registry<Self>) {
        resources::register(registry);
    }

    fn manifest(manifest: &mut Manifest) {
        manifest.asks.hosts = vec![config::PUBLIC.into()];
        manifest.asks.env = config::VARIABLES.map(String::from).into();
        // A GET isn't retried, because a finished operation's result never changes.
        for method in ["PUT", "DELETE"] {
            for code in refusal::BUSY {
                let mut rule = Rule::default();
                rule.method = Some(method.into());
                rule.body = Some(format!("\"{code}\""));
                manifest.rules.retry.push(rule);
            }
        }
    }

    fn validate(config: &Partial) -> Result<()> {
        credentials::refuse_arguments(config);
        config::validate(config)
    }

    fn configure(config: Config) -> Result<Self> {
        config.into_client()
    }
}

tfbox_sdk::export!(Client);
