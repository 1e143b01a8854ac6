//! The requests that create, read, update and delete an object.

use std::time::Duration;

use serde_json::Value;
use tfbox_sdk::{Diagnostic, Result, host};

use super::model::{Object, ReadSearch, or_default};
use super::snapshot::Snapshot;
use crate::client::{Call, Client, Purpose, Reply};
use crate::json;
use crate::route::{self, Id};
use crate::search::Search;

impl Object {
    /// Sends the create request, and returns the body of a successful response.
    pub(super) fn send_create(&self, client: &Client) -> Result<String> {
        let method = or_default(&self.create_method, &client.settings.create_method);
        let id = self.id.as_deref().unwrap_or_default();
        let path = self.fill(or_default(&self.create_path, &self.path), id)?;
        if self.id.is_some() {
            // Fail before creating an object whose delete path would be invalid.
            self.member_path(&self.destroy_path)?;
        }
        let body = json::marshal(&json::parse_object(&self.data, "`data`")?);
        self.send(client, method, path, body, Purpose::Write)?.success()
    }

    /// Returns the object and its id, which a search may correct, or `None` if it doesn't exist.
    pub(super) fn fetch(
        &self,
        client: &Client,
        purpose: Purpose,
    ) -> Result<Option<(String, Snapshot)>> {
        let is_complete =
            |it: &&ReadSearch| !it.search_key.is_empty() && !it.search_value.is_empty();
        if let Some(search) = self.read_search.as_ref().filter(is_complete) {
            return self.search(search, client, purpose);
        }
        let method = or_default(&self.read_method, &client.settings.read_method);
        let body = extra_body(&self.read_data, "`read_data`")?;
        match self.send(client, method, self.member_path(&self.read_path)?, body, purpose)? {
            Reply { status: 404, .. } => Ok(None),
            reply => Ok(Some((self.id()?.into(), Snapshot::of_reply(reply.success()?)?))),
        }
    }

    /// Like [`fetch`](Self::fetch), but gives a new object about six seconds to show up.
    pub(super) fn fetch_new(&self, client: &Client) -> Result<Option<(String, Snapshot)>> {
        for pause in [100, 200, 400, 800, 1600, 3200].map(Duration::from_millis) {
            if let Some(found) = self.fetch(client, Purpose::Read)? {
                return Ok(Some(found));
            }
            host::progress("the new object is not visible yet");
            host::sleep(pause);
        }
        self.fetch(client, Purpose::Read)
    }

    /// Sends the update request, and returns the body of a successful response.
    pub(super) fn send_update(&self, prior: &Self, client: &Client) -> Result<String> {
        let mut body = match optional_object(&self.update_data, "`update_data`")? {
            Value::Null => json::parse_object(&self.data, "`data`")?,
            update_data => update_data,
        };
        if !client.settings.copy_keys.is_empty() {
            let last_seen = prior.last_seen();
            for key in &client.settings.copy_keys {
                if let Some(value) = last_seen.get(key) {
                    body[key] = value.clone();
                }
            }
        }
        let method = or_default(&self.update_method, &client.settings.update_method);
        let path = self.member_path(&self.update_path)?;
        self.send(client, method, path, json::marshal(&body), Purpose::Write)?.success()
    }

    pub(super) fn send_delete(&self, client: &Client) -> Result<()> {
        let method = or_default(&self.destroy_method, &client.settings.destroy_method);
        let body = extra_body(&self.destroy_data, "`destroy_data`")?;
        match self.send(
            client,
            method,
            self.member_path(&self.destroy_path)?,
            body,
            Purpose::Write,
        )? {
            // After a redirect, a 404 or 410 may only mean that the redirect's target is missing.
            reply @ Reply { status: 404 | 410, was_redirected: true, .. }
                if matches!(self.fetch(client, Purpose::Check), Ok(Some(_))) =>
            {
                let lost =
                    Diagnostic::error("The delete was redirected, and the object is still there");
                reply.success().map(drop).map_err(|why| lost.detail(why))
            }
            Reply { status: 404 | 410, .. } => Ok(()),
            reply => reply.success().map(drop),
        }
    }

    fn search(
        &self,
        how: &ReadSearch,
        client: &Client,
        purpose: Purpose,
    ) -> Result<Option<(String, Snapshot)>> {
        let collection = route::with_query(&self.path, how.query_string.as_deref());
        let path = self.fill(&collection, self.id()?)?;
        let body = how.search_data.clone().unwrap_or_default();
        let results = match self.send(client, &client.settings.read_method, path, body, purpose)? {
            Reply { status: 404, .. } => return Ok(None),
            reply => reply.success()?,
        };
        let search = Search {
            results_key: how.results_key.as_deref(),
            key: &how.search_key,
            value: &how.search_value.replace("{id}", self.id()?),
            id_attribute: self.id_attribute(client),
        };
        let Some((id, mut record)) = search.find(&results)? else { return Ok(None) };
        if let Some(patch) = how.search_patch.as_deref().filter(|patch| !patch.is_empty()) {
            json_patch::patch_unsafe(&mut record, &parse_patch(patch)?)
                .map_err(|why| patch_error("`search_patch` doesn't fit the record").detail(why))?;
        }
        Ok(Some((id, Snapshot::of_record(record))))
    }

    fn send(
        &self,
        client: &Client,
        method: &str,
        path: String,
        body: String,
        purpose: Purpose,
    ) -> Result<Reply> {
        client.send(Call { method, path, body, purpose, debug: self.debug == Some(true) })
    }

    fn id(&self) -> Result<&str> {
        self.id.as_deref().filter(|id| !id.is_empty()).ok_or_else(|| {
            Diagnostic::error("The object in state has no id")
                .detail("Remove it from state, and import it if it still exists.")
        })
    }

    fn member_path(&self, own: &Option<String>) -> Result<String> {
        self.fill(or_default(own, &route::member_of(&self.path)), self.id()?)
    }

    fn fill(&self, template: &str, id: &str) -> Result<String> {
        let id = match or_default(&self.object_id, "") {
            "" => Id::Learned(id),
            given => Id::Given(given),
        };
        route::fill(&route::with_query(template, self.query_string.as_deref()), id)
    }
}

/// Parses an optional JSON object, and returns null if it is not set.
fn optional_object(text: &Option<String>, what: &str) -> Result<Value> {
    json::parse_object(or_default(text, "null"), what)
}

fn extra_body(text: &Option<String>, what: &str) -> Result<String> {
    let object = optional_object(text, what)?;
    Ok(if object.is_null() { String::new() } else { json::marshal(&object) })
}

pub(super) fn parse_patch(text: &str) -> Result<json_patch::Patch> {
    serde_json::from_str(text)
        .map_err(|why| patch_error("`search_patch` is not a JSON Patch").detail(why))
}

fn patch_error(summary: &str) -> Diagnostic {
    Diagnostic::error(summary).at("read_search").at("search_patch")
}
