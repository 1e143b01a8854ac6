//! An SDK guest that does nothing, but whose manifest asks for every kind of grant.

use tfbox_sdk::value::manifest::Rule;
use tfbox_sdk::{Manifest, Model, Provider, Registry, Result};

#[derive(Model)]
struct Asks {}

tfbox_sdk::export!(Asks);

impl Provider for Asks {
    type Config = Self;
    const NAME: &'static str = "echo";
    const VERSION: &'static str = "2.0.0";

    fn register(_: &mut Registry<Self>) {}

    fn manifest(manifest: &mut Manifest) {
        let hosts = ["https://api.one.test", "https://*.two.test", "https://three.test"];
        manifest.asks.hosts = hosts.map(String::from).into();
        manifest.asks.env = vec!["REGION".into(), "\u{1b}[2JKEY".into()];
        let mut search = Rule::default();
        search.path = Some("/search".into());
        manifest.rules.reads.push(search);
    }

    fn configure(config: Self) -> Result<Self> {
        Ok(config)
    }
}
