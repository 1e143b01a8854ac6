//! Interprets AWS errors, which are identified by an error code rather than a status.

use http::header;
use serde_json::Value;

use crate::gateway::{Reply, content};

/// Substrings of the error codes for a missing object.
const ABSENT: [&str; 4] = ["DoesNotExist", "NonExistent", "NoSuch", "NotFound"];

/// The throttling codes that don't contain `Throttl`.
const THROTTLING: [&str; 6] = [
    "BandwidthLimitExceeded",
    "PriorRequestNotComplete",
    "ProvisionedThroughputExceededException",
    "RequestLimitExceeded",
    "SlowDown",
    "TooManyRequestsException",
];

/// The codes for an object that another one uses, besides those that end in `InUse`.
const IN_USE: [&str; 8] = [
    "DeleteConflict",
    "DependencyViolation",
    "InvalidCacheParameterGroupState",
    "InvalidDBParameterGroupState",
    "InvalidDBSubnetGroupState",
    "ResourceAssociated",
    "ResourceDependency",
    "WAFAssociatedItem",
];

pub(super) fn says_in_use(service: Option<&str>, reply: &Reply) -> bool {
    let Some(code) = reply.status().is_client_error().then(|| code(reply)).flatten() else {
        return false;
    };
    match &*code {
        // In most services this means only that the object is still changing.
        "ResourceInUseException" => service == Some("acm"),
        "AWSOrganizationsNotInUseException" | "IdempotencyTokenInUseException" => false,
        code => {
            let code = code.trim_end_matches("Exception").trim_end_matches("Fault");
            code.ends_with("InUse") || IN_USE.contains(&code)
        }
    }
}

/// Returns `None` if the reply has no error code.
pub(super) fn is_throttled(reply: &Reply) -> Option<bool> {
    Some(match (reply.status().as_u16() >= 400).then(|| code(reply))??.as_str() {
        // This code means a rate limit in some services, and a quota in others.
        "LimitExceededException" => {
            reply.headers().contains_key(header::RETRY_AFTER)
                || content::text(reply).contains("Rate exceeded")
        }
        code => code.contains("Throttl") || THROTTLING.contains(&code),
    })
}

/// The query and JSON protocols answer 400 for a missing object.
pub(super) fn says_absent(reply: &Reply) -> bool {
    let text = content::text(reply);
    ABSENT.iter().any(|code| text.contains(code))
}

/// Extracts the error code, which JSON services may spell `namespace#Code:URL`.
fn code(reply: &Reply) -> Option<String> {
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
