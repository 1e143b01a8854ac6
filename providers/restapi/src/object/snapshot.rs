use std::collections::BTreeMap;

use serde_json::Value;
use tfbox_sdk::Result;

use crate::json;

/// An object as the server returned it.
pub struct Snapshot {
    pub text: String,
    pub value: Value,
}

impl Snapshot {
    pub fn of_reply(text: String) -> Result<Self> {
        Ok(Self { value: json::parse_object(&text, "The server's reply")?, text })
    }

    pub fn of_record(value: Value) -> Self {
        Self { text: json::marshal(&value), value }
    }

    pub fn api_data(&self) -> BTreeMap<String, String> {
        let mut flat = BTreeMap::new();
        flat.extend(json::members(&self.value).map(|(key, it)| (key.clone(), json::go_format(it))));
        flat
    }
}
