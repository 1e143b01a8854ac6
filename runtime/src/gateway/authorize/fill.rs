//! Replaces the placeholders in a request's headers, and in a login's body.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderName, HeaderValue, header};

use super::Authorized;
use super::binding::aws_settings;
use super::slots::{self, Slot};
use crate::credentials::{CredentialCache, Issued, Proof, Real, Signing};
use crate::gateway::family::Issue;
use crate::gateway::{Failure, Request};
use crate::mask::may_hold_secret;
use crate::members;
use crate::placeholder::Placeholder;
use crate::policy::credentials::Kind;

/// Name suffixes of the login fields that hold a secret. `NAME_FIELDS` is for the user name.
const SECRET_FIELDS: [&str; 8] =
    ["assertion", "jwt", "key", "pass", "password", "secret", "secretid", "token"];
const NAME_FIELDS: [&str; 4] = ["id", "login", "name", "user"];

impl<'a> Authorized<'a> {
    /// Replaces the placeholders of issued credentials, in any header that may carry a credential.
    pub(super) fn put_held(&mut self, bound: &[&CredentialCache]) -> Result<(), Failure> {
        let store = &self.gateway.held;
        let key_id = Signing::of(self.request.parts()).key_id.unwrap_or_default();
        for held in store.named_in(&key_id) {
            let aws = aws_settings(bound);
            if let Real::Aws(keys) = &held.real
                && (aws.is_some() || self.request.is_within(&held.hosts))
            {
                self.signer = Some((aws.cloned().unwrap_or_default(), keys.clone()));
                self.held.push(held);
            }
        }
        let mut headers = self.request.headers.clone();
        let may_have_one = |name: &str| {
            may_hold_secret(name) && !name.contains("idempotency") || name.contains("csrf")
        };
        for (_, value) in headers.iter_mut().filter(|(name, _)| may_have_one(name.as_str())) {
            let text = value.to_str().unwrap_or_default();
            let pair = slots::basic_pair(text).map(|(name, password)| format!("{name}:{password}"));
            if let Some(swapped) = self.swap_held(pair.as_deref().unwrap_or(text)) {
                *value = secret_value(if pair.is_some() { basic(&swapped) } else { swapped })?;
            }
        }
        self.request.headers = headers;
        Ok(())
    }

    /// Returns `None` if `text` has no placeholder for a token that may be sent to this
    /// destination.
    fn swap_held(&mut self, text: &str) -> Option<String> {
        let mut swapped: Option<String> = None;
        for held in self.gateway.held.named_in(text) {
            if let Real::Token(token) = &held.real
                && self.request.is_within(&held.hosts)
            {
                swapped =
                    Some(swapped.as_deref().unwrap_or(text).replace(&held.placeholder, token));
                self.held.push(held);
            }
        }
        swapped
    }

    /// Injects a credential into the header `name`. A value that is not a candidate's placeholder
    /// is the provider's own credential, and is left alone.
    pub(super) async fn fill_header(
        &mut self,
        original: &Request,
        name: &HeaderName,
        candidates: &[&'a CredentialCache],
    ) -> Result<(), Failure> {
        let signing = Signing::of(original.parts());
        if name == header::AUTHORIZATION && (signing.key_id.is_some() || self.signer.is_some()) {
            let is_aws = |it: &&&CredentialCache| matches!(it.rule.kind, Kind::Aws(_));
            let mut aws = candidates.iter().filter(is_aws);
            let chosen = aws.clone().find(|it| Some(it.rule.placeholder()) == signing.key_id);
            let is_free = !signing.is_signed
                && Placeholder::find(signing.key_id.unwrap_or_default().as_bytes()).is_none();
            if let Some(cache) = chosen.or_else(|| aws.next().filter(|_| is_free)) {
                self.fill(cache, Slot::Whole).await?;
            }
            return Ok(());
        }
        let sent = original.header_values(name.as_str());
        let chosen = match sent.iter().find(|value| !slots::is_empty(name, value)) {
            None => candidates
                .iter()
                .find(|it| slots::fills_unasked(&it.rule, original))
                .map(|it| (*it, Slot::Whole)),
            Some(value) => {
                // At a login, an OAuth client's placeholder stands for its secret rather than its
                // token.
                let mut ordered = candidates.to_vec();
                ordered.sort_by_key(|it| {
                    matches!(it.rule.kind, Kind::Login { .. }) != original.is_login
                });
                let is_usable = |it: &&CredentialCache| {
                    original.is_login || !matches!(it.rule.kind, Kind::Login { .. })
                };
                ordered
                    .into_iter()
                    .filter(is_usable)
                    .find_map(|it| Some((it, slots::find(&it.rule, value)?)))
            }
        };
        match chosen {
            Some((cache, slot)) => self.fill(cache, slot).await,
            None => Ok(()),
        }
    }

    async fn fill(&mut self, cache: &'a CredentialCache, slot: Slot) -> Result<(), Failure> {
        let issued = self.take(cache).await?;
        let value = match (slot, &issued.proof, &cache.rule.kind) {
            (_, Proof::Aws(keys), Kind::Aws(aws)) => {
                self.signer = Some((aws.clone(), keys.clone()));
                return Ok(());
            }
            (Slot::Whole, Proof::Header(value), _) => value.clone(),
            (Slot::Whole, ..) => secret_value(issued.secret.clone())?,
            (Slot::Between(before, after), ..) => {
                secret_value([&before, &issued.secret, &after].map(String::as_str).concat())?
            }
            (Slot::Name(password), ..) => {
                secret_value(basic(&format!("{}:{password}", issued.secret)))?
            }
            (Slot::Password(name), ..) => {
                // OAuth requires both parts to be escaped. The provider's own name already is.
                let escape = |part: &str| match self.request.fields("grant_type").is_empty() {
                    true => part.to_owned(),
                    false => url::form_urlencoded::byte_serialize(part.as_bytes()).collect(),
                };
                let name = name.unwrap_or_else(|| escape(&issued.name));
                secret_value(basic(&format!("{name}:{}", escape(&issued.secret))))?
            }
        };
        // The guest shaped this value, so an echo may match none of the secret's usual encodings.
        let text = value.to_str().unwrap_or_default();
        let is_usual = matches!(&issued.proof, Proof::Header(usual) if *usual == value);
        if !is_usual && !text.ends_with(&format!(" {}", issued.secret)) && text != issued.secret {
            self.as_sent.add_as_sent(text.strip_prefix("Basic ").unwrap_or(text));
        }
        self.request.headers.insert(cache.rule.header(), value);
        Ok(())
    }

    /// Injects secrets into a login's body. In any other body, a server would store them as data.
    pub(super) async fn fill_login(
        &mut self,
        bound: &[&'a CredentialCache],
    ) -> Result<(), Failure> {
        let (is_login, is_ruled) = (self.request.is_login, self.request.is_ruled);
        let takes_part = |it: &&&CredentialCache| match it.rule.kind {
            Kind::Login { .. } => is_login || is_ruled,
            Kind::Basic { .. } | Kind::Header { .. } => is_login,
            Kind::OAuth2(_) | Kind::Aws(_) | Kind::Azure(_) => false,
        };
        let caches = Vec::from_iter(bound.iter().filter(takes_part).copied());
        if !is_login && caches.is_empty() {
            return Ok(());
        }
        let (all, mut changes) = (self.request.members(), Vec::new());
        for member in &all {
            let is_named = |ends: &[&str]| ends.iter().any(|end| member.name().ends_with(end));
            let for_secret = caches
                .iter()
                .find(|it| is_named(&SECRET_FIELDS) && it.rule.placeholder() == member.value);
            let for_name = caches.iter().find(|it| {
                is_named(&NAME_FIELDS) && it.rule.name_placeholder().as_ref() == Some(&member.value)
            });
            let real = match (for_secret, for_name) {
                (Some(cache), _) => Some(self.take(cache).await?.secret.clone()),
                (_, Some(cache)) => Some(self.take(cache).await?.name.clone()),
                _ if is_login && is_named(&SECRET_FIELDS) => self.swap_held(&member.value),
                _ => None,
            };
            changes.extend(real.map(|real| (member, real)));
        }
        if !changes.is_empty() {
            self.request.body = members::replaced(&self.request.body, &changes).into();
            self.request.issue = self.request.issue.or(Some(Issue::Session));
        }
        Ok(())
    }

    async fn take(&mut self, cache: &'a CredentialCache) -> Result<Arc<Issued>, Failure> {
        if let Some((_, issued)) = self.named.iter().find(|(it, _)| std::ptr::eq(*it, cache)) {
            return Ok(issued.clone());
        }
        let issued = self.fetch(cache, None).await?;
        self.named.push((cache, issued.clone()));
        Ok(issued)
    }
}

pub(super) fn basic(pair: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(pair))
}

fn secret_value(text: String) -> Result<HeaderValue, Failure> {
    let mut value = HeaderValue::try_from(text)
        .map_err(|_| Failure::Invalid("its credential holds a character that no header may"))?;
    value.set_sensitive(true);
    Ok(value)
}
