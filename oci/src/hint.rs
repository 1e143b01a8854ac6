//! What the user can do about an error. The caller supplies the wording, as it knows its commands.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    /// Restore the lock file, or delete it and pin the components again.
    RestoreLockFile,
    /// Pin the component, or verify its signature.
    Install,
    /// Pull the component again.
    Pull,
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Hinted {
    message: String,
    hint: Hint,
}

impl Hint {
    /// Returns the hint attached to the error or to its cause.
    pub fn of(error: &anyhow::Error) -> Option<Self> {
        error.downcast_ref::<Hinted>().map(|it| it.hint)
    }

    pub(crate) fn error(self, message: String) -> anyhow::Error {
        Hinted { message, hint: self }.into()
    }
}
