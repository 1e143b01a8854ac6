use crate::contract::Object;

const MOST_NOTES: usize = 8;

/// What an operation has done so far, as the host saw it.
#[derive(Default)]
pub(crate) struct Trail {
    /// The guest is inside `apply`.
    pub(crate) applying: bool,
    /// The guest is or was inside `apply`.
    pub(crate) has_applied: bool,
    /// What the host is waiting for on the guest's behalf.
    pub(super) activity: Option<String>,
    pub(super) is_connecting: bool,
    /// What the guest says that it is waiting for.
    pub(super) progress: Option<String>,
    pub(super) last_request: Option<String>,
    pub(super) attempt: u32,
    pub(super) last_result: Option<String>,
    pub(super) last_failed: bool,
    /// The cancel refused a request, so the guest's own account of how it ended can't be relied on.
    pub(crate) cut_short: bool,
    pub(crate) writes: Vec<Write>,
    pub(crate) checkpoint: Option<Object>,
    /// What the user should know if the operation fails, and the guest can't tell them.
    pub(super) notes: Vec<String>,
    pub(super) last_words: String,
    pub(super) logged: u64,
}

pub(crate) struct Write {
    /// Its method and URL.
    pub(crate) summary: String,
    pub(crate) fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    OnTheWire,
    /// The server carried it out, or undertook to.
    Accepted,
    /// It never left, or the server said that nothing happened.
    Refused,
    /// There was nothing there to change.
    Missed,
    /// It left, and no reply says what came of it.
    InDoubt,
}

impl Trail {
    pub(crate) fn start_applying(&mut self) {
        self.applying = true;
        self.has_applied = true;
    }

    pub(crate) fn requested(&mut self, summary: &str) {
        if self.last_request.as_deref() == Some(summary) {
            self.attempt = self.attempt.saturating_add(1);
        } else {
            self.last_request = Some(summary.into());
            self.attempt = 1;
            self.last_result = None;
            self.last_failed = false;
        }
    }

    pub(crate) fn answered(&mut self, result: String, failed: bool) {
        self.last_result = Some(result);
        self.last_failed = failed;
    }

    pub(crate) fn note(&mut self, note: String) {
        if self.notes.len() < MOST_NOTES && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Returns the write's place in `writes`.
    pub(crate) fn write_leaves(&mut self, summary: &str) -> usize {
        self.writes.push(Write { summary: summary.into(), fate: Fate::OnTheWire });
        self.writes.len() - 1
    }

    pub(crate) fn any_write(&self, fate: Fate) -> bool {
        self.writes.iter().any(|write| write.fate == fate)
    }

    pub(super) fn deserves_grace(&self) -> bool {
        self.any_write(Fate::OnTheWire)
    }
}
