//! The `restapi_object` resource.

mod model;
mod plan;
mod requests;
mod snapshot;
mod upgrade;

use tfbox_sdk::{Diagnostic, Partial, Plan, Resource, Result, Stored, checkpoint};

pub use self::model::{Object, or_default};
pub use self::snapshot::Snapshot;
use crate::client::{Client, Purpose};
use crate::{drift, json};

impl Resource for Object {
    type Provider = Client;
    const NAME: &str = "restapi_object";

    fn create(mut self, client: &Client) -> Result<Self> {
        let returns_object = client.settings.create_returns_object;
        self.id = self.known_id(client)?;
        if self.id.is_none() && !returns_object {
            return Err(Diagnostic::error("The object's id could never be learned")
                .at("data")
                .detail(
                    "Nothing was sent. Put the id in `data` or `object_id`, or, if the reply to a \
                 create holds it, set the provider's `create_returns_object`.",
                ));
        }
        let reply = self.send_create(client)?;
        let created = returns_object.then(|| Snapshot::of_reply(reply)).transpose();
        if self.id.is_none() {
            self.id = Some(self.id_from_reply(client, &created)?);
        }
        if let Ok(Some(created)) = &created {
            self.record(created);
            self.create_response = self.api_response.clone();
        }
        checkpoint(&self)?;

        if created?.is_none() {
            let found = self.fetch_new(client)?;
            let (id, created) = found.ok_or_else(|| self.unreadable("made"))?;
            self.id = Some(id);
            self.record(&created);
            self.create_response = Some(created.text);
        }
        Ok(self)
    }

    fn resume(mut self, _: Self, _: &Client) -> Result<Self> {
        // The only step after the checkpoint is a read, which the host has just done.
        self.create_response = self.create_response.or_else(|| self.api_response.clone());
        Ok(self)
    }

    fn read(mut self, client: &Client) -> Result<Option<Self>> {
        self.id = self.known_id(client)?;
        let Some((id, now)) = self.fetch(client, Purpose::Read)? else { return Ok(None) };
        self.id = Some(id);
        if let Some(drifted) = self.drifted_data(&now) {
            self.data = drifted;
        }
        self.record(&now);
        Ok(Some(self))
    }

    fn update(mut self, prior: Self, client: &Client) -> Result<Self> {
        self.id = self.id.clone().or(self.known_id(client)?);
        let reply = self.send_update(&prior, client)?;
        (self.api_data, self.api_response) = (prior.api_data, prior.api_response);
        checkpoint(&self)?;

        let updated = match client.settings.update_returns_object {
            true => Snapshot::of_reply(reply)?,
            false => {
                self.fetch(client, Purpose::Read)?.ok_or_else(|| self.unreadable("updated"))?.1
            }
        };
        self.record(&updated);
        Ok(self)
    }

    fn delete(mut self, client: &Client) -> Result<()> {
        self.id = self.known_id(client)?;
        self.send_delete(client)
    }

    fn validate(config: &Partial) -> Result<()> {
        plan::validate(config)
    }

    fn plan(plan: &mut Plan, prior: Option<&Self>, _: Option<&Client>) -> Result<()> {
        prior.map_or(Ok(()), |prior| plan::update(plan, prior))
    }

    fn import(address: &str, client: &Client) -> Result<Self> {
        let (path, id) = address.trim_matches('/').rsplit_once('/').ok_or_else(|| {
            Diagnostic::error(format!("Can't import {address:?}"))
                .detail("Give the collection's path and then the id, as in /api/things/42.")
        })?;
        // The native provider imports with `debug` on, and the first update turns it off.
        let mut object = Self {
            path: format!("/{path}"),
            object_id: Some(id.into()),
            id: Some(id.into()),
            debug: Some(true),
            ..Self::default()
        };
        let (_, found) = object.fetch(client, Purpose::Read)?.ok_or_else(|| {
            Diagnostic::error(format!("Can't import {address:?}"))
                .detail("The server answered 404.")
        })?;
        object.record(&found);
        Ok(Self { data: found.text, ..object })
    }

    fn upgrade(stored: &mut Stored) -> Result<()> {
        upgrade::from_earlier_releases(stored)
    }
}

impl Object {
    /// The id from `object_id`, state or `data`, in that order.
    fn known_id(&self, client: &Client) -> Result<Option<String>> {
        let known = [&self.object_id, &self.id].into_iter().flatten().find(|id| !id.is_empty());
        if let Some(id) = known {
            return Ok(Some(id.clone()));
        }
        let data = json::parse_object(&self.data, "`data`")?;
        Ok(json::text_at(&data, self.id_attribute(client)).filter(|id| !id.is_empty()))
    }

    fn id_from_reply(&self, client: &Client, reply: &Result<Option<Snapshot>>) -> Result<String> {
        let attribute = self.id_attribute(client);
        let object = reply.as_ref().ok().and_then(Option::as_ref);
        let id = object.and_then(|object| json::text_at(&object.value, attribute));
        id.filter(|id| !id.is_empty()).ok_or_else(|| {
            let cause = match reply {
                Ok(_) => format!("The reply has no id at {attribute:?}."),
                Err(why) => format!("{why}."),
            };
            Diagnostic::error("The write was accepted, but the object's id is unknown")
                .detail(cause)
                .detail(
                    "The object probably exists now, and is not in state. Import it or delete it. \
                     Then put the id in `data` or `object_id`, or correct `id_attribute`.",
                )
        })
    }

    fn unreadable(&self, done: &str) -> Diagnostic {
        let id = self.id.as_deref().unwrap_or_default();
        let advice = match self.path.ends_with('/')
            && self.read_path.is_none()
            && self.read_search.is_none()
        {
            true => "`path` ends in a slash, so the read's path has two before the id.",
            false => "Check `path`, `read_path`, `read_search` and `id_attribute`.",
        };
        Diagnostic::error(format!("The object was {done}, with the id {id:?}, and can't be read"))
            .detail(format!(
                "The server accepted the write, but a read finds no such object. {advice}"
            ))
    }

    fn record(&mut self, object: &Snapshot) {
        self.api_data = Some(object.api_data());
        self.api_response = Some(object.text.clone());
    }

    /// Returns the new value of `data`, or `None` if the server's object has not drifted.
    fn drifted_data(&self, now: &Snapshot) -> Option<String> {
        let Ok(recorded) = json::parse(&self.data) else { return Some(now.text.clone()) };
        let ignored: Vec<&str> = self.ignore_changes_to.iter().flatten().map(|it| &**it).collect();
        let merged = if self.ignore_server_additions == Some(true) {
            drift::except_additions(&recorded, &self.last_seen(), &now.value, &ignored)
        } else if !ignored.is_empty() {
            drift::except_ignored(&recorded, &now.value, &ignored)
        } else {
            return (now.value != recorded).then(|| now.text.clone());
        };
        (merged != recorded).then(|| json::marshal(&merged))
    }

    /// Returns the object as the server last returned it, or null.
    fn last_seen(&self) -> serde_json::Value {
        self.api_response.as_deref().and_then(|text| json::parse(text).ok()).unwrap_or_default()
    }
}
