//! The texts that a guest is given in place of credentials.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::mask::base64_forms;
use crate::policy::credentials::MARK;

/// What a guest has for a client secret, whichever way the host logs in to Azure.
pub(crate) const AZURE_SECRET: &str = "tfboxplaceholder0azure0client0secret00000";

const ISSUED_MARK: &str = "tfboxissued";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Placeholder {
    /// The placeholder stands for a credential that the policy names.
    Named,
    Issued,
}

impl Placeholder {
    /// Returns the kind of placeholder that `text` contains, in plain text or in base64.
    pub(crate) fn find(text: &[u8]) -> Option<Self> {
        static MARKS: LazyLock<Vec<(Finder<'static>, Placeholder)>> = LazyLock::new(|| {
            let spellings = |(mark, kind): (&str, Placeholder)| {
                let cases = [mark.to_owned(), mark.to_uppercase()];
                let all =
                    cases.into_iter().flat_map(|it| base64_forms(&it).into_iter().chain([it]));
                all.map(move |it| (Finder::new(&it).into_owned(), kind))
            };
            [(ISSUED_MARK, Placeholder::Issued), (MARK, Placeholder::Named)]
                .into_iter()
                .flat_map(spellings)
                .collect()
        });
        MARKS.iter().find(|(mark, _)| mark.find(text).is_some()).map(|(_, kind)| *kind)
    }
}

/// Generates a random placeholder of `length` characters for an issued credential.
pub(crate) fn made_up(length: usize) -> String {
    let random = [(); 2].map(|()| uuid::Uuid::new_v4().simple().to_string());
    ISSUED_MARK.chars().chain(random.concat().chars()).take(length).collect()
}
