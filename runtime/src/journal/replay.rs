//! Decides whether to send, replay or refuse a write, given what earlier runs did.

use super::entry::{Entry, Record, Standing};
use super::{Hint, HttpReply, Recording};

pub(crate) struct Sending<'a> {
    /// A hash of the write's method, URL and body.
    pub(crate) digest: &'a [u8],
    /// The digest with a trailing slash on the path, the usual cause of an unreadable object.
    pub(crate) with_slash: &'a dyn Fn() -> [u8; 32],
    pub(crate) summary: &'a str,
    /// The URL without its query.
    pub(crate) place: &'a str,
    pub(crate) body: &'a [u8],
    pub(crate) is_repeatable: bool,
}

pub(crate) enum ReplayDecision {
    Send,
    /// The server has answered this same write already, with this reply.
    Replay(HttpReply),
    /// Sending the write could make a duplicate. The text is for the user.
    Refuse(String),
}

impl Recording {
    pub(crate) fn replay_decision(&self, sending: &Sending) -> ReplayDecision {
        let mut progress = self.progress.lock();
        let digest = progress.entry.key.hash(&[sending.digest]);
        if let Some(position) = progress.unrepeated.iter().position(|write| write.digest == digest)
        {
            let write = progress.unrepeated.remove(position);
            progress
                .unrepeated
                .retain(|other| other.digest != digest || !other.outcome.is_doubtful());
            let reply = write.reply.as_ref().and_then(|it| self.seal.open_reply(it)?.restore());
            return progress.reads.decide(sending, reply).unwrap_or_else(|| {
                self.stand(&mut progress, Standing::Contested);
                ReplayDecision::Refuse(self.advice(&progress.entry.id, &write.summary))
            });
        }
        if let Some(other) = progress.unrepeated.first() {
            // The provider isn't repeating its earlier writes, so what they made would be orphaned.
            let advice = self.advice(&progress.entry.id, &other.summary);
            drop(progress);
            self.failed();
            return ReplayDecision::Refuse(advice);
        }
        if !progress.entry.is_create() || sending.is_repeatable {
            return ReplayDecision::Send;
        }
        self.sent_by_another(&progress.entry, sending)
            .or_else(|| self.made_one_unreadable(&progress.entry, sending))
            .map_or(ReplayDecision::Send, ReplayDecision::Refuse)
    }

    /// Refuses a write that another entry already sent. The configuration has changed since, if
    /// only by a new token, so the user must decide whether that entry's object is this create's.
    fn sent_by_another(&self, own: &Entry, sending: &Sending) -> Option<String> {
        let mut unclaimed = self.open.unclaimed.lock();
        if unclaimed.is_empty() {
            return None;
        }
        let spellings = [sending.digest, &(sending.with_slash)()];
        let digests = self.open.keys.iter().flat_map(|key| spellings.map(|it| key.hash(&[it])));
        let digests = Vec::from_iter(digests);
        let sent_it = |entry: &&mut Entry| {
            entry.is_create() && entry.effects().any(|write| digests.contains(&write.digest))
        };
        let senders = unclaimed.values_mut().filter(sent_it);
        let sender = senders.min_by_key(|entry| entry.standing == Standing::Contested)?;
        sender.standing = Standing::Contested;
        if sender.type_name == own.type_name {
            let own = self.identities.iter().find(|it| it.key == sender.key);
            let fingerprint = own.map(|it| it.fingerprint.clone());
            let recipient = own.and_then(|it| it.recipient.clone());
            self.append(Record::Entry(Entry { fingerprint, recipient, ..sender.clone() }.into()));
        }
        Some(self.advice(&sender.id, sender.headline()))
    }

    /// Refuses a write to a URL where an earlier create made an unreadable object. A create that
    /// includes a timestamp or a random value never matches its own earlier entry.
    fn made_one_unreadable(&self, own: &Entry, sending: &Sending) -> Option<String> {
        let unclaimed = self.open.unclaimed.lock();
        let earlier = unclaimed.values().find(|entry| {
            entry.standing == Standing::Unreadable
                && entry.type_name == own.type_name
                && entry.headline() == self.seal.sensitive.conceal(sending.summary)
        })?;
        let lead = " Then import that object, or delete it and ";
        Some(format!(
            "an earlier create at this address made an object that can't be read, so no more are \
             made there:\n  in doubt: {}\nCorrect the settings that say where it is read from.{}",
            sending.summary,
            self.hint(lead, Hint::SettleAsAbsent { entry: &earlier.id })
        ))
    }
}

#[cfg(test)]
mod tests;
