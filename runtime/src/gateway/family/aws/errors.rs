//! What AWS's errors mean. It says so by a code, not a status.

use http::header;
use serde_json::Value;

use crate::gateway::{Reply, content};

/// What the codes for a missing object have in them.
const ABSENT: [&str; 4] = ["DoesNotExist", "NonExistent", "NoSuch", "NotFound"];

/// Besides those with `Throttl` in them.
const THROTTLING: [&str; 6] = [
    "BandwidthLimitExceeded",
    "PriorRequestNotComplete",
    "ProvisionedThroughputExceededException",
    "RequestLimitExceeded",
    "SlowDown",
    "TooManyRequestsException",
];

/// `None` if the reply has no code.
pub(super) fn is_throttled(reply: &Reply) -> Option<bool> {
    Some(match (reply.status().as_u16() >= 400).then(|| code(reply))??.as_str() {
        // A rate to some services, and a quota to others.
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

/// JSON services may spell it `namespace#Code:URL`.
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
