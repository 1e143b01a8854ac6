//! OAuth 2.0's token requests (RFC 6749, section 3.2, and the grants that extend it).

use http::Method;
use tfbox_value::Value;

use super::{Effect, Family, Issue, is_version};
use crate::gateway::Request;
use crate::members;
use crate::policy::Origin;

const GRANTS: [&str; 4] = ["authorization_code", "client_credentials", "password", "refresh_token"];

/// The fields that a token request may have, spelled as in a member's path.
const FIELDS: &str = "actortoken actortokentype apikey assertion audience claims clientassertion \
    clientassertiontype clientid clientinfo clientsecret code codeverifier granttype options password \
    realm redirecturi refreshtoken requestedtokentype requestedtokenuse resource responsetype scope \
    service accesstype subjecttoken subjecttokentype tags totp username";

const NAMES: [&str; 5] = ["token", "access_token", "accessToken", "token.oauth2", "token-request"];

/// A path with one of these words may also contain a tenant's name.
const OAUTH_WORDS: [&str; 5] = ["oauth", "oauth2", "oidc", "connect", "as"];

/// The other words that an endpoint's path may have.
const WORDS: [&str; 10] =
    ["api", "application", "auth", "identity", "idp", "login", "o", "services", "sso", "uaa"];

/// Name suffixes of the settings that hold a token endpoint, in lower case and without `_`.
const SETTINGS: [&str; 3] = ["tokenendpoint", "tokenuri", "tokenurl"];

pub(super) struct OAuth;

/// The token endpoints that the user has named. Their paths may have any shape.
#[derive(Clone, Default)]
pub(crate) struct TokenUrls(Vec<(Origin, String)>);

impl Family for OAuth {
    fn effect(&self, request: &Request) -> Option<Effect> {
        if request.method != Method::POST || request.is_vault() {
            return None;
        }
        let is_named = request.is_to_named_token_url;
        if !is_named && !request.route().is_some_and(|route| is_endpoint(&route)) {
            return None;
        }
        let is_readable = !request.headers.contains_key(http::header::CONTENT_ENCODING);
        let mut fields = members::of(&request.body).filter(|_| is_readable)?;
        fields.extend(members::of_form(request.target.query().unwrap_or_default()));
        let mut grants = fields.iter().filter(|it| it.path == "granttype").peekable();
        let is_grant = |name: &str| {
            GRANTS.contains(&name) || name.starts_with("urn:") || name.starts_with("http")
        };
        let has_grant = grants.peek().is_some() && grants.all(|it| is_grant(&it.value));
        // A request that creates a token as an object has a bearer token, or a field such as a
        // name.
        let is_only_that = || {
            !request.has_bearer_token()
                && fields.iter().all(|it| FIELDS.split(' ').any(|name| name == it.path))
        };
        (has_grant && (is_named || is_only_that())).then_some(Effect::Login)
    }

    fn issues(&self, request: &Request) -> Option<Issue> {
        let last = request.loose_route().pop().unwrap_or_default();
        let may_be_endpoint = request.is_to_named_token_url || last.contains("token");
        let has_grant = || {
            !request.fields("grant_type").is_empty()
                || request.members().iter().any(|it| it.path == "granttype")
        };
        (may_be_endpoint && has_grant()).then_some(Issue::Session)
    }
}

fn is_endpoint(route: &[&str]) -> bool {
    let Some((_, before)) = route.split_last().filter(|(last, _)| NAMES.contains(last)) else {
        return false;
    };
    let is_usual = |it: &&str| OAUTH_WORDS.contains(it) || WORDS.contains(it) || is_version(it);
    let is_oauth = |word| OAUTH_WORDS.contains(word);
    match before {
        // Keycloak, optionally under a path prefix.
        ["realms", _, "protocol", "openid-connect"]
        | [_, "realms", _, "protocol", "openid-connect"] => true,
        // Okta's and Databricks' additional authorisation servers.
        ["oauth2", _, "v1"] | ["oidc", "accounts", _, "v1"] => true,
        // The first segment is a tenant, as in Microsoft's endpoints.
        [_, word, rest @ ..] if is_oauth(word) => rest.iter().all(is_usual),
        all => all.iter().all(is_usual),
    }
}

impl TokenUrls {
    /// Adds `url` if the name of `setting`, a variable or an attribute, marks it as a token
    /// endpoint.
    pub(crate) fn add(&mut self, setting: &str, url: &str) {
        let setting = setting.to_ascii_lowercase().replace('_', "");
        let url = url.trim().parse::<http::Uri>().ok();
        if let Some(url) = url.filter(|_| SETTINGS.iter().any(|end| setting.ends_with(end))) {
            self.0.extend(Origin::of(&url).map(|origin| (origin, url.path().into())));
        }
    }

    /// Adds the token endpoints found in `value`, which is part of a `provider` block.
    pub(crate) fn add_from(&mut self, setting: &str, value: &Value) {
        match value {
            Value::String(url) => self.add(setting, url),
            Value::List(all) => all.iter().for_each(|it| self.add_from(setting, it)),
            Value::Map(all) => all.iter().for_each(|(name, it)| self.add_from(name, it)),
            _ => {}
        }
    }

    pub(in crate::gateway) fn has(&self, request: &Request) -> bool {
        self.0
            .iter()
            .any(|(origin, path)| *origin == request.origin && path == request.target.path())
    }
}
