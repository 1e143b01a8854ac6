//! A write's outcome, and the ownership of its object. Both are part of the journal's format.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum WriteOutcome {
    /// The write is waiting for its journal record to become durable.
    Waiting,
    OnTheWire,
    /// The server carried out the write, or agreed to.
    Accepted,
    /// The write was never sent, or the server said that nothing happened.
    Refused,
    /// The object to be changed did not exist.
    Missed,
    /// The server redirected, either to the write's result or to a login page.
    Redirected,
    /// The write was sent, and no reply tells whether it took effect.
    InDoubt,
}

impl WriteOutcome {
    pub(crate) fn is_doubtful(self) -> bool {
        matches!(self, Self::OnTheWire | Self::Redirected | Self::InDoubt)
    }

    pub(crate) fn is_done(self) -> bool {
        matches!(self, Self::Accepted | Self::Missed)
    }

    /// Returns this write's outcome after a retry has ended in `outcome`. A retry that took effect
    /// counts for both attempts.
    pub(crate) fn after_repeat(self, outcome: Self) -> Self {
        if self == Self::InDoubt && outcome.is_done() { Self::Refused } else { self }
    }
}

/// How certain it is that a create made the object that it names, from least to most certain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ownership {
    /// No accepted write concerned the object.
    Unrelated,
    /// A request that a rule classifies as a read may have created the object, or only found it.
    Disputed,
    /// An accepted write concerned the object, but the object may have existed before.
    #[default]
    Unproven,
    /// The reply suggests a new object, but some servers reply the same way for an existing one.
    Probable,
    /// Like `Probable`, but for a request that a rule calls a read, so the journal can't replay it.
    ProbableByRule,
    New,
}
