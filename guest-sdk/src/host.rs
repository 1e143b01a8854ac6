//! What the host offers besides [HTTP](crate::http). In a native build it is
//! [simulated](crate::testing).

use std::time::Duration;

use wasip2::clocks::{monotonic_clock, wall_clock};

use crate::bindings::host as wire;
use crate::testing::world::{self, IS_SIMULATED};
use crate::{Diagnostic, Result};

/// How much a log line matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// Every step.
    Trace,
    /// For finding a fault.
    Debug,
    /// Worth knowing.
    Info,
    /// Probably wrong.
    Warn,
    /// Wrong.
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

/// A token that names this operation, for APIs that deduplicate requests.
pub fn idempotency_key() -> String {
    if IS_SIMULATED {
        return world::with(|world| format!("operation-{}", world.operations));
    }
    wire::idempotency_key()
}

/// In a create, whether an interrupted run of this same create sent a write that took effect or may
/// have. An object that a create finds under its name may then be its own. Ask before writing.
pub fn was_interrupted() -> bool {
    if IS_SIMULATED {
        return world::with(|world| world.was_interrupted);
    }
    wire::was_interrupted()
}

/// Waits its turn for a named lock, and holds it until the operation ends, or waits to repeat a
/// refused delete. It fails instead of deadlocking.
pub fn lock(name: &str) -> Result<()> {
    if IS_SIMULATED {
        world::note("lock", name);
        return Ok(());
    }
    wire::lock(name).map_err(|why| Diagnostic::error(format!("Can't lock {name:?}")).detail(why))
}

/// What a provider can tell of the things that still use an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlook {
    /// Nothing.
    Unknown,
    /// They are on their way out, such as an instance that is shutting down.
    Leaving,
    /// They will use it until someone changes them.
    Staying,
}

/// Call this when the server refuses a delete because `by` still uses the object, and then try
/// again. The host paces the tries, and ends the operation once waiting can't help.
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

/// An environment variable, if it is set and `allow_env` names it.
pub fn env(name: &str) -> Option<String> {
    if IS_SIMULATED {
        return world::with(|world| world.env.get(name).cloned());
    }
    let variables = wasip2::cli::environment::get_environment();
    variables.into_iter().find_map(|(key, value)| (key == name).then_some(value))
}

/// Waits. A loop around this needs no time-out: the user's deadline ends the operation.
pub fn sleep(duration: Duration) {
    if IS_SIMULATED {
        return world::with(|world| world.elapsed = world.elapsed.saturating_add(duration));
    }
    monotonic_clock::subscribe_duration(nanoseconds(duration)).block();
}

/// A clock that never goes back. It has the same origin in all of a provider's instances.
pub fn monotonic() -> Duration {
    if IS_SIMULATED {
        return world::with(|world| world.elapsed);
    }
    Duration::from_nanos(monotonic_clock::now())
}

/// The time since 1970.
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

/// A small store that all instances of one configured provider share, for what a native provider
/// would keep in memory. It lasts no longer than the run.
pub mod shared {
    use super::{Diagnostic, IS_SIMULATED, Result, wire, world};

    /// What a key holds.
    pub fn get(key: &str) -> Option<Vec<u8>> {
        if IS_SIMULATED {
            return world::with(|world| world.shared.get(key).cloned());
        }
        wire::shared_get(key)
    }

    /// Replaces what a key holds with what `change` makes of it, and returns that. `change` runs
    /// again if another instance wrote in between.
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
