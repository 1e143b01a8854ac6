use std::collections::BTreeSet;

use bytes::Bytes;
use http::uri::PathAndQuery;
use http::{HeaderMap, Method, header};
use wasmtime_wasi_http::RequestOptions;

use super::Failure;
use crate::mask::MASK;
use crate::operation::Operation;
use crate::policy::Origin;
use crate::text;

const LONGEST_SUMMARY: usize = 300;

/// A guest's request, in the one form that is both judged and sent.
pub(super) struct Request {
    pub(super) method: Method,
    pub(super) origin: Origin,
    pub(super) target: PathAndQuery,
    pub(super) headers: HeaderMap,
    pub(super) body: Bytes,
    pub(super) options: RequestOptions,
    /// The method and URL, fit to print and to store.
    pub(super) summary: String,
    /// The host makes it for itself, to a URL that the policy names.
    pub(super) is_hosts_own: bool,
    /// It goes through no proxy.
    pub(super) is_direct: bool,
    /// It goes to AWS, or to what the policy takes for it. The guest has no say in this, since it
    /// can make a POST a read.
    pub(super) is_aws: bool,
    /// Whether it may change something on the server.
    pub(super) is_write: bool,
    /// It would be a write, but for a `reads` rule.
    pub(super) is_read_by_rule: bool,
    /// Whether sending it twice does no more than sending it once.
    pub(super) is_repeatable: bool,
    /// For a write, a hash of what makes it the same write.
    pub(super) digest: [u8; 32],
    /// The same without the query's values and the body, which a retry may write afresh.
    pub(super) endpoint: [u8; 32],
    /// A hash of an idempotency key that the guest chose itself.
    pub(super) own_key: Option<[u8; 32]>,
}

impl Request {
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
            summary,
            is_hosts_own: false,
            is_direct: false,
            is_aws: false,
            is_write: false,
            is_read_by_rule: false,
            is_repeatable: true,
            digest: [0; 32],
            endpoint: [0; 32],
            own_key: None,
        })
    }

    /// Takes the guest's own secrets out of the summary. The method and the host always stay.
    pub(super) fn hide_secrets(&mut self, operation: &Operation) {
        operation.scope.secrets.learn_headers(&self.headers);
        let target = format!("{}{}", self.target.path(), masked(self.target.query()));
        let target = operation.masked(&target, LONGEST_SUMMARY);
        self.summary =
            text::line(&format!("{} {}{target}", self.method, self.origin), LONGEST_SUMMARY);
    }

    /// The path for a suggested line, with `*` for each segment that holds a secret.
    pub(super) fn path_pattern(&self, operation: &Operation) -> String {
        let path = operation.masked(self.target.path(), LONGEST_SUMMARY);
        let segments = path.split('/').map(|it| if it.contains(MASK) { "*" } else { it });
        segments.collect::<Vec<_>>().join("/")
    }

    pub(super) fn header_values(&self, name: &str) -> Vec<String> {
        self.headers
            .get_all(name)
            .iter()
            .map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
            .collect()
    }

    /// The values of a field, in the query and in a body that is a form.
    pub(super) fn fields(&self, name: &str) -> Vec<String> {
        let types = self.header_values("content-type");
        let is_form = types.iter().all(|ty| {
            ty.trim_start().to_ascii_lowercase().starts_with("application/x-www-form-urlencoded")
        });
        let body = if is_form { &self.body[..] } else { &[] };
        let fields = [self.target.query().unwrap_or_default().as_bytes(), body]
            .into_iter()
            .flat_map(url::form_urlencoded::parse);
        fields
            .filter(|(field, _)| field == name)
            .map(|(_, value)| value.into_owned())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }
}

/// A query with its names but not its values, which are often keys and signatures.
fn masked(query: Option<&str>) -> String {
    let Some(query) = query else { return String::new() };
    let mask =
        |pair: &str| pair.split_once('=').map_or("***".into(), |(name, _)| format!("{name}=***"));
    format!("?{}", query.split('&').map(mask).collect::<Vec<_>>().join("&"))
}
