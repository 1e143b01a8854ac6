use std::fmt;
use std::time::Duration;

use crate::policy::Timeouts;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verb {
    Describe,
    Validate,
    Configure,
    Upgrade,
    Read,
    Plan,
    Create,
    Update,
    Delete,
    Import,
    Move,
    Call,
    Open,
    Renew,
    Close,
}

/// Names an operation by type and id, since the engine never tells a plugin a resource's address.
#[derive(Clone, Debug)]
pub(crate) struct Label {
    pub(crate) verb: Verb,
    /// The type's name, with the object's id if it has one, or else the provider's name.
    pub(crate) subject: String,
}

impl Label {
    /// Returns the resource type or data source that the operation is about, if any.
    pub(crate) fn type_name(&self) -> Option<&str> {
        let first = self.subject.split(' ').next()?;
        let name = ["data.", "ephemeral."]
            .iter()
            .find_map(|kind| first.strip_prefix(kind))
            .unwrap_or(first);
        (!["function", "provider", "the"].contains(&first)).then_some(name)
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.verb {
            Verb::Describe => "loading",
            Verb::Validate => "validating",
            Verb::Configure => "configuring",
            Verb::Upgrade => "upgrading",
            Verb::Read => "reading",
            Verb::Plan => "planning",
            Verb::Create => "creating",
            Verb::Update => "updating",
            Verb::Delete => "deleting",
            Verb::Import => "importing",
            Verb::Move => "moving",
            Verb::Call => "calling",
            Verb::Open => "opening",
            Verb::Renew => "renewing",
            Verb::Close => "closing",
        };
        write!(f, "{verb} {}", self.subject)
    }
}

impl Verb {
    /// The key under `timeouts` that sets this operation's deadline.
    pub(crate) fn timeout_key(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Read | Self::Import => "read",
            Self::Update => "update",
            Self::Delete => "delete",
            _ => "default",
        }
    }
}

/// How long an operation may take, and which setting that limit comes from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deadline {
    pub(crate) limit: Duration,
    pub(super) source: Source,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Source {
    /// The resource's `timeouts` block.
    Block,
    /// The policy's key for this verb.
    Key,
    /// The policy's `default`.
    Default,
}

impl Deadline {
    pub(crate) fn new(verb: Verb, from_block: Option<Duration>, policy: &Timeouts) -> Self {
        let from_key = match verb {
            Verb::Create => policy.create,
            Verb::Read | Verb::Import => policy.read,
            Verb::Update => policy.update,
            Verb::Delete => policy.delete,
            _ => Some(policy.default),
        };
        match (from_block, from_key) {
            (Some(limit), _) => Self { limit, source: Source::Block },
            (None, Some(limit)) => Self { limit, source: Source::Key },
            (None, None) => Self { limit: policy.default, source: Source::Default },
        }
    }
}
