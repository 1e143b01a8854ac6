//! Gets Microsoft Entra tokens with the `azurerm` backend's settings.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow};
use futures_util::FutureExt;
use serde_json::Value;
use tfbox_runtime::azure;

use super::Settings;
use super::client::{Client, member};
use super::renewed::{Expiring, expiry};

#[derive(Clone)]
pub struct Login {
    pub client: Client,
    pub authority: String,
}

impl Login {
    /// Gets an access token for `resource`, which must end in a slash.
    pub async fn token(&self, resource: &str) -> Result<Expiring<String>> {
        let settings = &self.client.settings;
        let login = azure::Login::new(settings);
        if login.uses_cli() {
            let mut words = vec!["account", "get-access-token", "--resource", resource];
            words.extend(login.tenant().into_iter().flat_map(|tenant| ["--tenant", tenant]));
            let reply = cli(settings, &words).await?;
            return Ok((member(&reply, "accessToken")?.into(), expiry(&reply)));
        }
        let send = |request, is_nearby| {
            let reply = self.client.send(request, is_nearby);
            reply.map(|reply| reply.map_err(|cause| format!("{cause:#}"))).boxed()
        };
        let (tenant, resource) =
            (login.tenant().unwrap_or_default(), resource.trim_end_matches('/'));
        let token = login.token(&send, &self.authority, tenant, resource).await;
        let (token, seconds) = token.map_err(|problem| anyhow!(problem))?;
        Ok((token, SystemTime::now().checked_add(Duration::from_secs(seconds))))
    }
}

impl azure::Settings for Settings {
    fn text(&self, names: &str) -> Option<String> {
        self.text(names)
    }

    fn path(&self, path: &str) -> PathBuf {
        self.path(path)
    }
}

pub async fn cli(settings: &Settings, words: &[&str]) -> Result<Value> {
    let output = settings.run("az", &[words, &["--output", "json"]].concat()).await;
    serde_json::from_str(&output.context("the command az")?).ok().context("az printed no JSON")
}
