//! A strict fake of CloudFront's distributions and functions, based on the 2020-05-31 API model.
//! moto's CloudFront doesn't model functions that are in use.

mod distributions;
mod functions;
mod shapes;

use std::collections::BTreeMap;

use self::distributions::Distribution;
use self::functions::Function;
use crate::{Reply, Request};

pub(super) const ROOT: &str = "/2020-05-31/";
const ARN: &str = "arn:aws:cloudfront::123456789012";

/// An account's distributions and functions.
#[derive(Default)]
pub struct CloudFront {
    distributions: BTreeMap<String, Distribution>,
    functions: BTreeMap<String, Function>,
    serial: u64,
    /// If set, the next distribution is created, but the connection closes instead of replying.
    pub drops_next_create: bool,
}

/// A status, a code and a message.
struct Refusal(u16, &'static str, String);

type Served = Result<Reply, Refusal>;

impl CloudFront {
    /// The names of the functions.
    pub fn functions(&self) -> Vec<String> {
        self.functions.keys().cloned().collect()
    }

    /// The code that a function has published.
    pub fn live_code(&self, name: &str) -> Option<String> {
        Some(self.functions[name].live.as_ref()?.code.clone())
    }

    /// The ids of the distributions.
    pub fn distributions(&self) -> Vec<String> {
        self.distributions.keys().cloned().collect()
    }

    /// A distribution's `DistributionConfig`, for a test to read or change directly.
    pub fn config(&mut self, id: &str) -> &mut String {
        &mut self.distributions.get_mut(id).expect("the distribution exists").config
    }

    pub(super) fn serve(&mut self, request: &Request) -> Reply {
        self.route(request).unwrap_or_else(|Refusal(status, code, message)| {
            let error = element("Code", code) + &element("Message", &message);
            Reply::new(status, element("ErrorResponse", &element("Error", &error)))
        })
    }

    fn route(&mut self, request: &Request) -> Served {
        let signature = request.header("authorization").unwrap_or_default();
        if !signature.contains("/us-east-1/cloudfront/") || !signature.contains("Signature=") {
            return Err(Refusal(403, "SignatureDoesNotMatch", "sign for us-east-1".into()));
        }
        let path: Vec<_> = request.path[ROOT.len()..].split('/').collect();
        match (request.method.as_str(), &path[..]) {
            ("POST", ["distribution"]) if parameter(request, "WithTags").is_some() => {
                self.create_distribution(request)
            }
            ("GET", ["distribution"]) => Ok(self.list_distributions(request)),
            ("GET", ["distribution", id]) => Ok(self.distribution(id)?.reply(200)),
            ("PUT", ["distribution", id, "config"]) => self.update_distribution(id, request),
            ("DELETE", ["distribution", id]) => self.delete_distribution(id, request),
            ("GET" | "POST", ["tagging"]) => self.tagging(request),
            ("POST", ["function"]) => self.create_function(request),
            ("GET", ["function", name]) => self.get_function(name, request),
            ("GET", ["function", name, "describe"]) => self.describe_function(name, request),
            ("PUT", ["function", name]) => self.update_function(name, request),
            ("POST", ["function", name, "publish"]) => self.publish_function(name, request),
            ("DELETE", ["function", name]) => self.delete_function(name, request),
            _ => Err(Refusal(404, "UnknownOperationException", request.line())),
        }
    }

    /// Generates a new id or ETag.
    fn fresh(&mut self) -> String {
        self.serial += 1;
        format!("E{:013}", self.serial)
    }
}

fn check_etag(request: &Request, etag: &str) -> Result<(), Refusal> {
    match request.header("if-match") {
        None => Err(Refusal(400, "InvalidIfMatchVersion", "If-Match is missing".into())),
        Some(given) if given == etag => Ok(()),
        Some(_) => Err(Refusal(412, "PreconditionFailed", "the ETag is stale".into())),
    }
}

fn parameter(request: &Request, name: &str) -> Option<String> {
    let mut parameters = url::form_urlencoded::parse(request.query.as_ref()?.as_bytes());
    parameters.find(|(key, _)| key == name).map(|(_, value)| value.into())
}

fn element(name: &str, inside: &str) -> String {
    format!("<{name}>{inside}</{name}>")
}

/// Returns the raw contents of each element with this name.
fn insides<'a>(xml: &'a str, name: &str) -> Vec<&'a str> {
    let (open, close) = (format!("<{name}>"), format!("</{name}>"));
    xml.split(&open).skip(1).filter_map(|rest| Some(rest.split_once(&close)?.0)).collect()
}

fn inside<'a>(xml: &'a str, name: &str) -> &'a str {
    insides(xml, name).first().copied().unwrap_or_default()
}
