//! The wording that tells the user what to change in a provider's policy.

use super::Label;

/// The facts about an operation that the advice refers to.
#[derive(Clone, Copy)]
pub(crate) struct Advice<'a> {
    pub(crate) provider: &'a str,
    pub(crate) label: &'a Label,
    /// The policy's `reveal_secrets`.
    pub(crate) revealing_types: &'a [String],
}

impl Advice<'_> {
    /// Returns the name of the table in which the user changes the provider's policy.
    pub(crate) fn table(self) -> String {
        format!("[providers.{}] of tfbox.toml", self.provider)
    }

    pub(crate) fn to_write(self, lines: &str) -> String {
        format!("To allow it, write in {}:\n  {lines}", self.table())
    }

    pub(crate) fn to_reveal(self) -> String {
        let Some(name) = self.label.type_name() else {
            return "To let the provider have the credential, use allow_env in its place.".into();
        };
        let all = Vec::from_iter(self.revealing_types.iter().map(String::as_str).chain([name]));
        format!(
            "To let the provider and state have it, write in {}:\n  reveal_secrets = {all:?}",
            self.table()
        )
    }
}
