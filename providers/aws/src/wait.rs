//! Polling loops. They have no timeout: the user's deadline ends them and reports the last status.

use std::time::Duration;

use tfbox_sdk::{Result, host};

use crate::client::{Answer, Error};

const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub enum Status<T> {
    Ready(T),
    /// The object's current status, such as "instance i-1 is pending".
    Waiting(String),
}

pub fn until<T>(mut probe: impl FnMut() -> Result<Status<T>>) -> Result<T> {
    let mut pause = FIRST_PAUSE;
    loop {
        match probe()? {
            Status::Ready(value) => return Ok(value),
            Status::Waiting(status) => host::progress(&status),
        }
        host::sleep(pause);
        pause = LONGEST_PAUSE.min(pause * 3 / 2);
    }
}

/// Waits until a newly created object becomes visible.
pub fn visible<T>(what: &str, mut find: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    until(|| Ok(find()?.map_or_else(|| unseen(what), Status::Ready)))
}

pub fn unseen<T>(what: &str) -> Status<T> {
    Status::Waiting(format!("{what} is not visible yet"))
}

/// Retries a call for a while if it fails because it refers to an object that AWS can't see yet.
pub fn while_unknown<T>(call: impl FnMut() -> Answer<T>) -> Result<T> {
    while_refused(timeout, call)
}

/// Retries a failing call for as long as `timeout` allows for its error.
pub fn while_refused<T>(
    timeout: fn(&Error) -> Duration,
    mut call: impl FnMut() -> Answer<T>,
) -> Result<T> {
    let start = host::monotonic();
    until(|| match call() {
        Err(error) if host::monotonic() < start + timeout(&error) => {
            Ok(Status::Waiting(error.message))
        }
        answer => Ok(Status::Ready(answer?)),
    })
}

/// Returns how long to retry a "not found" error, which may only mean that the object is new.
fn timeout(error: &Error) -> Duration {
    let says = |texts: &[&str]| texts.iter().any(|text| error.message.contains(text));
    let is_of_iam = error.code == "CertificateNotFound"
        || says(&["IAM Instance Profile", "IamInstanceProfile", "no associated IAM Roles"]);
    let is_unknown = error.is_not_found()
        || matches!(&*error.code, "InvalidInstance" | "InvalidSecurityGroup" | "InvalidSubnet")
        || (error.code == "ValidationError" && says(&["not found", "does not exist"]));
    Duration::from_secs(match (is_of_iam, is_unknown) {
        (true, _) => 120,
        (_, true) => 15,
        _ => 0,
    })
}
