use std::collections::BTreeMap;

use tfbox_sdk::Model;

use crate::client::Client;
use crate::env::data_is_sensitive;

/// One JSON object in a collection. In its paths and query string, `{id}` stands for its id.
#[derive(Default, Model)]
pub struct Object {
    /// The collection's path, which follows the provider's `uri`.
    pub path: String,
    /// The object, as JSON.
    #[tf(sensitive = data_is_sensitive())]
    pub data: String,
    /// Where to create it, if not at `path`.
    pub create_path: Option<String>,
    /// Where to read it, if not at `path/{id}`.
    pub read_path: Option<String>,
    /// Where to update it, if not at `path/{id}`.
    pub update_path: Option<String>,
    /// Where to delete it, if not at `path/{id}`.
    pub destroy_path: Option<String>,
    /// Replaces the provider's `create_method`.
    pub create_method: Option<String>,
    /// Replaces the provider's `read_method`, except in a search.
    pub read_method: Option<String>,
    /// Replaces the provider's `update_method`.
    pub update_method: Option<String>,
    /// Replaces the provider's `destroy_method`.
    pub destroy_method: Option<String>,
    /// A JSON object to send with each read.
    #[tf(sensitive = data_is_sensitive())]
    pub read_data: Option<String>,
    /// A JSON object to send with each update, in place of `data`.
    #[tf(sensitive = data_is_sensitive())]
    pub update_data: Option<String>,
    /// A JSON object to send with the delete.
    #[tf(sensitive = data_is_sensitive())]
    pub destroy_data: Option<String>,
    /// A query string for every request.
    pub query_string: Option<String>,
    /// Replaces the provider's `id_attribute`.
    pub id_attribute: Option<String>,
    /// The id, where neither `data` nor the server gives it.
    pub object_id: Option<String>,
    /// Reads the object by searching the list at `path`.
    pub read_search: Option<ReadSearch>,
    /// Keys of `data` whose change needs a new object. Dots lead inwards.
    pub force_new: Option<Vec<String>>,
    /// Keys that the server may change without that being drift. Dots lead inwards.
    #[tf(sensitive = data_is_sensitive())]
    pub ignore_changes_to: Option<Vec<String>>,
    /// Whether to plan no update for any difference between `data` and the server's object.
    pub ignore_all_server_changes: Option<bool>,
    /// Whether to overlook keys that the server adds. A change to a key of `data` is still drift.
    pub ignore_server_additions: Option<bool>,
    /// Whether to write requests and replies to the log.
    pub debug: Option<bool>,
    /// The object's id.
    #[tf(computed, keep)]
    pub id: Option<String>,
    /// The object's top-level values as text. Lists and objects are in Go's notation.
    #[tf(computed, sensitive = data_is_sensitive())]
    pub api_data: Option<BTreeMap<String, String>>,
    /// The object's JSON, as it was last read.
    #[tf(computed, sensitive = data_is_sensitive())]
    pub api_response: Option<String>,
    /// The object's JSON, as it was when created.
    #[tf(computed, keep, sensitive = data_is_sensitive())]
    pub create_response: Option<String>,
}

#[derive(Model)]
pub struct ReadSearch {
    /// The part of each record to compare. Slashes lead inwards.
    pub search_key: String,
    /// The value to look for. `{id}` stands for the object's id.
    pub search_value: String,
    /// Where the reply keeps its list, if it isn't one itself. Slashes lead inwards.
    pub results_key: Option<String>,
    /// A query string for the search, which the object's own follows.
    pub query_string: Option<String>,
    /// JSON to send as the search's body.
    pub search_data: Option<String>,
    /// A JSON Patch (RFC 6902) that turns the record into the shape of `data`.
    pub search_patch: Option<String>,
}

impl Object {
    pub fn id_attribute<'a>(&'a self, client: &'a Client) -> &'a str {
        or_default(&self.id_attribute, &client.settings.id_attribute)
    }
}

/// Returns `default` if `set` is `None` or empty.
pub fn or_default<'a>(set: &'a Option<String>, default: &'a str) -> &'a str {
    set.as_deref().filter(|text| !text.is_empty()).unwrap_or(default)
}
