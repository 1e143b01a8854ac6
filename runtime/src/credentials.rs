//! Fetches, caches and renews the credentials that the policy names. Types that hold a secret have
//! no `Debug`, so that they can't be printed by accident.

pub(crate) mod aws;
pub(crate) mod azure;
mod block;
mod footprint;
mod held;
mod oauth;
mod sigv4;
mod source;
mod transport;

use std::collections::VecDeque;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use http::HeaderValue;
use parking_lot::Mutex;

pub(crate) use block::BlockKeys;
pub(crate) use held::{Held, HeldCredentials, Real};
pub(crate) use sigv4::{Parts, Signing};
pub(crate) use transport::Transport;

use crate::mask::Secrets;
use crate::policy::credentials::{Credential, Kind};
use crate::policy::{HostGrant, Policy};

/// How long before expiry a credential is renewed, capped at a quarter of its lifetime.
const MARGIN: Duration = Duration::from_secs(60);

/// A replaced credential may still be valid, so this many recent ones are still masked.
const MAX_REMEMBERED: usize = 8;

/// Holds one credential for all of a provider's operations.
pub(crate) struct CredentialCache {
    pub(crate) rule: Credential,
    /// The hosts to which a credential issued in exchange for this one may be sent.
    pub(crate) reach: Vec<HostGrant>,
    /// Locked during a renewal, so that concurrent callers share one renewal.
    latest: tokio::sync::Mutex<Latest>,
    /// Shared by all `provider` blocks, so that each block's replies are masked for the others too.
    recent: Arc<Mutex<VecDeque<Arc<Issued>>>>,
    block: aws::Settings,
}

#[derive(Default)]
struct Latest {
    issued: Option<Arc<Issued>>,
    /// The metadata of the credential's files, taken just before they were read.
    files: Vec<Option<Stamp>>,
    failure: Option<(Instant, String)>,
}

type Stamp = (u64, u64, SystemTime);

/// One fetched value of a credential.
pub(crate) struct Issued {
    pub(crate) proof: Proof,
    /// The bare token, key or password. `name` is the user name or client id that belongs to it.
    pub(crate) secret: String,
    pub(crate) name: String,
    /// The parts of the credential that are sent, and that a server could therefore echo.
    pub(crate) secrets: Secrets,
    renew_at: Option<SystemTime>,
}

#[derive(PartialEq)]
pub(crate) enum Proof {
    Header(HeaderValue),
    /// The secret is sent only where the provider puts its placeholder.
    Bare,
    Aws(aws_credential_types::Credentials),
}

impl CredentialCache {
    /// Returns a cache for the credential and, for OAuth, another for the provider's own login. An
    /// Azure login has none, since the provider asks for each token and keeps it.
    pub(crate) fn all_for(rule: &Credential) -> impl Iterator<Item = Self> {
        let for_login =
            rule.for_own_login().map(|it| Self { reach: rule.hosts.clone(), ..Self::new(&it) });
        let own = (!matches!(rule.kind, Kind::Azure(_))).then(|| Self::new(rule));
        own.into_iter().chain(for_login)
    }

    fn new(rule: &Credential) -> Self {
        let (latest, recent, block) = Default::default();
        Self { rule: rule.clone(), reach: rule.hosts.clone(), latest, recent, block }
    }

    /// Returns a cache for one `provider` block, whose settings affect where the keys come from.
    fn for_block(&self, block: aws::Settings) -> Self {
        Self { recent: self.recent.clone(), block, ..Self::new(&self.rule) }
    }

    /// Returns the credential to send now. It is fetched again if it is about to expire, if one of
    /// its files has changed, or if it is still the one that a server `rejected`.
    pub(crate) async fn get(
        &self,
        transport: &dyn Transport,
        rejected: Option<&Arc<Issued>>,
    ) -> Result<Arc<Issued>, String> {
        let asked = Instant::now();
        let mut latest = match self.latest.try_lock() {
            Ok(latest) => latest,
            Err(_) => {
                let _waiting = transport.status().wait("waiting for a credential".into());
                self.latest.lock().await
            }
        };
        let usable = latest.issued.clone().filter(|issued| {
            issued.renew_at.is_none_or(|time| SystemTime::now() < time)
                && rejected.is_none_or(|rejected| !Arc::ptr_eq(rejected, issued))
        });
        let files = self.stamps();
        if let Some(issued) = usable.as_ref().filter(|_| files == latest.files) {
            return Ok(issued.clone());
        }
        let problem = match &latest.failure {
            Some((when, problem)) if *when > asked => problem.clone(),
            _ => match issue(&self.rule, &self.block, transport).await {
                Ok(issued) => {
                    let issued = self.remember(issued);
                    *latest = Latest { issued: Some(issued.clone()), files, failure: None };
                    return Ok(issued);
                }
                Err(problem) => latest.failure.insert((Instant::now(), problem)).1.clone(),
            },
        };
        // Fall back on the cached value, since a file that is being rewritten is briefly empty.
        usable.ok_or(problem)
    }

    /// The credentials that a reply could quote.
    pub(crate) fn recent(&self) -> VecDeque<Arc<Issued>> {
        self.recent.lock().clone()
    }

    fn remember(&self, issued: Issued) -> Arc<Issued> {
        let (issued, mut recent) = (Arc::new(issued), self.recent.lock());
        recent.retain(|earlier| !earlier.is_same_as(&issued));
        recent.push_front(issued.clone());
        recent.truncate(MAX_REMEMBERED);
        issued
    }

    fn stamps(&self) -> Vec<Option<Stamp>> {
        let stamp = |file: std::fs::Metadata| Some((file.ino(), file.len(), file.modified().ok()?));
        let files = self.rule.files();
        let files = files.iter().chain(self.block.files());
        // Skip folders: a token cache folder changes whenever the SDK itself renews a token.
        files.map(|path| stamp(path.metadata().ok().filter(|it| !it.is_dir())?)).collect()
    }
}

impl Issued {
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        (&self.proof, &self.secret, &self.name) == (&other.proof, &other.secret, &other.name)
    }
}

/// Returns a guest's environment variables, given any settings from its `provider` block.
pub(crate) fn environment(
    policy: &Policy,
    aws: Option<&aws::Settings>,
    azure: Option<&azure::Login>,
) -> Vec<(String, String)> {
    let azure = azure.cloned().or_else(|| azure::Login::usual(policy));
    let for_azure = azure.iter().flat_map(azure::Login::guest_variables);
    let for_azure = for_azure.filter(|(name, value)| {
        !policy.hide_env.contains(name) || value == crate::placeholder::AZURE_SECRET
    });
    let all = policy.guest_variables().into_iter().chain(aws::guest_variables(policy, aws));
    let all = all.chain(for_azure);
    let mut names = std::collections::HashSet::new();
    all.filter(|(name, _)| names.insert(name.clone())).collect()
}

async fn issue(
    rule: &Credential,
    block: &aws::Settings,
    transport: &dyn Transport,
) -> Result<Issued, String> {
    let started = SystemTime::now();
    let (mut secret, mut name, mut expiry) = (String::new(), String::new(), None);
    match (&rule.kind, rule.parts()) {
        (Kind::OAuth2(client), _) => {
            let (token, lifetime) = oauth::token(client, transport).await?;
            (secret, expiry) = (token, lifetime.and_then(|lifetime| started.checked_add(lifetime)));
        }
        (_, (of_secret, of_name)) => {
            for (part, source) in [(&mut name, of_name), (&mut secret, of_secret)] {
                if let Some(source) = source {
                    *part = source.line(transport.status()).await?;
                }
            }
        }
    }
    let mut secrets = Secrets::of(&secret).sent_in(rule.header());
    let proof = match &rule.kind {
        Kind::Header { prefix, .. } => header(prefix, &secret)?,
        Kind::OAuth2(_) => header("Bearer ", &secret)?,
        // With no password, the key is sent as the user name.
        Kind::Basic { .. } if rule.parts().1.is_none() => {
            header("Basic ", &secrets.add_pair(&secret, ""))?
        }
        Kind::Basic { .. } => header("Basic ", &secrets.add_pair(&name, &secret))?,
        Kind::Login { .. } => {
            secrets.add_pair(&name, &secret);
            Proof::Bare
        }
        Kind::Azure(_) => Proof::Bare,
        Kind::Aws(aws) => {
            let keys = aws::get(aws, block, aws::Runner::Operation(transport)).await?;
            // The secret key itself is never sent.
            let token = Secrets::of(keys.session_token().unwrap_or_default());
            secrets = token.sent_in(&http::HeaderName::from_static("x-amz-security-token"));
            expiry = keys.expiry();
            Proof::Aws(keys)
        }
    };
    let renew_at = expiry.map(|expiry| {
        let lifetime = expiry.duration_since(started).unwrap_or_default();
        expiry - MARGIN.min(lifetime / 4)
    });
    Ok(Issued { proof, secret, name, secrets, renew_at })
}

fn header(prefix: &str, secret: &str) -> Result<Proof, String> {
    let value = HeaderValue::try_from([prefix, secret].concat());
    let mut value = value.map_err(|_| "it holds a character that no header may")?;
    value.set_sensitive(true);
    Ok(Proof::Header(value))
}
