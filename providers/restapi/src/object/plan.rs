//! Validation and planning for `restapi_object`.

use tfbox_sdk::{Diagnostic, Partial, Plan, Result};

use super::model::Object;
use super::requests::parse_patch;
use crate::{drift, json};

pub fn validate(config: &Partial) -> Result<()> {
    for name in ["data", "read_data", "update_data", "destroy_data"] {
        if let Some(Some(text)) = config.get::<Option<String>>(name)?
            && let Err(error) = json::parse_object(&text, &format!("`{name}`"))
        {
            error.at(name).report();
        }
    }
    let in_search = |name| config.value().get("read_search")?.get(name)?.as_str();
    if let Some(Err(why)) = in_search("search_data").map(json::parse) {
        let error = Diagnostic::error("`search_data` is not JSON").detail(why);
        error.at("read_search").at("search_data").report();
    }
    in_search("search_patch").map(parse_patch).transpose().map(drop)
}

pub fn update(plan: &mut Plan, prior: &Object) -> Result<()> {
    let object_id = plan.get::<Option<String>>("object_id")?;
    let keeps_id = object_id.is_some_and(|id| id.is_none() || id == prior.id);
    if plan.changes("object_id")? && !keeps_id {
        plan.set_unknown("id")?;
    }
    if !plan.changes("data")? {
        return Ok(());
    }
    let Some(data) = plan.get::<String>("data")? else { return Ok(()) };
    if plan.get("ignore_all_server_changes")? == Some(Some(true)) {
        return plan.keep("data");
    }
    let (Ok(mut wanted), Ok(current)) = (json::parse(&data), json::parse(&prior.data)) else {
        return Ok(());
    };
    if plan.get("ignore_server_additions")? != Some(Some(true))
        && drift::drop_omitted_nulls(&mut wanted, &current)
        && wanted == current
    {
        return plan.keep("data");
    }
    let force_new = plan.get::<Option<Vec<String>>>("force_new")?.flatten().unwrap_or_default();
    let is_changed = |key: &String| {
        let [old, new] = [&current, &wanted].map(|data| drift::at(data, key));
        // Compare as text, so that a server's 80 for a configured "80" doesn't force a replacement.
        old.is_some_and(|old| json::go_format(old) != json::go_format(new.unwrap_or_default()))
    };
    if force_new.iter().any(is_changed) {
        plan.require_replace("data")?;
    }
    Ok(())
}
