//! The types that the journal stores. They define its format: see `format::VERSION`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::key::Key;
use super::{Ownership, WriteOutcome};

pub(super) type Entries = BTreeMap<String, Entry>;

/// One create, update or delete that has sent a write.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) id: String,
    /// When the operation began, in RFC 3339.
    pub(super) at: String,
    pub(super) provider: String,
    pub(super) type_name: String,
    /// A label such as `creating restapi_object`.
    pub(super) operation: String,
    /// For a create, a keyed hash of its provider's configuration, its type and its planned value.
    pub(super) fingerprint: Option<String>,
    pub(super) idempotency_key: String,
    pub(super) writes: Vec<Write>,
    pub(super) made: Option<Made>,
    pub(super) standing: Standing,
    /// For a create whose replies are encrypted, the public key for encrypting a user-supplied id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) recipient: Option<String>,
    /// The key for this entry's hashes.
    #[serde(default, skip_serializing_if = "Key::is_empty")]
    pub(super) key: Key,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Write {
    /// A keyed hash of the method, URL and body.
    pub(super) digest: String,
    /// The method and URL, masked.
    pub(super) summary: String,
    pub(super) repeatable: bool,
    #[serde(rename = "fate")]
    pub(super) outcome: WriteOutcome,
    /// The reply, which is stored only for a create's accepted writes.
    pub(super) reply: Option<Reply>,
    /// For a create, the reads that led to this write.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) lookups: Vec<Lookup>,
}

/// A read by which a create checked that its object wasn't there yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Lookup {
    /// A keyed hash of the method, URL and body.
    pub(super) digest: String,
    pub(super) is_miss: bool,
    pub(super) reply: Reply,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Reply {
    pub(super) status: u16,
    pub(super) headers: Vec<(String, String)>,
    /// The body, in base64.
    pub(super) body: String,
    /// The whole reply, encrypted. The headers and the body above are then empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) sealed: Option<String>,
}

/// The object that a create made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Made {
    /// The id, with `***` in place of any sensitive value.
    pub(super) id: Option<String>,
    /// A keyed hash of the full id, if the id contains a sensitive value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) id_hash: Option<String>,
    /// The whole id, encrypted, if the user gave it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) sealed_id: Option<String>,
    /// The instances in state that share the object's type and id, but are known to be other
    /// objects. See [`Made::twin`].
    pub(super) twins: Vec<String>,
    /// `None` if the user gave the id.
    pub(super) snapshot: Option<Snapshot>,
    #[serde(default)]
    pub(super) ownership: Ownership,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Snapshot {
    /// The object's state, as cty JSON.
    pub(super) state: String,
    /// The provider's private data, in base64.
    pub(super) private: String,
    /// The object's identity, as cty JSON.
    pub(super) identity: Option<String>,
    /// Whether the create had finished, so that this is its result and not a checkpoint.
    pub(super) finished: bool,
    /// The whole snapshot, encrypted. `state` then has only the attributes with no sensitive value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) sealed: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Standing {
    Open,
    /// The provider received its replies, but returned no object.
    Failed,
    /// State may hold the object already, so only the user can say what to do with it.
    Contested,
    /// The create made an object that a read couldn't find. No other is created until a read does.
    Unreadable,
}

/// One line of a log.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Record {
    Entry(Box<Entry>),
    Leaves {
        entry: String,
        write: Write,
    },
    Answered {
        entry: String,
        place: usize,
        #[serde(rename = "fate")]
        outcome: WriteOutcome,
        reply: Option<Reply>,
    },
    Made {
        entry: String,
        made: Option<Made>,
    },
    Stands {
        entry: String,
        standing: Standing,
    },
    Dropped {
        entry: String,
    },
}

impl Record {
    /// Applies the record to `entries`. A record for an entry that has been dropped is ignored.
    pub(super) fn apply(self, entries: &mut Entries) -> Option<()> {
        match self {
            Self::Entry(entry) => drop(entries.insert(entry.id.clone(), *entry)),
            Self::Leaves { entry, write } => entries.get_mut(&entry)?.writes.push(write),
            Self::Answered { entry, place, outcome, reply } => {
                let (before, from) = entries.get_mut(&entry)?.writes.split_at_mut_checked(place)?;
                let write = from.first_mut()?;
                (write.outcome, write.reply) = (outcome, reply);
                let repeated = before.iter_mut().filter(|earlier| earlier.digest == write.digest);
                repeated
                    .for_each(|earlier| earlier.outcome = earlier.outcome.after_repeat(outcome));
            }
            Self::Made { entry, made } => entries.get_mut(&entry)?.made = made,
            Self::Stands { entry, standing } => entries.get_mut(&entry)?.standing = standing,
            Self::Dropped { entry } => drop(entries.remove(&entry)),
        }
        Some(())
    }
}

impl Made {
    /// Returns an address as `twins` stores it. The address is hashed if the entry is encrypted,
    /// since its instance key may be a sensitive value.
    pub(super) fn twin(&self, address: &str, key: &Key) -> String {
        let is_sealed = self.sealed_id.is_some()
            || self.snapshot.as_ref().is_some_and(|it| it.sealed.is_some());
        if is_sealed { key.hash(&[address.as_bytes()]) } else { address.into() }
    }
}

impl Entry {
    /// Returns whether the instance at `address` is known not to be this entry's object.
    pub(super) fn has_twin(&self, address: &str) -> bool {
        self.made.as_ref().is_some_and(|made| made.twins.contains(&made.twin(address, &self.key)))
    }

    pub(super) fn is_create(&self) -> bool {
        self.fingerprint.is_some()
    }

    /// Returns whether this entry's object is known and has this id.
    pub(super) fn has_id(&self, id: Option<&str>) -> bool {
        self.made.as_ref().is_some_and(|made| match (&made.id_hash, id) {
            (Some(hash), Some(id)) => *hash == self.key.hash(&[id.as_bytes()]),
            _ => made.id.as_deref() == id,
        })
    }

    /// The writes that changed something, or may have.
    pub(super) fn effects(&self) -> impl Iterator<Item = &Write> {
        self.writes
            .iter()
            .filter(|write| write.outcome == WriteOutcome::Accepted || write.outcome.is_doubtful())
    }

    /// Returns whether anything is left to recover or to report.
    pub(super) fn matters(&self) -> bool {
        match self.is_create() {
            true => self.made.is_some() || self.effects().next().is_some(),
            false => self.writes.iter().any(|write| write.outcome.is_doubtful()),
        }
    }

    /// Returns whether a matching create must wait for the user to settle this entry.
    pub(super) fn blocks(&self) -> bool {
        let is_dead_end = |write: &Write| write.reply.is_none() && !write.repeatable;
        self.is_create()
            && (matches!(self.standing, Standing::Contested | Standing::Unreadable)
                || (self.made.is_none() && self.effects().any(is_dead_end)))
    }

    pub(super) fn is_in_doubt(&self) -> bool {
        let is_unanswered = self.effects().any(|write| write.outcome.is_doubtful());
        self.blocks() || self.standing == Standing::Failed || (self.made.is_none() && is_unanswered)
    }

    /// Returns the summary of the first write in doubt, or else of the first that took effect.
    pub(super) fn headline(&self) -> &str {
        let write = self
            .effects()
            .find(|write| write.outcome.is_doubtful())
            .or_else(|| self.effects().next());
        write.map_or("", |write| &write.summary)
    }
}
