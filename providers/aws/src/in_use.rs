//! Retries deletes that AWS rejects because the object is still in use.

use tfbox_sdk::Result;
use tfbox_sdk::host::{self, Outlook};

use crate::client::Answer;

const CODES: [&str; 5] = [
    "DependencyViolation",
    "FunctionInUse",
    "InvalidGroup.InUse",
    "ResourceInUse",
    "ScalingActivityInProgress",
];

/// The maximum number of dependents that an error lists by name.
const NAMED: usize = 4;

/// Something that uses an object, such as "instance i-1 (running)".
pub struct User(pub String, pub Outlook);

/// Retries `attempt` until the object is deleted. The host chooses the delay between attempts, and
/// ends the operation once waiting can't help.
pub fn delete<T>(
    mut attempt: impl FnMut() -> Answer<T>,
    users: impl Fn() -> Vec<User>,
) -> Result<()> {
    loop {
        match attempt() {
            Err(error) if CODES.contains(&&*error.code) => {
                let (by, outlook) = summary(users()).unwrap_or_else(|| {
                    (
                        format!("something that AWS doesn't name ({})", error.message),
                        Outlook::Unknown,
                    )
                });
                host::still_in_use(&by, outlook);
            }
            Err(error) if !error.is_not_found() && error.code != "Gateway.NotAttached" => {
                return Err(error.into());
            }
            _ => return Ok(()),
        }
    }
}

/// Summarizes the dependents. Any that aren't being deleted come first, because even one of them
/// makes waiting useless.
fn summary(mut users: Vec<User>) -> Option<(String, Outlook)> {
    users.sort_by_key(|User(_, outlook)| {
        (*outlook != Outlook::Staying, *outlook == Outlook::Leaving)
    });
    let outlook = users.first()?.1;
    let names: Vec<_> = users.iter().take(NAMED).map(|User(name, _)| name.as_str()).collect();
    Some(match users.len() - names.len() {
        0 => (names.join(", "), outlook),
        rest => (format!("{} and {rest} more", names.join(", ")), outlook),
    })
}
