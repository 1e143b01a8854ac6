//! Caches a credential, and renews it before it expires.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use object_store::CredentialProvider;
use tokio::sync::Mutex;

const MARGIN: Duration = Duration::from_secs(60);

/// The minimum time to cache a credential, even if it is about to expire when it arrives.
const SHORTEST_USE: Duration = Duration::from_secs(10);

/// A credential and its expiry time.
pub type Expiring<T> = (T, Option<SystemTime>);

type Fetch<T> = dyn Fn() -> BoxFuture<'static, Result<Expiring<T>>> + Send + Sync;

pub struct Renewed<T> {
    fetch: Box<Fetch<T>>,
    /// The cached credential, and when to renew it.
    held: Mutex<Expiring<Arc<T>>>,
}

impl<T> Renewed<T> {
    /// Fetches the first credential.
    pub async fn start<F>(fetch: impl Fn() -> F + Send + Sync + 'static) -> Result<Arc<Self>>
    where
        F: Future<Output = Result<Expiring<T>>> + Send + 'static,
    {
        let held = Mutex::new(hold(fetch().await?));
        Ok(Arc::new(Self { fetch: Box::new(move || fetch().boxed()), held }))
    }
}

fn hold<T>((credential, expires): Expiring<T>) -> Expiring<Arc<T>> {
    let earliest = SystemTime::now() + SHORTEST_USE;
    (credential.into(), expires.map(|it| it.checked_sub(MARGIN).unwrap_or(it).max(earliest)))
}

/// Returns a token's expiry time, from the `expires_in` of the response that issued it.
pub fn expiry(reply: &serde_json::Value) -> Option<SystemTime> {
    let seconds = reply["expires_in"].to_string().trim_matches('"').parse().unwrap_or(300);
    SystemTime::now().checked_add(Duration::from_secs(seconds))
}

#[async_trait::async_trait]
impl<T: Send + Sync> CredentialProvider for Renewed<T> {
    type Credential = T;

    async fn get_credential(&self) -> object_store::Result<Arc<T>> {
        let mut held = self.held.lock().await;
        if held.1.is_some_and(|due| due < SystemTime::now()) {
            *held = hold((self.fetch)().await.map_err(|cause| object_store::Error::Generic {
                store: "credentials",
                source: format!("can't renew the credentials: {cause:#}").into(),
            })?);
        }
        Ok(held.0.clone())
    }
}

impl<T> std::fmt::Debug for Renewed<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Renewed")
    }
}
