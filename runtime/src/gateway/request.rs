use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use http::uri::PathAndQuery;
use http::{HeaderMap, HeaderName, Method, header};
use percent_encoding::percent_decode_str;
use wasmtime_wasi_http::RequestOptions;

use super::Failure;
use super::classify::Class;
use super::family::{Effect, Issue};
use crate::ledger::WriteHashes;
use crate::mask::Masker;
use crate::members::{self, Member};
use crate::net::{Destination, OwnTls};
use crate::policy::{Origin, may_climb};
use crate::text;

const LONGEST_SUMMARY: usize = 300;

/// Some servers take the path from one of these, and not from the URL.
const ROUTING_HEADERS: [&str; 2] = ["x-original-url", "x-rewrite-url"];

/// Some servers drop the whole query if it has too many fields.
const MAX_FIELDS: usize = 100;

/// A guest's request, normalised so that what is checked is exactly what is sent.
#[derive(Clone)]
pub(super) struct Request {
    pub(super) method: Method,
    pub(super) origin: Origin,
    pub(super) target: PathAndQuery,
    pub(super) headers: HeaderMap,
    pub(super) body: Bytes,
    pub(super) options: RequestOptions,
    pub(super) own_tls: Option<Arc<OwnTls>>,
    /// The method and URL, masked so that they are safe to print and to store.
    pub(super) summary: String,
    /// The host makes this request for itself, to a URL that the policy names.
    pub(super) is_host_request: bool,
    /// The request bypasses any proxy.
    pub(super) is_direct: bool,
    /// The service's signing name, possibly empty, if the request goes to AWS or to a host that the
    /// policy treats as AWS. The guest can't opt in, since that could turn a POST into a read.
    pub(super) aws_service: Option<String>,
    /// The user has named the URL as an OAuth token endpoint.
    pub(super) is_to_named_token_url: bool,
    /// The headers into which the bound credentials would be injected.
    pub(super) credential_headers: Vec<HeaderName>,
    /// What the request does, according to its API family.
    pub(super) effect: Option<Effect>,
    pub(super) class: Class,
    /// The request is a write that a `plan_writes` rule allows.
    pub(super) is_plan_write: bool,
    /// The method is unsafe, and a `reads` or `plan_writes` rule matches the request.
    pub(super) is_ruled: bool,
    /// The body may carry a secret, in exchange for a token.
    pub(super) is_login: bool,
    pub(super) issue: Option<Issue>,
    /// Whether sending the request twice has the same effect as sending it once.
    pub(super) is_repeatable: bool,
    /// The hashes are computed only for a write.
    pub(super) hashes: WriteHashes,
}

impl Request {
    pub(super) fn destination(&self) -> Destination<'_> {
        Destination {
            origin: &self.origin,
            is_for_the_host: self.is_host_request,
            skips_proxy: self.is_direct,
            timeout: self.options.connect_timeout,
            own_tls: self.own_tls.as_deref(),
            has_credential: false,
        }
    }

    pub(super) fn new(
        head: http::request::Parts,
        options: RequestOptions,
    ) -> Result<Self, Failure> {
        let http::request::Parts { method, uri, mut headers, .. } = head;
        if method == Method::CONNECT {
            return Err(Failure::Invalid(
                "CONNECT would open a tunnel that the policy can't see into",
            ));
        }
        let origin = Origin::of(&uri).map_err(Failure::Invalid)?;
        let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        let target = format!("{}{query}", uri.path()).parse::<PathAndQuery>();
        let target = target.map_err(|_| Failure::Invalid("its path is not valid"))?;
        // The gateway frames the body itself.
        for framing in [header::CONTENT_LENGTH, header::EXPECT, header::TE, header::TRAILER] {
            headers.remove(framing);
        }
        let summary = text::line(
            &format!("{method} {origin}{}{}", target.path(), masked(target.query())),
            LONGEST_SUMMARY,
        );
        Ok(Self {
            method,
            origin,
            target,
            headers,
            body: Bytes::new(),
            options,
            own_tls: None,
            summary,
            is_host_request: false,
            is_direct: false,
            aws_service: None,
            is_to_named_token_url: false,
            credential_headers: Vec::new(),
            effect: None,
            class: Class::Read,
            is_plan_write: false,
            is_ruled: false,
            is_login: false,
            issue: None,
            is_repeatable: true,
            hashes: WriteHashes::default(),
        })
    }

    /// Masks the guest's own secrets in the summary. The method is never masked, and the host only
    /// where it contains a sensitive value.
    pub(super) fn mask_summary(&mut self, masker: Masker) {
        masker.provider.learn_headers(&self.headers);
        let target = format!("{}{}", self.target.path(), masked(self.target.query()));
        let target = masker.mask_request(&target, LONGEST_SUMMARY);
        let origin = masker.sensitive.hide(&self.origin.to_string());
        self.summary = text::line(&format!("{} {origin}{target}", self.method), LONGEST_SUMMARY);
    }

    /// Returns the path for a suggested rule, with `*` only for the segments that hold a secret.
    pub(super) fn path_pattern(&self, masker: Masker) -> String {
        let path = self.target.path();
        let is_hidden = masker.hidden_bytes(path);
        let mut start = 0;
        let segments = path.split('/').map(|segment| {
            let place = start..start + segment.len();
            start = place.end + 1;
            if is_hidden[place].contains(&true) { "*".into() } else { segment.replace('*', "%2A") }
        });
        // A pattern with `://` in it is taken for a whole URL, and refused.
        segments.collect::<Vec<_>>().join("/").replace("://", "%3A//")
    }

    /// Returns the path's segments, or `None` if some server could read the path differently.
    pub(super) fn route(&self) -> Option<Vec<&str>> {
        let path = self.target.path();
        let is_plain = |segment: &&str| {
            let twice = percent_decode_str(segment).decode_utf8_lossy();
            let twice = percent_decode_str(&twice).decode_utf8_lossy();
            twice != "." && !twice.contains(|it: char| "/\\;?#".contains(it) || it.is_control())
        };
        let segments = Vec::from_iter(path.split('/').filter(|segment| !segment.is_empty()));
        let is_rerouted = ROUTING_HEADERS.iter().any(|name| self.headers.contains_key(*name));
        let is_flooded = self.target.as_str().matches('&').count() > MAX_FIELDS;
        (!is_rerouted && !is_flooded && !may_climb(path) && segments.iter().all(is_plain))
            .then_some(segments)
    }

    /// Returns the path's segments as the most lenient server would read them, in lower case.
    pub(super) fn loose_route(&self) -> Vec<String> {
        let path = percent_decode_str(self.target.path()).decode_utf8_lossy().to_lowercase();
        let mut segments = Vec::new();
        for segment in path.split(['/', '\\']).filter_map(|it| it.split(';').next()) {
            match segment {
                "" | "." => {}
                ".." => drop(segments.pop()),
                _ => segments.push(segment.into()),
            }
        }
        segments
    }

    /// Returns the media type in lower case: empty if there is none, `None` if there are several.
    pub(super) fn media_type(&self) -> Option<String> {
        match &self.header_values("content-type")[..] {
            [] => Some(String::new()),
            [only] => Some(only.split(';').next()?.trim().to_ascii_lowercase()),
            _ => None,
        }
    }

    /// Whether `Authorization` has any scheme other than Basic, which OAuth clients use.
    pub(super) fn has_bearer_token(&self) -> bool {
        let is_basic = |value: &String| value.to_ascii_lowercase().starts_with("basic ");
        !self.header_values("authorization").iter().all(is_basic)
    }

    pub(super) fn header_values(&self, name: &str) -> Vec<String> {
        self.headers
            .get_all(name)
            .iter()
            .map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
            .collect()
    }

    pub(super) fn query(&self) -> url::form_urlencoded::Parse<'_> {
        url::form_urlencoded::parse(self.target.query().unwrap_or_default().as_bytes())
    }

    pub(super) fn query_values(&self, name: &str) -> Vec<String> {
        self.query().filter(|(field, _)| field == name).map(|it| it.1.into_owned()).collect()
    }

    pub(super) fn query_names(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.query().map(|(name, _)| name)
    }

    /// The fields of the query, and of a body that is a form.
    pub(super) fn form(&self) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
        let is_form = self.header_values("content-type").iter().all(|ty| {
            ty.trim_start().to_ascii_lowercase().starts_with("application/x-www-form-urlencoded")
        });
        self.query().chain(url::form_urlencoded::parse(if is_form { &self.body } else { &[] }))
    }

    /// Returns the distinct values of a query or form field.
    pub(super) fn fields(&self, name: &str) -> Vec<String> {
        let values = self.form().filter(|(field, _)| field == name).map(|it| it.1.into_owned());
        BTreeSet::from_iter(values).into_iter().collect()
    }

    /// Returns the member names in a JSON body, or in the first call of a batch.
    pub(super) fn json_names(&self) -> Vec<String> {
        let objects =
            str::from_utf8(&self.body).ok().and_then(members::objects).unwrap_or_default();
        objects.first().iter().flat_map(|object| object.names()).map(Into::into).collect()
    }

    pub(super) fn members(&self) -> Vec<Member> {
        members::of(&self.body).unwrap_or_default()
    }
}

/// Returns the query with its values masked, since they are often keys and signatures.
fn masked(query: Option<&str>) -> String {
    let Some(query) = query else { return String::new() };
    let mask =
        |pair: &str| pair.split_once('=').map_or("***".into(), |(name, _)| format!("{name}=***"));
    format!("?{}", query.split('&').map(mask).collect::<Vec<_>>().join("&"))
}
