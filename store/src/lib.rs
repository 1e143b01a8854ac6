//! The object stores that can hold a journal, accessed with the engine's backend settings.

mod azure;
mod azure_login;
mod client;
mod gcs;
mod renewed;
mod s3;
mod settings;

use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use object_store::path::Path;
use object_store::{BackoffConfig, ObjectStore, ObjectStoreExt, RetryConfig};
use tfbox_runtime::journal::Store;

pub use settings::Settings;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Service {
    S3,
    Gcs,
    Azure,
}

/// A prefix in a bucket.
#[derive(Clone, Debug, PartialEq)]
pub struct Location {
    pub service: Service,
    bucket: String,
    prefix: String,
}

pub struct Bucket {
    url: String,
    prefix: Path,
    objects: Arc<dyn ObjectStore>,
}

/// Each service, with its URL scheme and the backend that stores state in it.
const SERVICES: [(Service, &str, &str); 3] =
    [(Service::S3, "s3", "s3"), (Service::Gcs, "gs", "gcs"), (Service::Azure, "az", "azurerm")];

impl Service {
    pub fn of_backend(kind: &str) -> Option<Self> {
        SERVICES.into_iter().find(|(.., backend)| *backend == kind).map(|it| it.0)
    }
}

impl Location {
    pub fn parse(url: &str) -> Result<Self, String> {
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let service = SERVICES.into_iter().find(|(_, it, _)| it.eq_ignore_ascii_case(scheme));
        let (service, ..) = service.ok_or("a journal's URL starts with s3://, gs:// or az://")?;
        let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        let is_name = |it: char| it.is_ascii_alphanumeric() || "-_.".contains(it);
        if bucket.is_empty() || !bucket.chars().all(is_name) {
            return Err(format!("{bucket:?} is not the name of a bucket or container"));
        }
        Ok(Self { service, bucket: bucket.into(), prefix: prefix.into() })
    }

    /// Returns a location next to the state object, named so that no backend sees a workspace.
    pub fn beside_state(service: Service, settings: &Settings, workspace: &str) -> Option<Self> {
        let (bucket, state) = match service {
            Service::S3 => s3::state(settings, workspace),
            Service::Gcs => gcs::state(settings, workspace),
            Service::Azure => azure::state(settings, workspace),
        }?;
        Some(Self { service, bucket, prefix: state + ".tfbox-journal" })
    }

    #[must_use]
    pub fn join(&self, name: &str) -> Self {
        Self { prefix: format!("{}/{name}", self.prefix), ..self.clone() }
    }

    fn path(&self) -> Path {
        // `parse` keeps a name unchanged, whereas `from` would escape some of its characters.
        let parts = Vec::from_iter(self.prefix.split('/').filter(|it| !it.is_empty()));
        Path::parse(parts.join("/")).unwrap_or_else(|_| Path::from(&*self.prefix))
    }

    /// Fetches the credentials, but sends nothing to the store yet.
    pub async fn open(&self, settings: &Settings) -> Result<Bucket> {
        let objects: Arc<dyn ObjectStore> = match self.service {
            Service::S3 => Arc::new(s3::open(&self.bucket, settings).await?),
            Service::Gcs => Arc::new(gcs::open(&self.bucket, settings).await?),
            Service::Azure => Arc::new(azure::open(&self.bucket, settings).await?),
        };
        Ok(Bucket { url: self.to_string(), prefix: self.path(), objects })
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let scheme = SERVICES.iter().find(|it| it.0 == self.service).map_or("", |it| it.1);
        write!(f, "{scheme}://{}/{}", self.bucket, self.path())
    }
}

/// Keeps retries short, since a provider's write waits for them when the store is down.
fn retries() -> RetryConfig {
    let backoff = BackoffConfig { max_backoff: Duration::from_secs(2), ..BackoffConfig::default() };
    RetryConfig { backoff, max_retries: 5, retry_timeout: Duration::from_secs(20) }
}

impl Bucket {
    fn path(&self, name: &str) -> Path {
        self.prefix.clone().join(name)
    }
}

impl Store for Bucket {
    fn url(&self) -> &str {
        &self.url
    }

    fn list(&self) -> BoxFuture<'_, io::Result<Vec<(String, SystemTime)>>> {
        let found = self.objects.list(Some(&self.prefix)).map_err(client::explain).map_ok(|it| {
            (it.location.filename().unwrap_or_default().to_owned(), it.last_modified.into())
        });
        found.try_collect().boxed()
    }

    fn get(&self, name: String) -> BoxFuture<'_, io::Result<Bytes>> {
        let get = async move { self.objects.get(&self.path(&name)).await?.bytes().await };
        get.map(|result| result.map_err(client::explain)).boxed()
    }

    fn put(&self, name: String, contents: Bytes) -> BoxFuture<'_, io::Result<()>> {
        let put = async move { self.objects.put(&self.path(&name), contents.into()).await };
        put.map(|result| result.map(drop).map_err(client::explain)).boxed()
    }

    fn delete(&self, names: Vec<String>) -> BoxFuture<'_, io::Result<()>> {
        let paths = Vec::from_iter(names.iter().map(|name| Ok(self.path(name))));
        let results = self.objects.delete_stream(stream::iter(paths).boxed());
        let results = results.map(|result| match result.map_err(client::explain) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        });
        results.try_collect().boxed()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_journal_is_beside_each_workspaces_state() {
        let s3 = json!({ "bucket": "b", "key": "a/prod.tfstate" });
        let prefixed = json!({ "bucket": "b", "key": "k", "workspace_key_prefix": "all" });
        let gcs = json!({ "bucket": "b", "prefix": "/a/" });
        let azure = json!({ "container_name": "c", "key": "prod.tfstate" });
        for (service, config, workspace, state) in [
            (Service::S3, &s3, "default", "s3://b/a/prod.tfstate"),
            (Service::S3, &s3, "dev", "s3://b/env:/dev/a/prod.tfstate"),
            (Service::S3, &prefixed, "dev", "s3://b/all/dev/k"),
            (Service::Gcs, &gcs, "default", "gs://b/a/default.tfstate"),
            (Service::Azure, &azure, "default", "az://c/prod.tfstate"),
            (Service::Azure, &azure, "dev", "az://c/prod.tfstateenv:dev"),
        ] {
            let settings = Settings::new(config.clone(), ".".into(), Vec::new());
            let location = Location::beside_state(service, &settings, workspace).unwrap();
            assert_eq!(location.to_string(), format!("{state}.tfbox-journal"));
        }
    }

    #[test]
    fn a_url_is_read_as_people_type_it() {
        for url in ["s3://b/a/x", "S3://b/a/x/", "s3://b//a/x"] {
            assert_eq!(Location::parse(url).unwrap().join("j").to_string(), "s3://b/a/x/j");
        }
        assert_eq!(Location::parse("gs://b").unwrap().join("j").to_string(), "gs://b/j");
        for url in ["https://b/a", "s3:///a", "az://key@account/a"] {
            assert!(Location::parse(url).is_err(), "{url}");
        }
    }
}
