//! Whether a reply means "too fast, and nothing happened". AWS says so by a code, not a status.

use http::{StatusCode, header};
use serde_json::Value;

use super::{Reply, Request, authorize, content};
use crate::operation::Operation;

/// Besides those with `Throttl` in them.
const AWS_CODES: [&str; 6] = [
    "BandwidthLimitExceeded",
    "PriorRequestNotComplete",
    "ProvisionedThroughputExceededException",
    "RequestLimitExceeded",
    "SlowDown",
    "TooManyRequestsException",
];

pub(super) fn is_throttled(operation: &Operation, request: &Request, reply: &Reply) -> bool {
    let is_aws_error = reply.status().as_u16() >= 400 && authorize::is_aws(operation, request);
    match is_aws_error.then(|| aws_code(reply)).flatten().as_deref() {
        // A rate to some services, and a quota to others.
        Some("LimitExceededException") => {
            reply.headers().contains_key(header::RETRY_AFTER)
                || content::text(reply).contains("Rate exceeded")
        }
        Some(code) => code.contains("Throttl") || AWS_CODES.contains(&code),
        None => reply.status() == StatusCode::TOO_MANY_REQUESTS,
    }
}

/// JSON services may spell it `namespace#Code:URL`.
fn aws_code(reply: &Reply) -> Option<String> {
    let body = content::text(reply);
    let in_header = || Some(reply.headers().get("x-amzn-errortype")?.to_str().ok()?.to_owned());
    let in_json = || {
        let error: Value = serde_json::from_str(&body).ok()?;
        ["__type", "code", "Code"].iter().find_map(|key| Some(error[key].as_str()?.to_owned()))
    };
    let in_xml = || Some(body.split_once("<Code>")?.1.split_once("</Code>")?.0.to_owned());
    let spelled = in_header().or_else(in_json).or_else(in_xml)?;
    let code = spelled.split(':').next()?.rsplit('#').next()?.trim();
    code.starts_with(char::is_alphabetic).then(|| code.into())
}
