//! The `restapi_object` data source.

use std::collections::BTreeMap;

use tfbox_sdk::{DataSource, Diagnostic, Model, Partial, Result};

use crate::client::{Call, Client, Purpose};
use crate::env::data_is_sensitive;
use crate::json;
use crate::object::{Snapshot, or_default};
use crate::route::{self, Id};
use crate::search::Search;

/// Finds one object in a collection, and reads it.
#[derive(Model)]
pub struct Lookup {
    /// The collection's path. The object is read at `path/{id}`.
    path: String,
    /// Where to search, if not at `path`.
    search_path: Option<String>,
    /// The search's query string.
    query_string: Option<String>,
    /// The query string for reading the object, if not `query_string`. It may be empty.
    read_query_string: Option<String>,
    /// JSON to send as the search's body.
    search_data: Option<String>,
    /// The part of each record to compare. Slashes lead inwards.
    search_key: String,
    /// The value to look for.
    search_value: String,
    /// Where the search's reply keeps its list, if it isn't one itself. Slashes lead inwards.
    results_key: Option<String>,
    /// Whether the record that was found is the whole object, so that no read is needed.
    results_contains_object: Option<bool>,
    /// Replaces the provider's `id_attribute`.
    id_attribute: Option<String>,
    /// Whether to write requests and replies to the log.
    debug: Option<bool>,
    /// The object's id.
    #[tf(computed)]
    id: String,
    /// The object's top-level values as text. Lists and objects are in Go's notation.
    #[tf(computed, sensitive = data_is_sensitive())]
    api_data: BTreeMap<String, String>,
    /// The object's JSON.
    #[tf(computed, sensitive = data_is_sensitive())]
    api_response: String,
}

impl DataSource for Lookup {
    type Provider = Client;
    const NAME: &str = "restapi_object";

    fn validate(config: &Partial) -> Result<()> {
        let Some(Some(text)) = config.get::<Option<String>>("search_data")? else { return Ok(()) };
        let error = |why| Diagnostic::error("`search_data` is not JSON").detail(why);
        json::parse(&text).map(drop).map_err(|why| error(why).at("search_data"))
    }

    fn read(self, client: &Client) -> Result<Self> {
        let (method, debug) = (&client.settings.read_method, self.debug == Some(true));
        let get =
            |path, body| client.send(Call { method, path, body, purpose: Purpose::Read, debug });

        let collection = or_default(&self.search_path, &self.path);
        let path = route::with_query(collection, self.query_string.as_deref());
        let results = get(path, self.search_data.clone().unwrap_or_default())?.success()?;
        let search = Search {
            results_key: self.results_key.as_deref(),
            key: &self.search_key,
            value: &self.search_value,
            id_attribute: or_default(&self.id_attribute, &client.settings.id_attribute),
        };
        let (id, record) = search.find(&results)?.ok_or_else(|| {
            Diagnostic::error("No object matches the search")
                .detail(format!("No record at {collection} has this {:?}.", self.search_key))
                .at("search_value")
        })?;

        let object = if self.results_contains_object == Some(true) {
            Snapshot::of_record(record)
        } else {
            let query = self.read_query_string.as_deref().or(self.query_string.as_deref());
            let template = route::with_query(&route::member_of(&self.path), query);
            let path = route::fill(&template, Id::Learned(&id))?;
            Snapshot::of_reply(get(path, String::new())?.success()?)?
        };
        Ok(Self { id, api_data: object.api_data(), api_response: object.text, ..self })
    }
}
