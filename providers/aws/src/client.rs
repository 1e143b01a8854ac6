//! Request building and error handling shared by the query, JSON and REST clients.

mod json;
mod query;
mod rest;

use tfbox_sdk::http::{Request, Response};
use tfbox_sdk::{Diagnostic, Result};

pub use self::query::Query;
use crate::Aws;
use crate::xml::Xml;

/// The maximum number of characters that an error quotes from a non-AWS response.
const QUOTED: usize = 500;

#[derive(Clone, Copy, PartialEq)]
pub enum Service {
    AutoScaling,
    CloudFront,
    Ec2,
    Elb,
    Logs,
}

/// A failed API call. `code` and `message` are empty unless AWS itself returned the error.
pub struct Error {
    pub code: String,
    pub message: String,
    diagnostic: Box<Diagnostic>,
}

/// The result of one call.
pub type Answer<T> = Result<T, Error>;

impl Service {
    /// Returns the suffix of the service's `AWS_ENDPOINT_URL_*` variable.
    pub fn id(self) -> &'static str {
        match self {
            Self::AutoScaling => "AUTO_SCALING",
            Self::CloudFront => "CLOUDFRONT",
            Self::Ec2 => "EC2",
            Self::Elb => "ELASTIC_LOAD_BALANCING",
            Self::Logs => "CLOUDWATCH_LOGS",
        }
    }

    /// Returns the service's name as used in hostnames and signatures.
    pub fn name(self) -> &'static str {
        match self {
            Self::AutoScaling => "autoscaling",
            Self::CloudFront => "cloudfront",
            Self::Ec2 => "ec2",
            Self::Elb => "elasticloadbalancing",
            Self::Logs => "logs",
        }
    }
}

impl Aws {
    /// Builds a request with a placeholder `authorization` header. The host reads only the region
    /// and service from the placeholder, and then signs the request.
    fn request(&self, service: Service, method: &str, target: &str) -> Request {
        let scope = format!("{}/{}", self.region_of(service), service.name());
        Request::new(method, self.endpoint(service) + target).header(
            "authorization",
            format!("AWS4-HMAC-SHA256 Credential=x/x/{scope}/aws4_request"),
        )
    }
}

/// Sends a request once, because the host handles retries. `refusal` extracts the code and message
/// from an error response's body.
fn send(
    action: &str,
    request: &Request,
    refusal: fn(&str) -> Option<(String, String)>,
) -> Answer<Response> {
    let response = request
        .send_once()
        .map_err(|cause| Diagnostic::error(format!("{action} failed")).detail(cause))?;
    if (200..300).contains(&response.status) {
        return Ok(response);
    }
    if let (300..400, Some(location)) = (response.status, response.header("location")) {
        let summary = format!("{action} was redirected ({})", response.status);
        let place = location.split('?').next().unwrap_or_default();
        let advice = format!("The server points to {place}. Check `region` and `endpoints`.");
        return Err(Diagnostic::error(summary).detail(advice).into());
    }
    let Some((code, message)) = refusal(&response.text()) else {
        return Err(strange(action, &response));
    };
    let mut diagnostic = Diagnostic::error(format!("{action} failed: {code}")).detail(&message);
    if code.contains("AlreadyExists")
        || ["InvalidGroup.Duplicate", "InvalidKeyPair.Duplicate"].contains(&&*code)
    {
        diagnostic = diagnostic.detail("To manage the one that exists, import it.");
    }
    Err(Error { code, message, diagnostic: Box::new(diagnostic) })
}

fn xml_refusal(body: &str) -> Option<(String, String)> {
    let document = Xml::parse(body)?;
    let error = document.descendants("Error").pop()?;
    Some((error.text("Code"), error.text("Message")))
}

fn strange(action: &str, response: &Response) -> Error {
    let summary = format!("{action} got a {} reply that is not AWS's", response.status);
    Diagnostic::error(summary)
        .detail(response.text().chars().take(QUOTED).collect::<String>())
        .into()
}

impl Error {
    pub fn is_not_found(&self) -> bool {
        self.code.contains("NotFound") || self.code.starts_with("NoSuch")
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { code: String::new(), message: String::new(), diagnostic: Box::new(diagnostic) }
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        *error.diagnostic
    }
}

/// Converts AWS's "not found" errors to `None`.
pub fn found<T>(answer: Answer<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if error.is_not_found() => Ok(None),
        answer => Ok(Some(answer?)),
    }
}
