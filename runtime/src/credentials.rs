//! Gets, keeps and renews the credentials that the policy names. Nothing here has `Debug`.

pub(crate) mod aws;
mod footprint;
mod oauth;
mod sigv4;
mod source;

use std::collections::VecDeque;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;

pub(crate) use sigv4::sign;

use crate::mask::Secrets;
use crate::operation::Operation;
use crate::policy::credentials::{Credential, Kind, Source};
use crate::sync::Mutex;

/// How long before its expiry a credential is renewed, unless it lives less than four times that.
const MARGIN: Duration = Duration::from_secs(60);

/// A replaced credential may still be good, so this many stay masked.
const MOST_REMEMBERED: usize = 8;

/// Holds one credential for all of a provider's operations.
pub(crate) struct Keeper {
    pub(crate) rule: Credential,
    /// Locked during a renewal, so that those who need one wait for the same.
    latest: tokio::sync::Mutex<Latest>,
    /// Shared by all `provider` blocks, so that each one's replies are rid of the others' too.
    recent: Arc<Mutex<VecDeque<Arc<Issued>>>>,
    block: aws::Settings,
}

#[derive(Default)]
struct Latest {
    issued: Option<Arc<Issued>>,
    /// The state of its files just before they were read.
    files: Vec<Option<Stamp>>,
    failure: Option<(Instant, String)>,
}

type Stamp = (u64, u64, SystemTime);

/// A credential as it was at one time.
pub(crate) struct Issued {
    pub(crate) proof: Proof,
    /// The parts of it that are sent, and so could come back.
    pub(crate) secrets: Secrets,
    renew_at: Option<SystemTime>,
}

#[derive(PartialEq)]
pub(crate) enum Proof {
    Header(HeaderValue),
    Aws(aws_credential_types::Credentials),
}

impl Keeper {
    pub(crate) fn new(rule: &Credential) -> Self {
        let (latest, recent, block) = Default::default();
        Self { rule: rule.clone(), latest, recent, block }
    }

    /// One for a single `provider` block, which has its own say in where the keys come from.
    fn for_block(&self, block: aws::Settings) -> Self {
        Self { recent: self.recent.clone(), block, ..Self::new(&self.rule) }
    }

    /// The credential to send now. It is got anew if it is near its expiry, if one of its files has
    /// changed, or if it is still the one that a server `rejected`.
    pub(crate) async fn get(
        &self,
        operation: &Operation,
        rejected: Option<&Arc<Issued>>,
    ) -> Result<Arc<Issued>, String> {
        let asked = Instant::now();
        let mut latest = match self.latest.try_lock() {
            Ok(latest) => latest,
            Err(_) => {
                let _waiting = operation.wait("waiting for a credential".into());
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
            _ => match issue(&self.rule.kind, &self.block, operation).await {
                Ok(issued) => {
                    let issued = self.remember(issued);
                    *latest = Latest { issued: Some(issued.clone()), files, failure: None };
                    return Ok(issued);
                }
                Err(problem) => latest.failure.insert((Instant::now(), problem)).1.clone(),
            },
        };
        // A file that is being rewritten is empty for a moment.
        usable.ok_or(problem)
    }

    /// The credentials that a reply could quote.
    pub(crate) fn recent(&self) -> VecDeque<Arc<Issued>> {
        self.recent.lock().clone()
    }

    fn remember(&self, issued: Issued) -> Arc<Issued> {
        let (issued, mut recent) = (Arc::new(issued), self.recent.lock());
        recent.retain(|earlier| earlier.proof != issued.proof);
        recent.push_front(issued.clone());
        recent.truncate(MOST_REMEMBERED);
        issued
    }

    fn stamps(&self) -> Vec<Option<Stamp>> {
        let stamp = |file: std::fs::Metadata| Some((file.ino(), file.len(), file.modified().ok()?));
        let files = self.rule.files();
        files.iter().chain(self.block.files()).map(|path| stamp(path.metadata().ok()?)).collect()
    }
}

async fn issue(
    kind: &Kind,
    block: &aws::Settings,
    operation: &Operation,
) -> Result<Issued, String> {
    let started = SystemTime::now();
    let mut secrets = Secrets::default();
    let (proof, expiry) = match kind {
        Kind::Header { prefix, value, .. } => {
            let secret = value.line(operation).await?;
            (header(prefix, &secret, &mut secrets)?, None)
        }
        Kind::Basic { username, password } => {
            let (name, password) =
                (username.line(operation).await?, password.line(operation).await?);
            // With no password to speak of, the user's name is the key.
            let is_name_secret =
                !Secrets::can_mask(&password) && !matches!(username, Source::Given(_));
            secrets.add_with_base64(if is_name_secret { &name } else { &password });
            let pair = BASE64_STANDARD.encode(format!("{name}:{password}"));
            (header("Basic ", &pair, &mut secrets)?, None)
        }
        Kind::OAuth2(client) => {
            let (token, lifetime) = oauth::token(client, operation).await?;
            let expiry = lifetime.and_then(|lifetime| started.checked_add(lifetime));
            (header("Bearer ", &token, &mut secrets)?, expiry)
        }
        Kind::Aws(aws) => {
            let keys = aws::get(aws, block, operation).await?;
            // The secret key itself is never sent.
            secrets.add_with_base64(keys.session_token().unwrap_or_default());
            let expiry = keys.expiry();
            (Proof::Aws(keys), expiry)
        }
    };
    let renew_at = expiry.map(|expiry| {
        let lifetime = expiry.duration_since(started).unwrap_or_default();
        expiry - MARGIN.min(lifetime / 4)
    });
    Ok(Issued { proof, secrets, renew_at })
}

fn header(prefix: &str, secret: &str, secrets: &mut Secrets) -> Result<Proof, String> {
    let whole = [prefix, secret].concat();
    // One that is too short to mask alone may not be with its prefix.
    secrets.add_with_base64(if Secrets::can_mask(secret) { secret } else { &whole });
    let mut value =
        HeaderValue::try_from(whole).map_err(|_| "it holds a character that no header may")?;
    value.set_sensitive(true);
    Ok(Proof::Header(value))
}
