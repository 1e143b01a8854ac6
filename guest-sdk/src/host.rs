//! The host's services other than [HTTP](crate::http). In a native build they are
//! [simulated](crate::testing).

use std::time::Duration;

use wasip2::clocks::{monotonic_clock, wall_clock};

use crate::bindings::host as wire;
use crate::testing::world::{self, IS_SIMULATED};
use crate::{Diagnostic, Result};

/// The severity of a log line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// Step-by-step detail.
    Trace,
    /// Detail for debugging.
    Debug,
    /// General information.
    Info,
    /// A likely problem.
    Warn,
    /// A failure.
    Error,
}

/// Writes to the log that `TF_LOG` turns on.
pub fn log(level: Level, message: &str) {
    if IS_SIMULATED {
        return world::note(&format!("{level:?}"), message);
    }
    let level = match level {
        Level::Trace => wire::Level::Trace,
        Level::Debug => wire::Level::Debug,
        Level::Info => wire::Level::Info,
        Level::Warn => wire::Level::Warn,
        Level::Error => wire::Level::Error,
    };
    wire::log(level, message);
}

/// Tells the user what the operation is waiting for.
pub fn progress(message: &str) {
    if IS_SIMULATED {
        return world::note("progress", message);
    }
    wire::progress(message);
}

/// Returns a token that identifies this operation, for APIs that deduplicate requests.
pub fn idempotency_key() -> String {
    if IS_SIMULATED {
        return world::with(|world| format!("operation-{}", world.operations));
    }
    wire::idempotency_key()
}

/// During a create, returns whether an interrupted run of the same create sent a write that may
/// have taken effect. If so, an existing object with the planned name may come from that run. Call
/// this before sending any write.
pub fn was_interrupted() -> bool {
    if IS_SIMULATED {
        return world::with(|world| world.was_interrupted);
    }
    wire::was_interrupted()
}

/// Waits for a named lock, and holds it until the operation ends or waits to retry a refused
/// delete. Returns an error instead of deadlocking.
pub fn lock(name: &str) -> Result<()> {
    if IS_SIMULATED {
        world::note("lock", name);
        return Ok(());
    }
    wire::lock(name).map_err(|why| Diagnostic::error(format!("Can't lock {name:?}")).detail(why))
}

/// What the provider knows about the dependents that still use an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlook {
    /// The provider can't tell whether they will stop using the object.
    Unknown,
    /// The dependents are being deleted, such as an instance that is shutting down.
    Leaving,
    /// The dependents will use the object until someone changes them.
    Staying,
}

/// Call this when the server refuses a delete because `by` still uses the object, and then retry.
/// The host paces the retries, and ends the operation once waiting can't help.
pub fn still_in_use(by: &str, outlook: Outlook) {
    if IS_SIMULATED {
        return world::note("in use", by);
    }
    let outlook = match outlook {
        Outlook::Unknown => wire::Outlook::Unknown,
        Outlook::Leaving => wire::Outlook::Leaving,
        Outlook::Staying => wire::Outlook::Staying,
    };
    wire::still_in_use(by, outlook);
}

/// Returns an environment variable, if it is set and `allow_env` names it.
pub fn env(name: &str) -> Option<String> {
    if IS_SIMULATED {
        return world::with(|world| world.env.get(name).cloned());
    }
    let variables = wasip2::cli::environment::get_environment();
    variables.into_iter().find_map(|(key, value)| (key == name).then_some(value))
}

/// Sleeps for `duration`. A polling loop needs no timeout of its own, because the user's deadline
/// ends the operation.
pub fn sleep(duration: Duration) {
    if IS_SIMULATED {
        return world::with(|world| world.elapsed = world.elapsed.saturating_add(duration));
    }
    monotonic_clock::subscribe_duration(nanoseconds(duration)).block();
}

/// Reads a monotonic clock, which has the same origin in all of a provider's instances.
pub fn monotonic() -> Duration {
    if IS_SIMULATED {
        return world::with(|world| world.elapsed);
    }
    Duration::from_nanos(monotonic_clock::now())
}

/// Returns the time since the Unix epoch.
pub fn unix_time() -> Duration {
    if IS_SIMULATED {
        return world::EPOCH.saturating_add(monotonic());
    }
    let now = wall_clock::now();
    Duration::new(now.seconds, now.nanoseconds)
}

pub(crate) fn nanoseconds(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}

/// A small key-value store that all instances of one configured provider share, for data that a
/// native provider would keep in memory. The store lasts no longer than the run.
pub mod shared {
    use super::{Diagnostic, IS_SIMULATED, Result, wire, world};

    /// Returns the value stored under `key`.
    pub fn get(key: &str) -> Option<Vec<u8>> {
        if IS_SIMULATED {
            return world::with(|world| world.shared.get(key).cloned());
        }
        wire::shared_get(key)
    }

    /// Atomically replaces a key's value with the result of `change`, and returns the new value.
    /// `change` runs again if another instance wrote in between.
    ///
    /// # Errors
    ///
    /// If the store is full.
    pub fn update(key: &str, mut change: impl FnMut(Option<&[u8]>) -> Vec<u8>) -> Result<Vec<u8>> {
        loop {
            let old = get(key);
            let new = change(old.as_deref());
            if IS_SIMULATED {
                world::with(|world| world.shared.insert(key.into(), new.clone()));
                return Ok(new);
            }
            match wire::shared_swap(key, old.as_deref(), &new) {
                Ok(true) => return Ok(new),
                Ok(false) => {}
                Err(why) => {
                    return Err(Diagnostic::error(format!("Can't store {key:?}")).detail(why));
                }
            }
        }
    }
}
