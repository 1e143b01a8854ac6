//! What a create's requests and replies show about its object.
//!
//! The engine deletes a tainted object, so a failed create may leave one in state only if it is
//! certainly new. An accepted write is no proof: many APIs accept a create of a name that exists.
//! Unclear evidence gives the weaker ownership, which leaves the object to the journal.

use crate::journal::Ownership;

const MAX_EXCHANGES: usize = 64;
const MAX_ID_WORDS: usize = 32;

/// How much of a request or a reply is searched for the object's id.
pub(crate) const MAX_TEXT: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Read,
    /// A request with an unsafe method that isn't treated as a write, as under a `reads` rule.
    ReadByRule,
    /// A write that the server accepted.
    Write,
    /// A write that the server refused because it conflicts with an existing object.
    Conflict,
    /// Any other write that was not accepted.
    Failed,
}

/// A request and its reply. The texts are decoded, and in lower case.
pub(crate) struct Exchange {
    pub(crate) role: Role,
    /// The method and URL, masked.
    pub(crate) summary: String,
    pub(crate) status: u16,
    /// The path, without a trailing slash.
    pub(crate) path: String,
    /// The path, query and body.
    pub(crate) sent: String,
    /// The reply's `Location` and body. Empty for a plain read.
    pub(crate) received: String,
    /// The reply, or the API's own rules, say that the request created something new.
    pub(crate) makes_new: bool,
    /// The reply says that the object doesn't exist, in an API whose paths don't name objects.
    pub(crate) says_absent: bool,
    /// A PUT or a PATCH, which commonly overwrites what is there.
    pub(crate) is_upsert: bool,
    /// Repeating the request would not create a second object.
    pub(crate) is_put_to_a_name: bool,
    pub(crate) is_delete: bool,
}

#[derive(Default)]
pub(crate) struct Evidence(Vec<Exchange>);

/// The words of an object's id. Providers join an id from parts, and APIs escape it.
struct Id(Vec<String>);

impl Evidence {
    pub(crate) fn add(&mut self, exchange: Exchange) {
        let is_poll = |it: &Exchange| {
            matches!(it.role, Role::Read | Role::Failed)
                && (it.role, it.is_success()) == (exchange.role, exchange.is_success())
        };
        if self.0.last().is_some_and(|last| is_poll(last) && last.sent == exchange.sent) {
            self.0.pop();
        }
        if self.0.len() == MAX_EXCHANGES {
            // The earliest exchanges decide ownership, so the latest read is evicted instead.
            let Some(read) = self.0.iter().rposition(|it| it.role == Role::Read) else { return };
            self.0.remove(read);
        }
        self.0.push(exchange);
    }

    /// Returns the create's request, if it made only one and that is an accepted write.
    pub(crate) fn only_write(&self) -> Option<&Exchange> {
        self.0.first().filter(|it| self.0.len() == 1 && it.role == Role::Write)
    }

    /// Returns the first accepted request that a rule classifies as a read.
    pub(crate) fn read_by_rule(&self) -> Option<&str> {
        self.0.iter().find(|it| it.is_accepted_by_rule()).map(|it| &*it.summary)
    }

    /// Returns the first accepted write that mentions the object, or else the first accepted write.
    pub(crate) fn write_for(&self, id: Option<&str>) -> Option<&str> {
        let id = Id::of(id);
        let write = self.writes().find(|it| id.is_in_either(it)).or_else(|| self.writes().next());
        write.map(|it| &*it.summary)
    }

    /// Returns how certain it is that the create made the object. `id` is its id or name, if any.
    pub(crate) fn ownership(&self, id: Option<&str>) -> Ownership {
        let id = Id::of(id);
        let by_rule = || self.0.iter().filter(|it| it.is_accepted_by_rule());
        let may_have_made =
            |it: &Exchange| it.role == Role::Write || it.is_accepted_by_rule() && it.makes_new;
        let first = self.0.iter().position(|it| may_have_made(it) && id.is_in_either(it));
        if first.is_some_and(|first| self.proves_new(first, &id)) {
            return Ownership::New;
        }
        let mut before = self.0[..first.unwrap_or(self.0.len())].iter();
        let is_picked_by_rule = before.any(|it| it.is_accepted_by_rule() && id.is_picked_in(it));
        let has_written = self.0.iter().any(|it| !matches!(it.role, Role::Read | Role::ReadByRule));
        match first.map(|first| &self.0[first]) {
            _ if is_picked_by_rule && !has_written => Ownership::ProbableByRule,
            _ if is_picked_by_rule => Ownership::Disputed,
            Some(write) if write.role != Role::Write => Ownership::Disputed,
            Some(write) if write.suggests_new(&id) => Ownership::Probable,
            Some(_) => Ownership::Unproven,
            None if by_rule().any(|it| !has_written || it.status == 202 || id.is_in_either(it)) => {
                Ownership::Disputed
            }
            None => Ownership::Unrelated,
        }
    }

    /// Whether the first write that mentions the object provably created it.
    fn proves_new(&self, position: usize, id: &Id) -> bool {
        let (before, write) = (&self.0[..position], &self.0[position]);
        if id.0.is_empty() {
            let is_fine = |it: &Exchange| match it.role {
                Role::Write => it.makes_new,
                role => role != Role::Conflict,
            };
            return self.0.iter().all(is_fine);
        }
        let is_its_place = |it: &&Exchange| id.ends(&it.path);
        let looked = before.iter().filter(|it| it.role == Role::Read).rfind(is_its_place);
        let was_free = looked.is_some_and(|read| {
            let parent = read.path.rsplit_once('/').map_or("", |(parent, _)| parent);
            read.is_miss() && (read.path == write.path || parent == write.path)
        });
        let asked = before.iter().rfind(|it| it.role == Role::Read && id.is_in(&it.sent));
        let was_free = was_free || asked.is_some_and(|read| read.says_absent);
        // The write may have created only a part of the object, or a lock or session named after
        // it.
        let is_a_part = id.is_in(&write.path) && !id.ends(&write.path);
        let mut changes =
            self.0.iter().filter(|it| matches!(it.role, Role::Write | Role::Conflict));
        let lives_elsewhere =
            changes.any(|it| is_its_place(&it) && !it.path.starts_with(&write.path));
        (was_free || write.makes_new && !looked.is_some_and(Exchange::is_success))
            && !is_a_part
            && !lives_elsewhere
    }

    /// Whether the provider has successfully read the object since creating it.
    pub(crate) fn was_read_back(&self, id: Option<&str>) -> bool {
        let id = Id::of(id);
        self.reads_since_writing().any(|it| it.is_success() && id.is_in(&it.sent))
    }

    /// Returns the latest read since the first write, if it asked for the object and found nothing.
    pub(crate) fn missed_read(&self, id: Option<&str>) -> Option<&str> {
        let last = self.reads_since_writing().last();
        last.filter(|it| it.is_miss() && Id::of(id).is_in(&it.sent)).map(|it| &*it.summary)
    }

    /// Whether an unreadable object may still exist, so that each retry would orphan another.
    pub(crate) fn may_leave_an_orphan(&self, id: Option<&str>) -> bool {
        let has_missed = self.missed_read(id).is_some();
        // A 202 only queues the work, which may then fail and leave nothing.
        let is_undertaken =
            |it: &Exchange| it.status == 202 && !has_missed && !Id::of(id).is_picked_in(it);
        self.writes().any(|it| !it.is_put_to_a_name && !is_undertaken(it))
            && !self.writes().any(|it| it.is_delete)
    }

    pub(crate) fn has_a_failed_write(&self) -> bool {
        self.0.iter().any(|it| matches!(it.role, Role::Conflict | Role::Failed))
    }

    fn writes(&self) -> impl Iterator<Item = &Exchange> {
        self.0.iter().filter(|it| it.has_written())
    }

    fn reads_since_writing(&self) -> impl Iterator<Item = &Exchange> {
        let since = self.0.iter().skip_while(|it| !it.has_written()).skip(1);
        since.filter(|it| matches!(it.role, Role::Read | Role::ReadByRule))
    }
}

impl Exchange {
    fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    fn is_miss(&self) -> bool {
        matches!(self.status, 404 | 410)
    }

    /// A 201 counts as a write, even if a rule classifies the request as a read.
    fn has_written(&self) -> bool {
        self.role == Role::Write || self.role == Role::ReadByRule && self.status == 201
    }

    fn suggests_new(&self, id: &Id) -> bool {
        match self.is_upsert {
            true => self.status == 201 && (id.ends(&self.path) || id.is_picked_in(self)),
            false => id.is_picked_in(self),
        }
    }

    fn is_accepted_by_rule(&self) -> bool {
        self.role == Role::ReadByRule && self.is_success()
    }
}

impl Id {
    fn of(id: Option<&str>) -> Self {
        let id = id.unwrap_or_default().to_lowercase();
        let mut last: Vec<_> = words(&id).rev().take(MAX_ID_WORDS).map(String::from).collect();
        last.reverse();
        Self(last)
    }

    fn is_in(&self, text: &str) -> bool {
        self.0.iter().all(|word| has_word(text, word))
    }

    fn is_in_either(&self, it: &Exchange) -> bool {
        self.0.iter().all(|word| has_word(&it.sent, word) || has_word(&it.received, word))
    }

    /// Whether the server picked the id: its last word is in the reply but not in the request.
    fn is_picked_in(&self, it: &Exchange) -> bool {
        self.is_in_either(it) && self.0.last().is_some_and(|word| !has_word(&it.sent, word))
    }

    fn ends(&self, path: &str) -> bool {
        self.0.last().is_some_and(|word| words(path).next_back() == Some(word))
    }
}

pub(super) fn mentions(text: &str, id: &str) -> bool {
    Id::of(Some(id)).is_in(text)
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).filter(|word| !word.is_empty())
}

fn has_word(text: &str, word: &str) -> bool {
    words(text).any(|other| other == word)
}

#[cfg(test)]
pub(super) mod tests;
