//! Replays the reads of a create that first looks for its object.
//!
//! After a crash such a create finds what it made itself, and asks for an import. Given the answer
//! that the earlier run got, it sends the same write again, and is taken over like any other create.

use serde_json::Value;

use super::entry::{Lookup, Reply};
use super::recording::Progress;
use super::{HttpReply, Recording};
use crate::mask::may_hold_secret;

const MAX_READS: usize = 4;

/// The largest body of a read that is kept.
pub(crate) const MAX_LOOKUP: usize = 256 * 1024;

/// A read that a create has just made.
pub(crate) struct RecentRead {
    /// A hash of the method, URL and body.
    pub(crate) digest: [u8; 32],
    /// The URL without its query, if the method is GET.
    pub(crate) place: Option<String>,
    /// The reply says that the object doesn't exist.
    pub(crate) is_miss: bool,
    pub(crate) reply: HttpReply,
}

impl Recording {
    /// Notes a create's read. Returns the earlier run's reply if the provider should get that instead.
    pub(crate) fn looked(&self, read: RecentRead) -> Option<HttpReply> {
        let mut progress = self.progress.lock();
        let earlier = self.earlier_reply(&mut progress, &read);
        if earlier.is_some() {
            progress.found = Some(read);
            return earlier;
        }
        progress.reads.retain(|it| it.digest != read.digest);
        if read.reply.body().len() <= MAX_LOOKUP
            && (read.is_miss || read.reply.status().is_success())
        {
            progress.reads.push(read);
        }
        if progress.reads.len() > MAX_READS {
            progress.reads.remove(0);
        }
        None
    }

    /// Forgets the reads that found some other object than the one at `place`, where a write is
    /// about to go. They needn't be replayed, and may hold secrets.
    pub(crate) fn about_to_write(&self, place: &str) {
        let (mut progress, place) = (self.progress.lock(), Some(place));
        progress.reads.retain(|it| it.is_miss || it.place.as_deref() == place);
        progress.found.take_if(|it| it.place.as_deref() != place);
    }

    pub(super) fn take_lookups(&self, progress: &mut Progress) -> Vec<Lookup> {
        let stored = |RecentRead { digest, is_miss, reply, .. }| {
            let reply = self.seal.reply(Reply::of(&reply)?)?;
            Some(Lookup { digest: progress.entry.key.hash(&[&digest]), is_miss, reply })
        };
        std::mem::take(&mut progress.reads).into_iter().filter_map(stored).collect()
    }

    fn earlier_reply(&self, progress: &mut Progress, read: &RecentRead) -> Option<HttpReply> {
        let digest = progress.entry.key.hash(&[&read.digest]);
        let write = progress.unrepeated.first_mut()?;
        let lookup = write.lookups.iter().find(|it| it.digest == digest)?;
        let earlier = self.seal.open_reply(&lookup.reply)?.restore()?;
        let is_unchanged = match lookup.is_miss {
            true => read.is_miss,
            false => read.reply.status().is_success() && read.reply.body() == earlier.body(),
        };
        if is_unchanged {
            // The write has left no trace, so its old reply would be untrue.
            write.reply.take_if(|_| write.repeatable);
            return None;
        }
        // A write that is built from an old copy of its object must not be sent again, since it would
        // undo what has changed since.
        let is_safe = lookup.is_miss || write.reply.is_some();
        (is_safe && read.reply.status().is_success()).then_some(earlier)
    }
}

impl RecentRead {
    /// Whether the object that was read has all that a write with this `body` asks for.
    pub(super) fn is_as_written(&self, body: &[u8]) -> bool {
        let [asked, found] = [body, self.reply.body()].map(|it| serde_json::from_slice(it).ok());
        asked.zip(found).is_some_and(|(asked, found)| has(&found, &asked))
    }
}

/// Servers add members, leave out secrets and empty values, and respell names such as `West Europe`.
fn has(found: &Value, asked: &Value) -> bool {
    let plain = |text: &str| text.replace(' ', "").to_lowercase();
    match (found, asked) {
        (_, Value::Null) | (Value::Null, Value::Bool(false)) => true,
        (Value::Null, Value::String(text)) => text.is_empty(),
        (Value::Null, Value::Array(all)) => all.is_empty(),
        (Value::String(found), Value::String(asked)) => plain(found) == plain(asked),
        (Value::Array(found), Value::Array(asked)) => {
            found.len() == asked.len() && found.iter().zip(asked).all(|it| has(it.0, it.1))
        }
        (Value::Null | Value::Object(_), Value::Object(asked)) => asked.iter().all(|(name, it)| {
            has(&found[name], it) || found[name].is_null() && may_hold_secret(&name.to_lowercase())
        }),
        _ => found == asked,
    }
}
