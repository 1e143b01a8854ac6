//! A call of a query or JSON API, and moto's answer to it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use url::form_urlencoded;

use super::moto;
use crate::{Reply, Request};

/// A call that has not been forwarded to moto yet.
#[derive(Clone)]
pub struct Call {
    pub(super) account: u64,
    pub(super) body: String,
    authorization: String,
    target: Option<String>,
}

/// moto's response to a call.
#[derive(Clone)]
pub struct Answer {
    /// The HTTP status.
    pub status: u16,
    /// The body, in XML or JSON.
    pub body: String,
}

impl Call {
    pub(super) fn of(request: &Request, account: u64) -> Self {
        Self {
            account,
            body: String::from_utf8_lossy(&request.body).into(),
            authorization: request.header("authorization").unwrap_or_default().into(),
            target: request.header("x-amz-target").map(Into::into),
        }
    }

    pub(super) fn query(account: u64, service: &str, form: &str) -> Self {
        let version = match service {
            "elasticloadbalancing" => "2012-06-01",
            "autoscaling" => "2011-01-01",
            _ => "2016-11-15",
        };
        let body = format!("{form}&Version={version}");
        Self { account, body, authorization: moto::authorization(service), target: None }
    }

    /// The action's name, such as `CreateVpc`.
    pub fn action(&self) -> String {
        let target = self.target.as_ref().and_then(|target| target.rsplit('.').next());
        target.map(Into::into).or_else(|| self.field("Action")).unwrap_or_default()
    }

    /// Returns a field of the call's form body.
    pub fn field(&self, name: &str) -> Option<String> {
        let mut fields = form_urlencoded::parse(self.body.as_bytes());
        fields.find(|(key, _)| key == name).map(|(_, value)| value.into())
    }

    /// The service that the call was signed for.
    pub fn service(&self) -> &str {
        self.authorization.split('/').nth(3).unwrap_or_default()
    }

    /// Whether the host has put a signature in place of the provider's placeholder.
    pub(super) fn is_signed(&self) -> bool {
        self.authorization.contains("Signature=")
    }

    /// Forwards the call to moto.
    pub fn forward(&self) -> Answer {
        let kind = if self.target.is_some() { "x-amz-json-1.1" } else { "x-www-form-urlencoded" };
        let mut headers = vec![
            ("authorization", self.authorization.clone()),
            ("content-type", format!("application/{kind}")),
            ("x-moto-account-id", self.account.to_string()),
        ];
        headers.extend(self.target.clone().map(|target| ("x-amz-target", target)));
        moto::send("POST", "/", &headers, &self.body_for_moto())
    }

    /// Encodes changed user data a second time, because moto decodes it twice and AWS only once.
    fn body_for_moto(&self) -> String {
        let Some(data) = self.field("UserData.Value") else { return self.body.clone() };
        let escaped =
            |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        let field = |text: &str| format!("UserData.Value={}", escaped(text));
        self.body.replace(&field(&data), &field(&BASE64_STANDARD.encode(&data)))
    }

    /// An error, in the format of the call's service.
    pub fn refusal(&self, status: u16, code: &str, message: &str) -> Reply {
        let error = format!("<Error><Code>{code}</Code><Message>{message}</Message></Error>");
        match self.service() {
            "logs" => Reply::json(status, &json!({ "__type": code, "message": message })),
            "ec2" => Reply::new(status, format!("<Response><Errors>{error}</Errors></Response>")),
            _ => Reply::new(status, format!("<ErrorResponse>{error}</ErrorResponse>")),
        }
    }
}

impl Answer {
    /// Converts the answer into a reply to the client.
    pub fn reply(self) -> Reply {
        Reply::new(self.status, self.body)
    }

    /// The text of each element with this name.
    pub fn texts(&self, name: &str) -> Vec<String> {
        let document = roxmltree::Document::parse(&self.body).expect("the answer is XML");
        let elements = document.descendants().filter(|node| node.tag_name().name() == name);
        elements.map(|node| node.text().unwrap_or_default().into()).collect()
    }
}
