//! What the user can do about a journal's entries. Only the embedding program knows its commands.

/// A next step that an error suggests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint<'a> {
    /// List the journal's entries. The text is one or more whole sentences.
    List,
    /// Say whether a create's object exists. The text is one or more whole sentences.
    Settle {
        /// The entry's name.
        entry: &'a str,
    },
    /// Say that an entry's object is gone. The text completes a sentence, after "delete it and".
    SettleAsAbsent {
        /// The entry's name.
        entry: &'a str,
    },
}

/// Phrases each [`Hint`] in terms of a program's own commands.
pub trait Hints: Send + Sync + 'static {
    /// Returns the text that goes into the error, or `None` if the user can't act on the hint. The
    /// error then leaves out the sentence that leads up to it.
    fn text(&self, hint: Hint<'_>) -> Option<String>;
}

/// The default hints, which name the entry and no command.
pub(super) struct EntryNames;

impl Hints for EntryNames {
    fn text(&self, hint: Hint<'_>) -> Option<String> {
        Some(match hint {
            Hint::List => "The journal lists it.".into(),
            Hint::Settle { entry } => {
                format!("Then settle journal entry {entry}, with the object's id or as absent.")
            }
            Hint::SettleAsAbsent { entry } => format!("settle journal entry {entry} as absent."),
        })
    }
}
