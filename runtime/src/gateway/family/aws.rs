//! Classifies AWS requests by their operation, in each protocol: query, JSON, CBOR and REST.

mod errors;
mod operations;

use http::{Method, header};

use super::{Effect, Family, Issue};
use crate::gateway::{Reply, Request};
use operations::Service;

/// Name prefixes of the actions that create something, and fail if the name is taken.
const CREATES: [&str; 4] = ["Allocate", "Create", "ImportKeyPair", "Run"];

/// The creates that return the existing object instead of failing, in at least one service.
const IDEMPOTENT_CREATES: [&str; 17] = [
    "CreateActivity",
    "CreateCertificateAuthorityAssociation",
    "CreateCluster",
    "CreateCustomerGateway",
    "CreateListener",
    "CreateLoadBalancer",
    "CreateOrUpdate",
    "CreatePlatform",
    "CreatePolicyStoreAlias",
    "CreatePortfolioShare",
    "CreateQueue",
    "CreateStateMachine",
    "CreateStorageLocation",
    "CreateTags",
    "CreateTargetGroup",
    "CreateTopic",
    "CreateVpnConnection",
];

/// The names of the parameter or header that holds a client token, with only their letters.
const CLIENT_TOKENS: [&str; 7] = [
    "clientrequesttoken",
    "clienttoken",
    "creationtoken",
    "creatorrequestid",
    "idempotencytoken",
    "xamzclienttoken",
    "xamznclienttoken",
];

pub(super) struct Aws;

impl Family for Aws {
    fn effect(&self, request: &Request) -> Option<Effect> {
        let service = Service::named(request.aws_service.as_deref().unwrap_or_default());
        let actions = request.actions_if_aws();
        if actions.iter().any(|action| !service.action(action).is_read) {
            return Some(Effect::Write);
        }
        request.aws_service.as_ref()?;
        match service.route(request) {
            Some(true) => Some(Effect::Read),
            Some(false) => Some(Effect::Write),
            None if request.method.is_safe() => None,
            None if !actions.is_empty() && !service.is_only_rest && is_action_call(request) => {
                Some(Effect::Read)
            }
            // A host that the policy signs for may be a customer's API of another family.
            None => request.origin.is_aws().then_some(Effect::Write),
        }
    }

    fn issues(&self, request: &Request) -> Option<Issue> {
        let service = Service::named(request.aws_service.as_deref()?);
        let of_actions =
            request.aws_actions().into_iter().filter_map(|it| service.action(&it).issues);
        let mut all = Vec::from_iter(of_actions.chain(service.route_issues(request)));
        // An action that is newer than the table may issue keys too.
        all.extend((request.aws_service.as_deref() == Some("sts")).then_some(Issue::AwsKeys));
        all.into_iter().max_by_key(|issue| *issue == Issue::ForOthers)
    }

    fn names_its_object(&self, request: &Request) -> bool {
        let signatures = request.header_values("authorization");
        request.aws_service.as_deref() == Some("s3")
            || signatures.iter().any(|it| it.contains("/s3/aws4_request"))
    }

    fn always_makes_new(&self, request: &Request) -> bool {
        let is_create = |action: &String| {
            CREATES.iter().any(|start| action.starts_with(start))
                && !IDEMPOTENT_CREATES.iter().any(|start| action.starts_with(start))
        };
        request.actions_if_aws().iter().any(is_create)
    }

    fn says_absent(&self, request: &Request, reply: &Reply) -> bool {
        reply.status().is_client_error()
            && !request.actions_if_aws().is_empty()
            && errors::says_absent(reply)
    }

    fn is_throttled(&self, request: &Request, reply: &Reply) -> Option<bool> {
        request.aws_service.as_ref().and_then(|_| errors::is_throttled(reply))
    }

    fn client_token(&self, request: &Request) -> Option<String> {
        // An S3 object's content, or the body for a customer's own API, may have any names.
        if ["s3", "execute-api"].contains(&request.aws_service.as_deref()?) {
            return None;
        }
        let headers = request.headers.iter();
        let headers =
            headers.filter_map(|(name, it)| Some((name.to_string(), it.to_str().ok()?.into())));
        let query = request.query().map(|(name, value)| (name.into_owned(), value.into_owned()));
        let is_payload = request.loose_route().last().is_some_and(|it| it == "invocations");
        let body = request.members().into_iter().filter(|_| !is_payload);
        let mut all = headers.chain(query).chain(body.map(|it| (it.path, it.value)));
        let is_token = |name: &str| CLIENT_TOKENS.contains(&&*name.replace('-', "").to_lowercase());
        all.find(|(name, value)| is_token(name) && !value.is_empty()).map(|(_, value)| value)
    }

    fn knows_in_use(&self, request: &Request) -> bool {
        request.aws_service.is_some()
    }

    fn says_in_use(&self, request: &Request, reply: &Reply) -> bool {
        request.is_write() && errors::says_in_use(request.aws_service.as_deref(), reply)
    }
}

/// Whether the service would route the request by its action. A REST path ignores the action, and a
/// compressed body may name another.
fn is_action_call(request: &Request) -> bool {
    let is_its_path = match request.route().as_deref() {
        Some([] | ["service", _, "operation", _]) => true,
        // This is the URL of an SQS queue.
        Some([account, _]) => {
            request.aws_service.as_deref() == Some("sqs")
                && account.bytes().all(|it| it.is_ascii_digit())
        }
        _ => false,
    };
    is_its_path
        && request.method == Method::POST
        && !request.headers.contains_key(header::CONTENT_ENCODING)
}

impl Request {
    /// Returns the request's actions, if it goes to AWS or has an AWS signature.
    fn actions_if_aws(&self) -> Vec<String> {
        let is_signed =
            || self.header_values("authorization").iter().any(|value| value.starts_with("AWS4-"));
        if self.aws_service.is_some() || is_signed() { self.aws_actions() } else { Vec::new() }
    }

    /// Returns every action that the request names, in any protocol.
    pub(in crate::gateway) fn aws_actions(&self) -> Vec<String> {
        let targets = self.header_values("x-amz-target").into_iter();
        let mut actions =
            Vec::from_iter(targets.map(|it| it.rsplit('.').next().unwrap_or_default().to_owned()));
        if let [.., "service", _, "operation", name] =
            Vec::from_iter(self.target.path().split('/'))[..]
        {
            actions.push(percent_encoding::percent_decode_str(name).decode_utf8_lossy().into());
        }
        // The body is parsed as a form whatever its content type, unless the path is a REST one.
        let is_at_root = self.target.path() == "/" || self.aws_service.as_deref() == Some("sqs");
        let is_json = self.body.trim_ascii_start().starts_with(b"{") && !actions.is_empty();
        let body = if is_at_root && !is_json { &self.body[..] } else { &[] };
        let fields = self.query().chain(url::form_urlencoded::parse(body));
        let named =
            fields.filter(|(name, _)| name == "Action" || is_at_root && name == "Operation");
        actions.extend(named.map(|(_, action)| action.into_owned()).chain(self.fields("Action")));
        actions.sort();
        actions.dedup();
        actions
    }
}

#[cfg(test)]
mod tests;
