//! The wording that tells the user what to change in a provider's policy.

use super::Label;
use crate::policy::Grant;

/// What the user can do about a denial.
#[derive(Clone, Debug)]
pub(crate) struct Remedy {
    pub(crate) text: String,
    pub(crate) grant: Option<Grant>,
}

impl<T: Into<String>> From<T> for Remedy {
    fn from(text: T) -> Self {
        Self { text: text.into(), grant: None }
    }
}

impl Remedy {
    /// Puts a sentence before the text.
    pub(crate) fn after(self, sentence: &str) -> Self {
        Self { text: format!("{sentence} {}", self.text), ..self }
    }
}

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

    /// `lines` are the settings as they would be with `grant`.
    pub(crate) fn to_grant(self, lines: &str, grant: Grant) -> Remedy {
        let text = format!("To allow it, write in {}:\n  {lines}", self.table());
        Remedy { text, grant: Some(grant) }
    }

    pub(crate) fn to_reveal(self) -> Remedy {
        let Some(name) = self.label.type_name() else {
            return "To let the provider have the credential, use allow_env in its place.".into();
        };
        let all = Vec::from_iter(self.revealing_types.iter().map(String::as_str).chain([name]));
        let text = format!(
            "To let the provider and state have it, write in {}:\n  reveal_secrets = {all:?}",
            self.table()
        );
        Remedy { text, grant: Some(Grant::of_name("reveal_secrets", name)) }
    }
}
