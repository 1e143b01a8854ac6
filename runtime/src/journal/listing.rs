//! Lists a journal's entries for the user, and settles them.

use serde::Serialize;

use super::Ownership;
use super::entry::{Entries, Entry, Made, Standing};
use super::{Held, Journal, reconcile, seal};
use crate::{Error, ErrorKind, text};

/// An operation whose result state doesn't hold.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Pending {
    /// The entry's name, by which the user settles it.
    pub entry: String,
    /// When the operation began, in RFC 3339.
    pub at: String,
    /// The provider's name.
    pub provider: String,
    /// A label such as `creating restapi_object`.
    pub operation: String,
    /// The method and URL of the operation's write, masked.
    pub request: String,
    /// The id of the object that was created, if known. This text comes from the provider.
    pub id: Option<String>,
    /// Whether the operation is a create. Only a create can be settled with an id.
    pub is_create: bool,
    /// Whether the outcome is unknown. If known, the next matching create takes the object over.
    pub in_doubt: bool,
    /// Whether a matching create is refused until this entry is settled.
    pub blocks: bool,
}

/// What the user found on the server.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// There is nothing to take over: the write didn't happen, or its object has been dealt with.
    Absent,
    /// The create happened, and this is the object's id.
    Created(String),
}

pub(super) fn of(entries: &Entries) -> Vec<Pending> {
    let mut all: Vec<_> = entries.values().map(Pending::of).collect();
    all.sort_by(|a, b| a.at.cmp(&b.at));
    all
}

impl Pending {
    fn of(entry: &Entry) -> Self {
        Self {
            entry: entry.id.clone(),
            at: entry.at.clone(),
            provider: entry.provider.clone(),
            operation: entry.operation.clone(),
            request: entry.headline().into(),
            id: entry.made.as_ref().and_then(|made| made.id.clone()),
            is_create: entry.is_create(),
            in_doubt: entry.is_in_doubt(),
            blocks: entry.blocks(),
        }
    }
}

impl Journal {
    /// Returns ended runs' entries whose result isn't in state, oldest first. Changes nothing.
    pub async fn list(&self) -> Result<Vec<Pending>, Error> {
        let mut entries = self.load(true).await?.entries;
        if entries.values().any(|entry| entry.made.is_some()) {
            reconcile::with_state(&mut entries, &self.0.state.read().await.map_err(unreadable)?);
        }
        Ok(of(&entries))
    }

    /// Records the user's verdict on all the named entries, or on none if it is invalid for any.
    pub async fn settle(&self, names: &[&str], verdict: Verdict) -> Result<(), Error> {
        let state = match verdict {
            Verdict::Absent => Vec::new(),
            Verdict::Created(_) => self.0.state.read().await.map_err(unreadable)?,
        };
        let mut stored = self.load(true).await?;
        for name in names {
            settle(&mut stored.entries, name, &verdict, &state).map_err(|detail| {
                let summary = format!("Can't settle {}", text::line(name, 80));
                Error::new(ErrorKind::BadRequest, summary, format!("{detail} Nothing was changed."))
            })?;
        }
        stored.save().await
    }

    /// Like [`Self::list`], but doesn't read state or wait to see whether a run is alive.
    pub async fn pending(&self) -> Result<Vec<Pending>, Error> {
        Ok(of(&self.load(false).await?.entries))
    }
}

fn settle(
    entries: &mut Entries,
    name: &str,
    verdict: &Verdict,
    state: &[Held],
) -> Result<(), String> {
    let missing = "The journal has no such entry, or a run that is still going has it.";
    let mut entry = entries.remove(name).ok_or(missing)?;
    let Verdict::Created(id) = verdict else { return Ok(()) };
    if !entry.is_create() {
        return Err(
            "It is not a create, so it has no id to give. The next plan reads the object.".into()
        );
    }
    let sealed_id = entry.recipient.as_ref().map(|recipient| seal::seal_id(id, recipient));
    let sealed_id = sealed_id.map(|it| it.ok_or("Its key is damaged.")).transpose()?;
    let id_hash = sealed_id.as_ref().map(|_| entry.key.hash(&[id.as_bytes()]));
    let id = Some(id.clone());
    if let Some(held) = state.iter().find(|held| held.type_name == entry.type_name && held.id == id)
    {
        return Err(format!(
            "State already holds that id, as {}. If the write made some other object with the same id, \
             import that one. Then settle the entry as absent.",
            held.address
        ));
    }
    let has_it = |other: &&Entry| {
        let is_alike = other.type_name == entry.type_name && other.headline() == entry.headline();
        (is_alike || other.fingerprint == entry.fingerprint) && other.has_id(id.as_deref())
    };
    if let Some(other) = entries.values().find(has_it) {
        return Err(format!("Entry {} already has that object.", other.id));
    }
    // The object's existence doesn't prove that this create made it.
    let ownership = Ownership::Unproven;
    let id = if sealed_id.is_some() { Some("***".into()) } else { id };
    entry.made =
        Some(Made { id, id_hash, sealed_id, twins: Vec::new(), snapshot: None, ownership });
    entry.standing = Standing::Open;
    entries.insert(entry.id.clone(), entry);
    Ok(())
}

pub(super) fn unreadable(cause: String) -> Error {
    let detail =
        format!("Only state can tell whether it holds what an interrupted run made: {cause}");
    Error::new(ErrorKind::Host, "tfbox could not read the state", detail)
}
