//! Waits for long-running operations. There is no timeout: the user's deadline ends the wait.

use std::time::Duration;

use serde_json::Value;
use tfbox_sdk::http::{Request, Response};
use tfbox_sdk::{Result, host};

use crate::client::Client;
use crate::id::Id;
use crate::refusal::Refusal;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// How many times to retry a read after a server error, which doesn't mean the operation failed.
const SERVER_ERRORS: usize = 3;

/// Exponential backoff, which a `Retry-After` header overrides.
#[derive(Default)]
pub struct Pace(Duration);

impl Pace {
    pub fn wait(&mut self, id: &Id, status: &str, reply: Option<&Response>) {
        host::progress(&format!("{id} is {status}"));
        self.sleep(reply);
    }

    fn sleep(&mut self, reply: Option<&Response>) {
        self.0 = self.0.mul_f32(1.5).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        let seconds = reply.and_then(|reply| reply.header("retry-after")?.trim().parse().ok());
        host::sleep(seconds.map_or(self.0, Duration::from_secs).max(FIRST_PAUSE));
    }
}

pub fn fetch(url: &str) -> Result<Response> {
    let (request, mut pace) = (Request::new("GET", url), Pace::default());
    for _ in 0..SERVER_ERRORS {
        match request.send()? {
            reply if reply.status >= 500 => pace.sleep(Some(&reply)),
            reply => return Ok(reply),
        }
    }
    Ok(request.send()?)
}

/// Polls the operation that `accepted` started, if any, and returns its error if it fails. The
/// object's own state is authoritative, so an operation that has expired, or whose status can't be
/// read, doesn't count as failed.
pub fn follow(client: &Client, id: &Id, accepted: Response) -> Result<Option<Refusal>> {
    let monitor = accepted.header("azure-asyncoperation");
    let has_status = monitor.is_some();
    let Some(mut url) = monitor.or(accepted.header("location")).map(String::from) else {
        return Ok(None);
    };
    let (mut reply, mut status, mut pace) = (accepted, "Accepted".to_owned(), Pace::default());
    loop {
        pace.wait(id, &status, Some(&reply));
        reply = fetch(&client.at_endpoint(&url))?;
        match reply.status {
            404 => return Ok(None),
            300.. if has_status => return Ok(None),
            300.. => return Ok(Some(Refusal::of_reply(&reply))),
            _ => {}
        }
        let body: Value = serde_json::from_str(&reply.text()).unwrap_or_default();
        // Some services answer with the object in place of the operation.
        let said = word(&body["status"]).or(word(&body["properties"]["provisioningState"]));
        status = match (reply.status, said) {
            (202, _) if !has_status => {
                url = reply.header("location").map_or(url, String::from);
                "InProgress"
            }
            (_, Some(said)) if has_ended(said) => {
                return Ok(has_failed(said).then(|| Refusal::new(said, &body)));
            }
            (_, Some(said)) if has_status => said,
            (202, _) => "InProgress",
            _ => return Ok(None),
        }
        .into();
    }
}

fn word(value: &Value) -> Option<&str> {
    value.as_str().filter(|word| !word.is_empty())
}

/// An object with no `provisioningState` is ready.
pub fn state_of(object: &Value) -> &str {
    word(&object["properties"]["provisioningState"]).unwrap_or("Succeeded")
}

pub fn has_ended(status: &str) -> bool {
    has_succeeded(status) || has_failed(status)
}

/// Azure's API reference lists only `Succeeded`, but its SDKs also accept `Completed`.
pub fn has_succeeded(status: &str) -> bool {
    ["Succeeded", "Completed"].iter().any(|end| status.eq_ignore_ascii_case(end))
}

pub fn has_failed(status: &str) -> bool {
    ["Failed", "Canceled", "Cancelled"].iter().any(|end| status.eq_ignore_ascii_case(end))
}
