//! Reads the credentials that `docker login` and `oras login` store.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use docker_credential::{CredentialRetrievalError, DockerCredential};
use tfbox_runtime::text;

use super::pace::Pace;
use crate::report::Meter;
use crate::variable;

/// Looks up `host` in Docker's configuration, or in the credential helper that it names.
pub async fn find(host: &str, pace: Pace) -> Result<Option<DockerCredential>> {
    let home = || Some(PathBuf::from(variable("HOME")?).join(".docker"));
    let folder = variable("DOCKER_CONFIG").map(PathBuf::from).or_else(home);
    let Some(path) = folder.map(|folder| folder.join("config.json")).filter(|path| path.exists())
    else {
        return Ok(None);
    };
    let settings = text::read(&path).with_context(|| format!("can't read {}", path.display()))?;
    let server = match host {
        "docker.io" | "index.docker.io" => "https://index.docker.io/v1/".to_owned(),
        _ => host.to_owned(),
    };
    let lookup = tokio::task::spawn_blocking(move || {
        docker_credential::get_credential_from_reader(settings.as_bytes(), &server)
    });
    let lookup = async { Ok(lookup.await?) };
    match pace.keep("the credential helper", &Meter::default(), lookup).await? {
        Ok(credential) => Ok(Some(credential)),
        Err(CredentialRetrievalError::NoCredentialConfigured) => Ok(None),
        // The helper's standard output may hold a secret, so it is never shown.
        Err(CredentialRetrievalError::HelperFailure { helper, stdout, stderr }) => {
            if stdout.contains("credentials not found") {
                return Ok(None);
            }
            bail!("{helper} failed: {}", text::line(stderr.trim(), 300))
        }
        Err(cause) => bail!("{}: {cause}", path.display()),
    }
}
