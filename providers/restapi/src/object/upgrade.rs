//! Upgrades state from the native provider's 1.x and 2.x, which use the same schema version as 3.0.

use std::collections::BTreeMap;

use tfbox_sdk::{Diagnostic, Result, Stored};

pub fn from_earlier_releases(stored: &mut Stored) -> Result<()> {
    // Those releases stored an empty string for unset JSON.
    for name in ["read_data", "update_data", "destroy_data"] {
        let json = stored.take::<Option<String>>(name)?;
        stored.set(name, &json.filter(|json| !json.is_empty()))?;
    }

    // Those releases stored `read_search` as a map, which could be empty or hold any keys.
    let search = stored.take::<Option<BTreeMap<String, Option<String>>>>("read_search")?;
    let Some(search) = search.filter(|search| !search.is_empty()) else { return Ok(()) };
    for required in ["search_key", "search_value"] {
        if search.get(required).is_none_or(Option::is_none) {
            return Err(Diagnostic::error("The stored state can't be kept").detail(format!(
                "Its `read_search` has no `{required}`. Complete or remove it, and apply that \
                 with the provider that wrote this state."
            )));
        }
    }
    stored.set("read_search", &search)
}
