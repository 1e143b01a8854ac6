//! Stops a provider that has looked for a variable which the user has set and not granted. It would
//! otherwise use its default, and so maybe another account or server than natively.

use super::{Operation, Verb};
use crate::policy::looks_secret;
use crate::{Error, ErrorKind, text};

const MAX_NAMES: usize = 50;

impl Operation {
    /// Implements the contract's `missing-variable`.
    pub(crate) fn miss_variable(&self, name: &str) {
        let is_set = !name.is_empty()
            && !name.contains(['=', '\0'])
            && std::env::var_os(name).is_some_and(|value| !value.is_empty());
        if !is_set || !self.context.policy.overlooks(name) {
            return;
        }
        let (name, mut missed) = (text::line(name, 200), self.context.missed_variables.lock());
        if missed.len() < MAX_NAMES && missed.insert(name.clone()) {
            self.reach_out();
            self.context.deny_variable(Some(self), &name);
        }
    }

    /// Returns the names that a provider most likely wants when it reads the whole list.
    pub(crate) fn variables_named_after_provider(&self) -> Vec<String> {
        let prefix = self.context.name.to_uppercase().replace('-', "_") + "_";
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        names.filter(|name| name.starts_with(&prefix)).collect()
    }

    /// Returns what to tell the user, if the provider has missed any variable.
    pub(crate) fn missed_variables(&self) -> Option<String> {
        let missed = Vec::from_iter(self.context.missed_variables.lock().iter().cloned());
        let policy = &self.context.policy;
        let with = |given: &[String]| {
            serde_json::Value::from([given, &missed].concat())
                .to_string()
                .replace("\",\"", "\", \"")
        };
        let is_secret =
            |name: &&String| looks_secret(name, &std::env::var(name).unwrap_or_default());
        let of_secrets = missed.iter().find(is_secret).map_or(String::new(), |name| {
            format!("\n{name} looks like a secret. In a credential, the provider can use it without seeing it.")
        });
        (!missed.is_empty()).then(|| {
            format!(
                "The provider looks for variables that are set here, and that it can't see:\n  {}\n\
                 Without them it may not act as it does natively. To pass them on, write in {}:\n  \
                 allow_env = {}\nTo go on without them, write:\n  hide_env = {}{of_secrets}",
                missed.join(", "),
                self.advice().table(),
                with(&policy.allow_env),
                with(&policy.hide_env),
            )
        })
    }

    /// Fails if the provider has missed a variable. Loading and validating go on, since they reach
    /// nothing, and so that the error can list all that the provider looks for.
    pub(crate) fn check_variables(&self) -> Result<(), Error> {
        let is_exempt = matches!(self.label.verb, Verb::Describe | Verb::Validate);
        let Some(detail) = self.missed_variables().filter(|_| !is_exempt) else { return Ok(()) };
        let summary =
            format!("Provider {} reads a variable that is not granted", self.context.name);
        Err(Error::new(ErrorKind::Denied, summary, detail))
    }

    /// Returns whether the guest may reach outside. If not, this ends the operation.
    pub(crate) fn has_its_variables(&self) -> bool {
        self.check_variables().map_err(|error| self.stop.fail(error)).is_ok()
    }
}
