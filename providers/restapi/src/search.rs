//! Finds one record in a list.

use serde_json::Value;
use tfbox_sdk::{Diagnostic, Result};

use crate::json;

pub struct Search<'a> {
    /// The path to the list in the response, unless the response itself is the list.
    pub results_key: Option<&'a str>,
    pub key: &'a str,
    pub value: &'a str,
    pub id_attribute: &'a str,
}

impl Search<'_> {
    /// The first record in `reply` that matches, and its id.
    pub fn find(&self, reply: &str) -> Result<Option<(String, Value)>> {
        let reply = json::parse(reply)
            .map_err(|why| Diagnostic::error("The search's reply is not JSON").detail(why))?;
        let records = self.records(&reply)?;
        let key_of = |record| json::text_at(record, self.key);
        let Some(record) = records.iter().find(|it| key_of(it).as_deref() == Some(self.value))
        else {
            // A mistyped key must not be mistaken for a deleted object.
            if !records.is_empty() && records.iter().all(|record| key_of(record).is_none()) {
                return Err(Diagnostic::error(format!("No search result has {:?}", self.key))
                    .detail("`search_key` must lead to a string, a number or a bool."));
            }
            return Ok(None);
        };
        match json::text_at(record, self.id_attribute).filter(|id| !id.is_empty()) {
            Some(id) => Ok(Some((id, record.clone()))),
            None => Err(Diagnostic::error("The record that was found has no id")
                .detail(format!("`id_attribute` says to look at {:?}.", self.id_attribute))),
        }
    }

    fn records<'a>(&self, reply: &'a Value) -> Result<&'a Vec<Value>> {
        let key = self.results_key.unwrap_or_default();
        json::at(reply, key).and_then(Value::as_array).ok_or_else(|| {
            let summary = match key {
                "" => "The search's reply is not a list".into(),
                key => format!("The search's reply has no list at {key:?}"),
            };
            Diagnostic::error(summary).detail("Set `results_key` to where the list is.")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_list_that_could_have_matched_says_that_an_object_is_gone() {
        let search =
            Search { results_key: Some("page/items"), key: "n", value: "2", id_attribute: "id" };
        let find = |items| search.find(&format!(r#"{{"page": {{"items": {items}}}}}"#));
        assert_eq!(find(r#"[{"id": "a"}, {"id": "b", "n": 2}]"#).unwrap().unwrap().0, "b");
        for absent in ["[]", r#"[{"id": "a", "n": 1}]"#] {
            assert_eq!(find(absent), Ok(None));
        }
        for unusable in ["{}", r#"[{"id": "a"}]"#, r#"[{"n": 2}]"#] {
            assert!(find(unusable).is_err(), "{unusable}");
        }
    }
}
