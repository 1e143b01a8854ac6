//! Puts credentials into a request, where the provider has left room for them.
//!
//! They go only into the copy that is sent, so whatever records a [`Request`] can't see them.

mod slots;

use std::sync::Arc;
use std::time::SystemTime;

use aws_credential_types::Credentials;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{HeaderName, HeaderValue, StatusCode, header};
use http_body_util::Full;

use super::connect::Route;
use super::family::{Effect, Issue};
use super::{Failure, Reply, Request, content, members, wire};
use crate::credentials::{self, Held, Issued, Keeper, Placeholder, Proof, Real, Signing};
use crate::mask::may_hold_secret;
use crate::operation::Operation;
use crate::policy::HostGrant;
use crate::policy::credentials::{Aws, Kind};
use slots::Slot;

/// How AWS says that keys have expired, with a 400 or a 403. The second is EC2's.
const AWS_EXPIRED: [&str; 2] = ["ExpiredToken", "RequestExpired"];

/// How the names of a login's fields end, for its secret and for the name that goes with that.
const SECRET_FIELDS: [&str; 8] =
    ["assertion", "jwt", "key", "pass", "password", "secret", "secretid", "token"];
const NAME_FIELDS: [&str; 4] = ["id", "login", "name", "user"];

/// One try of one request, with its credentials.
pub(super) struct Authorized<'a> {
    request: Request,
    /// Those of the policy's credentials that it has.
    pub(super) named: Vec<(&'a Keeper, Arc<Issued>)>,
    /// Those that were issued in exchange for one.
    pub(super) held: Vec<Arc<Held>>,
    signer: Option<(Aws, Credentials)>,
}

/// Notes what the policy's credentials say about where the request goes.
pub(super) fn describe(operation: &Operation, request: &mut Request) {
    let bound = bound(operation, request);
    request.find_aws_service(aws_settings(&bound));
    request.credential_headers = bound.iter().map(|keeper| keeper.rule.header().clone()).collect();
    let token_urls = [Some(&operation.scope.gateway.token_urls), operation.shared.token_urls.get()];
    request.is_to_named_token_url = token_urls.iter().flatten().any(|urls| urls.has(request));
}

/// The credentials that may go with the request, in the policy's order.
fn bound<'a>(operation: &'a Operation, request: &Request) -> Vec<&'a Keeper> {
    let of_block = |keeper| operation.shared.block_keys.get()?.in_place_of(keeper);
    let keepers = operation.scope.gateway.credentials.iter().map(|it| of_block(it).unwrap_or(it));
    keepers.filter(|keeper| request.is_within(&keeper.rule.hosts)).collect()
}

fn aws_settings<'a>(bound: &[&'a Keeper]) -> Option<&'a Aws> {
    bound.iter().find_map(|keeper| match &keeper.rule.kind {
        Kind::Aws(aws) => Some(aws),
        _ => None,
    })
}

impl Request {
    /// `aws` is the credential that is bound to it, if one is.
    pub(super) fn find_aws_service(&mut self, aws: Option<&Aws>) {
        if self.origin.is_aws() || aws.is_some() && !self.origin.is_an_aws_customers() {
            let service = Signing::of(self.parts()).service(aws.unwrap_or(&Aws::default()));
            self.aws_service = Some(service.unwrap_or_default());
        }
    }

    fn is_within(&self, hosts: &[HostGrant]) -> bool {
        let covers =
            |method| hosts.iter().any(|host| host.covers(&self.origin, method, self.target.path()));
        !hosts.is_empty() && self.methods().iter().all(covers)
    }

    fn parts(&self) -> credentials::Parts<'_> {
        (&self.method, &self.origin, &self.target, &self.headers)
    }
}

impl<'a> Authorized<'a> {
    pub(super) async fn new(operation: &'a Operation, request: &Request) -> Result<Self, Failure> {
        let is_trace = |method: &http::Method| {
            ["TRACE", "TRACK"].iter().any(|name| method.as_str().eq_ignore_ascii_case(name))
        };
        // Also with none bound, since a proxy's password is the host's too.
        if request.methods().iter().any(is_trace) {
            return Err(Failure::Invalid("TRACE would bring a credential back to the provider"));
        }
        let bound = bound(operation, request);
        let mut this =
            Self { request: request.clone(), named: Vec::new(), held: Vec::new(), signer: None };
        this.put_held(operation, &bound)?;
        let mut names = Vec::from_iter(bound.iter().map(|keeper| keeper.rule.header()));
        names.sort_by_key(|name| name.as_str());
        names.dedup();
        for name in names {
            let candidates =
                Vec::from_iter(bound.iter().copied().filter(|it| it.rule.header() == name));
            this.fill_header(operation, request, name, &candidates).await?;
        }
        this.fill_login(operation, &bound).await?;
        if this.is_the_hosts() {
            // An echo can be found only in a reply that the host can read.
            this.request
                .headers
                .insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        }
        Ok(this)
    }

    /// Whether it goes with any authority of the host's.
    pub(super) fn is_the_hosts(&self) -> bool {
        !self.named.is_empty() || !self.held.is_empty()
    }

    /// Swaps the placeholders of issued credentials, in whichever header a credential may be.
    fn put_held(&mut self, operation: &Operation, bound: &[&Keeper]) -> Result<(), Failure> {
        let store = &operation.scope.gateway.held;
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
            if let Some(swapped) = self.swap_held(operation, pair.as_deref().unwrap_or(text)) {
                *value = secret_value(if pair.is_some() { basic(&swapped) } else { swapped })?;
            }
        }
        self.request.headers = headers;
        Ok(())
    }

    /// `None` if `text` has no placeholder of a token that may go where the request does.
    fn swap_held(&mut self, operation: &Operation, text: &str) -> Option<String> {
        let mut swapped: Option<String> = None;
        for held in operation.scope.gateway.held.named_in(text) {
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

    /// Any value that is no candidate's placeholder is the provider's own identity, and stays.
    async fn fill_header(
        &mut self,
        operation: &'a Operation,
        original: &Request,
        name: &HeaderName,
        candidates: &[&'a Keeper],
    ) -> Result<(), Failure> {
        let signing = Signing::of(original.parts());
        if name == header::AUTHORIZATION && (signing.key_id.is_some() || self.signer.is_some()) {
            let is_aws = |it: &&&Keeper| matches!(it.rule.kind, Kind::Aws(_));
            let mut aws = candidates.iter().filter(is_aws);
            let chosen = aws.clone().find(|it| Some(it.rule.placeholder()) == signing.key_id);
            let is_free = !signing.is_signed
                && Placeholder::find(signing.key_id.unwrap_or_default().as_bytes()).is_none();
            if let Some(keeper) = chosen.or_else(|| aws.next().filter(|_| is_free)) {
                self.fill(operation, keeper, Slot::Whole).await?;
            }
            return Ok(());
        }
        let sent = original.header_values(name.as_str());
        let chosen = match sent.iter().find(|value| !slots::is_empty(value)) {
            // A token request that came with another token could make a token as an object.
            None => (candidates.iter())
                .find(|it| {
                    slots::fills_unasked(
                        &it.rule,
                        original.issue == Some(Issue::Session)
                            && original.effect == Some(Effect::Login),
                    )
                })
                .map(|keeper| (*keeper, Slot::Whole)),
            Some(value) => {
                // At a login, an OAuth client's placeholder is its secret and not its token.
                let mut ordered = candidates.to_vec();
                ordered.sort_by_key(|it| {
                    matches!(it.rule.kind, Kind::Login { .. }) != original.is_login
                });
                let is_usable =
                    |it: &&Keeper| original.is_login || !matches!(it.rule.kind, Kind::Login { .. });
                ordered
                    .into_iter()
                    .filter(is_usable)
                    .find_map(|it| Some((it, slots::find(&it.rule, value)?)))
            }
        };
        match chosen {
            Some((keeper, slot)) => self.fill(operation, keeper, slot).await,
            None => Ok(()),
        }
    }

    async fn fill(
        &mut self,
        operation: &'a Operation,
        keeper: &'a Keeper,
        slot: Slot,
    ) -> Result<(), Failure> {
        let issued = self.take(operation, keeper).await?;
        let value = match (slot, &issued.proof, &keeper.rule.kind) {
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
                // OAuth wants both parts escaped, and the provider's own name is already.
                let escape = |part: &str| match self.request.fields("grant_type").is_empty() {
                    true => part.to_owned(),
                    false => url::form_urlencoded::byte_serialize(part.as_bytes()).collect(),
                };
                let name = name.unwrap_or_else(|| escape(&issued.name));
                secret_value(basic(&format!("{name}:{}", escape(&issued.secret))))?
            }
        };
        self.request.headers.insert(keeper.rule.header(), value);
        Ok(())
    }

    /// Only a login gets a secret in its body. Anywhere else a server would keep it as data.
    async fn fill_login(
        &mut self,
        operation: &'a Operation,
        bound: &[&'a Keeper],
    ) -> Result<(), Failure> {
        let (is_login, is_ruled) = (self.request.is_login, self.request.is_ruled);
        let takes_part = |it: &&&Keeper| match it.rule.kind {
            Kind::Login { .. } => is_login || is_ruled,
            Kind::Basic { .. } | Kind::Header { .. } => is_login,
            Kind::OAuth2(_) | Kind::Aws(_) => false,
        };
        let keepers = Vec::from_iter(bound.iter().filter(takes_part).copied());
        if !is_login && keepers.is_empty() {
            return Ok(());
        }
        let (all, mut changes) = (self.request.members(), Vec::new());
        for member in &all {
            let is_named = |ends: &[&str]| ends.iter().any(|end| member.name().ends_with(end));
            let for_secret = keepers
                .iter()
                .find(|it| is_named(&SECRET_FIELDS) && it.rule.placeholder() == member.value);
            let for_name = keepers.iter().find(|it| {
                is_named(&NAME_FIELDS) && it.rule.name_placeholder().as_ref() == Some(&member.value)
            });
            let real = match (for_secret, for_name) {
                (Some(keeper), _) => Some(self.take(operation, keeper).await?.secret.clone()),
                (_, Some(keeper)) => Some(self.take(operation, keeper).await?.name.clone()),
                _ if is_login && is_named(&SECRET_FIELDS) => {
                    self.swap_held(operation, &member.value)
                }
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

    async fn take(
        &mut self,
        operation: &'a Operation,
        keeper: &'a Keeper,
    ) -> Result<Arc<Issued>, Failure> {
        if let Some((_, issued)) = self.named.iter().find(|(it, _)| std::ptr::eq(*it, keeper)) {
            return Ok(issued.clone());
        }
        let issued = issued(operation, &self.request, keeper, None).await?;
        self.named.push((keeper, issued.clone()));
        Ok(issued)
    }

    /// What its reply would issue in exchange for the host's credentials.
    pub(super) fn issue(&self) -> Option<Issue> {
        self.request.issue.filter(|_| self.is_the_hosts())
    }

    /// Signs last, since a signature covers the rest and has the time in it.
    pub(super) fn message(&self, route: &Route) -> Result<http::Request<Full<Bytes>>, Failure> {
        let Some((aws, keys)) = &self.signer else { return wire::message(&self.request, route) };
        let signed = Signing::of(self.request.parts()).sign(
            (aws, keys),
            &self.request.body,
            SystemTime::now(),
        );
        let (target, headers, body) =
            signed.map_err(|problem| unavailable(&self.request, &problem))?;
        wire::message(&Request { target, headers, body, ..self.request.clone() }, route)
    }

    /// Says why a server may have turned the request away.
    pub(super) fn explain(&self, operation: &Operation, reply: &Reply) {
        let Request { headers, target, body, summary, .. } = &self.request;
        if !matches!(reply.status().as_u16(), 400 | 401 | 403)
            || self.signer.is_some()
            || operation.scope.policy.credentials.is_empty()
        {
            return;
        }
        let headers =
            headers.iter().map(|(name, value)| (format!("the header {name}"), value.as_bytes()));
        let mut places = headers
            .chain([("its URL".into(), target.as_str().as_bytes()), ("its body".into(), body)]);
        if let Some((place, _)) = places.find(|(_, text)| Placeholder::find(text).is_some()) {
            operation.trail.lock().note(format!(
                "a request left with a placeholder in {place}, and not the credential:\n  {summary}\n\
                 A credential goes only to its `hosts`, and only into its own header or a login. Check \
                 [[providers.{}.credentials]].",
                operation.scope.name
            ));
        }
    }

    /// Renews what the reply rejects, and says whether that gave anything new to try.
    pub(super) async fn renew(&self, operation: &Operation, reply: &Reply) -> bool {
        let mut is_new = false;
        for (keeper, sent) in self.named.iter().filter(|(_, sent)| rejects(reply, sent)) {
            match issued(operation, &self.request, keeper, Some(sent)).await {
                Ok(renewed) => is_new |= !renewed.is_same_as(sent),
                Err(failure) => drop(failure.report(operation)),
            }
        }
        is_new
    }
}

fn basic(pair: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(pair))
}

fn secret_value(text: String) -> Result<HeaderValue, Failure> {
    let mut value = HeaderValue::try_from(text)
        .map_err(|_| Failure::Invalid("its credential holds a character that no header may"))?;
    value.set_sensitive(true);
    Ok(value)
}

async fn issued(
    operation: &Operation,
    request: &Request,
    keeper: &Keeper,
    rejected: Option<&Arc<Issued>>,
) -> Result<Arc<Issued>, Failure> {
    tokio::select! {
        biased;
        () = operation.scope.run.cancelled() => Err(Failure::Cancelled),
        issued = keeper.get(operation, rejected) => {
            issued.map_err(|problem| unavailable(request, &problem))
        }
    }
}

fn unavailable(request: &Request, problem: &str) -> Failure {
    Failure::Credential {
        origin: request.origin.to_string(),
        problem: crate::text::line(problem, 1000),
    }
}

/// Each of these replies also says that nothing happened.
fn rejects(reply: &Reply, sent: &Issued) -> bool {
    match reply.status() {
        StatusCode::UNAUTHORIZED => true,
        StatusCode::BAD_REQUEST | StatusCode::FORBIDDEN if matches!(sent.proof, Proof::Aws(_)) => {
            let code = content::header(reply, HeaderName::from_static("x-amzn-errortype"));
            let texts = [code.into(), content::text(reply)];
            texts.iter().any(|text| AWS_EXPIRED.iter().any(|code| text.contains(code)))
        }
        _ => false,
    }
}
