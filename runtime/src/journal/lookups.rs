//! Replays the reads of a create that first looks for its object.
//!
//! After a crash such a create finds what it made itself, and asks for an import. Given the answer
//! that the earlier run got, it sends the same write again, and is taken over like any other create.

use serde_json::Value;

use super::entry::{Lookup, Reply};
use super::recording::Progress;
use super::{HttpReply, Recording, ReplayDecision, Sending};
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

/// What a create has read since its last write.
#[derive(Default)]
pub(super) struct Reads {
    /// The latest reads, which the next write keeps.
    latest: Vec<RecentRead>,
    /// What was really found, where the provider was given the earlier run's reply.
    hidden: Vec<RecentRead>,
    /// A read has had the same answer as in the earlier run.
    has_an_unchanged_one: bool,
}

impl Recording {
    /// Notes a create's read. Returns the earlier run's reply if the provider should get that instead.
    pub(crate) fn looked(&self, read: RecentRead) -> Option<HttpReply> {
        let mut progress = self.progress.lock();
        let earlier = self.earlier_reply(&mut progress, &read);
        let Reads { latest, hidden, .. } = &mut progress.reads;
        let list = if earlier.is_some() { hidden } else { latest };
        list.retain(|it| it.digest != read.digest);
        let is_small = read.reply.body().len() <= MAX_LOOKUP;
        if earlier.is_some() || is_small && (read.is_miss || read.reply.status().is_success()) {
            list.push(read);
        }
        if list.len() > MAX_READS {
            list.remove(0);
        }
        earlier
    }

    /// Returns the reads to keep with a write to `place`. Those that found some other object needn't
    /// be replayed, and may hold secrets.
    pub(super) fn lookups_for(&self, progress: &Progress, place: &str) -> Vec<Lookup> {
        let stored = |RecentRead { digest, is_miss, reply, .. }: &RecentRead| {
            let reply = self.seal.reply(Reply::of(reply)?)?;
            Some(Lookup { digest: progress.entry.key.hash(&[digest]), is_miss: *is_miss, reply })
        };
        let kept = progress.reads.latest.iter().filter(|it| it.is_miss || it.is_at(place));
        kept.filter_map(stored).collect()
    }

    fn earlier_reply(&self, progress: &mut Progress, read: &RecentRead) -> Option<HttpReply> {
        let digest = progress.entry.key.hash(&[&read.digest]);
        let write = progress.unrepeated.first()?;
        let lookup = write.lookups.iter().find(|it| it.digest == digest)?;
        let earlier = self.seal.open_reply(&lookup.reply)?.restore()?;
        let is_found = read.reply.status().is_success() && !read.is_miss;
        let is_unchanged = match lookup.is_miss {
            true => read.is_miss,
            false => is_found && read.reply.body() == earlier.body(),
        };
        // A write that is built from an old copy of its object must not be sent again, since it would
        // undo what has changed since.
        let is_safe = lookup.is_miss || write.reply.is_some();
        progress.reads.has_an_unchanged_one |= is_unchanged;
        (is_found && !is_unchanged && is_safe).then_some(earlier)
    }
}

impl Reads {
    /// Decides on a write that an earlier run sent too, and got `reply` to. `None` leaves it in doubt.
    pub(super) fn decide(
        &mut self,
        write: &Sending,
        reply: Option<HttpReply>,
    ) -> Option<ReplayDecision> {
        let Self { latest, hidden, has_an_unchanged_one } = std::mem::take(self);
        if hidden.is_empty() {
            // If the write has left no trace, its old reply would be untrue.
            return match reply.filter(|_| !(has_an_unchanged_one && write.is_repeatable)) {
                Some(reply) => Some(ReplayDecision::Replay(reply)),
                None => {
                    self.latest = latest;
                    write.is_repeatable.then_some(ReplayDecision::Send)
                }
            };
        }
        // The provider's own check has been bypassed. The object may be someone else's, so nothing is
        // sent, and it must look like the one that was asked for.
        let json = |body: &[u8]| serde_json::from_slice(body).unwrap_or(Value::Null);
        let object = hidden.into_iter().find(|it| it.is_at(write.place)).map(|it| it.reply);
        let (asked, found) = (json(write.body), json(object.as_ref().map_or(&[], |it| it.body())));
        let reply = match reply {
            Some(reply) => Some(reply).filter(|it| !has_lost(&found, &asked, &json(it.body()))),
            None => object.filter(|_| asked.is_object() && has(&found, &asked)),
        };
        reply.map(ReplayDecision::Replay)
    }
}

impl RecentRead {
    fn is_at(&self, place: &str) -> bool {
        self.place.as_deref() == Some(place)
    }
}

/// Whether `found` has another value than one that was asked for and that the server then `echoed`.
/// Lists of objects are left out, since other resources add to those.
fn has_lost(found: &Value, asked: &Value, echoed: &Value) -> bool {
    match asked {
        Value::Object(all) => {
            all.iter().any(|(name, it)| has_lost(&found[name], it, &echoed[name]))
        }
        Value::Array(all) if all.iter().all(Value::is_object) => false,
        _ => !found.is_null() && !echoed.is_null() && has(echoed, asked) && !has(found, asked),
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
