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
    /// Whatever an instance that serves many operations does for none of them.
    Background,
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
            Verb::Background => "running in the background of",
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
    /// The user has chosen the limit, so the provider's own time-outs don't extend it.
    is_chosen: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Source {
    /// The resource's `timeouts` block.
    Block,
    /// The policy's key for this verb.
    Key,
    /// The policy's `default`.
    Default,
    /// The provider's own default, which is longer than the policy's.
    Provider,
}

impl Deadline {
    pub(super) const NEVER: Self =
        Self { limit: Duration::MAX, source: Source::Default, is_chosen: true };

    pub(crate) fn new(verb: Verb, from_block: Option<Duration>, policy: &Timeouts) -> Self {
        let from_key = match verb {
            Verb::Create => policy.create,
            Verb::Read | Verb::Import => policy.read,
            Verb::Update => policy.update,
            Verb::Delete => policy.delete,
            _ => None,
        };
        let is_chosen = from_block.or(from_key).is_some() || policy.is_default_set();
        let (limit, source) = match (from_block, from_key) {
            (Some(limit), _) => (limit, Source::Block),
            (None, Some(limit)) => (limit, Source::Key),
            _ if verb.timeout_key() == "default" => (policy.default, Source::Key),
            _ => (policy.default, Source::Default),
        };
        Self { limit, source, is_chosen }
    }

    /// Makes room for a time-out of the provider's own, which began after the operation had `used`
    /// some of its time. A shorter one adds nothing, or a retry loop would never reach its deadline.
    pub(super) fn allow(&mut self, own: Duration, used: Duration) {
        /// Go programs use a timer this long to mean that there is no time-out.
        const NO_TIMEOUT: Duration = Duration::from_secs(30 * 24 * 3600);
        if !self.is_chosen && own > self.limit && own < NO_TIMEOUT {
            self.limit = own + used;
            if matches!(self.source, Source::Default) {
                self.source = Source::Provider;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    /// Returns a create's deadline in minutes, after the provider's own time-outs at minute one.
    fn minutes(policy: &str, own: &[u32]) -> u64 {
        let policy: crate::policy::Policy = toml::from_str(policy).unwrap();
        let mut deadline = Deadline::new(Verb::Create, None, &policy.timeouts);
        own.iter().for_each(|own| deadline.allow(MINUTE * *own, MINUTE));
        deadline.limit.as_secs() / 60
    }

    #[test]
    fn the_default_is_never_shorter_than_the_providers_own() {
        assert_eq!(minutes("", &[5, 20]), 20);
        assert_eq!(minutes("", &[90, 90, 90, 30]), 91);
        assert_eq!(minutes("timeouts.read = '1m'", &[90]), 91);
        assert_eq!(minutes("", &[u32::MAX]), 20);
    }

    #[test]
    fn a_deadline_that_the_user_has_set_stays() {
        assert_eq!(minutes("timeouts.create = '5m'", &[90]), 5);
        assert_eq!(minutes("timeouts.default = '20m'", &[90]), 20);
    }
}
