//! What came of a write, and whose its object is. These are part of the journal's format.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum WriteOutcome {
    /// For its record to reach the disk.
    Waiting,
    OnTheWire,
    /// The server carried it out, or undertook to.
    Accepted,
    /// It never left, or the server said that nothing happened.
    Refused,
    /// There was nothing there to change.
    Missed,
    /// The server pointed elsewhere: to the write's result, or to a login page.
    Redirected,
    /// It left, and no reply says what came of it.
    InDoubt,
}

impl WriteOutcome {
    pub(crate) fn is_doubtful(self) -> bool {
        matches!(self, Self::OnTheWire | Self::Redirected | Self::InDoubt)
    }

    pub(crate) fn is_done(self) -> bool {
        matches!(self, Self::Accepted | Self::Missed)
    }

    /// What to make of a write once a repeat of it has ended in `outcome`: one that took effect stands for
    /// both.
    pub(crate) fn after_repeat(self, outcome: Self) -> Self {
        if self == Self::InDoubt && outcome.is_done() { Self::Refused } else { self }
    }
}

/// Whose the object is that a create names, from the least certain to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ownership {
    /// No accepted write was about it.
    Unrelated,
    /// A request that a rule calls a read may have made it, or only found it.
    Disputed,
    /// An accepted write was about it, and may have met an object that was there before.
    #[default]
    Unproven,
    /// The reply was that for a new object, which some servers also give for one that they find.
    Probable,
    /// The same, in a request that a rule calls a read, and that the journal therefore can't replay.
    ProbableByRule,
    New,
}
