//! The subscription's objects. A child is stored separately, and rendered inside its parent.

use std::collections::BTreeMap;

use serde_json::{Value, json};

/// Each kind of parent, and the property that holds its children.
const CHILDREN: [(&str, &str); 3] = [
    ("virtualnetworks", "subnets"),
    ("networksecuritygroups", "securityRules"),
    ("routetables", "routes"),
];

#[derive(Default)]
pub struct Objects {
    /// The objects, keyed by lower-case id.
    stored: BTreeMap<String, Value>,
    /// A parent and its children share an etag.
    versions: BTreeMap<String, u64>,
}

/// The collection that an id is in, in lower case.
pub fn kind(id: &str) -> String {
    id.rsplit('/').nth(1).unwrap_or_default().to_lowercase()
}

/// The id of the top-level object, in lower case.
pub fn parent(id: &str) -> String {
    leading(id, 9)
}

pub fn group(id: &str) -> String {
    leading(id, 5)
}

fn leading(id: &str, segments: usize) -> String {
    id.split('/').take(segments).collect::<Vec<_>>().join("/").to_lowercase()
}

pub fn children_key(id: &str) -> Option<&'static str> {
    CHILDREN.iter().find(|(parent, _)| *parent == kind(id)).map(|(_, key)| *key)
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Changes the case of the group's name, since Azure doesn't preserve it in the ids that it
/// returns.
fn respell(id: &str) -> String {
    let spell = |(place, it): (usize, &str)| if place == 4 { it.to_uppercase() } else { it.into() };
    id.split('/').enumerate().map(spell).collect::<Vec<_>>().join("/")
}

impl Objects {
    pub fn has(&self, id: &str) -> bool {
        self.stored.contains_key(&id.to_lowercase())
    }

    /// Everything under `id`, at any depth.
    pub fn below(&self, id: &str) -> impl Iterator<Item = &Value> {
        let prefix = format!("{}/", id.to_lowercase());
        self.stored.iter().filter(move |(key, _)| key.starts_with(&prefix)).map(|(_, it)| it)
    }

    /// The ids of the subnets that link to `id`.
    pub fn users(&self, id: &str) -> Vec<&str> {
        let uses = |it: &&Value| links(it).any(|link| link.eq_ignore_ascii_case(id));
        self.below("").filter(uses).map(|it| text(&it["id"])).collect()
    }

    pub fn render(&self, id: &str) -> Option<Value> {
        let mut object = self.stored.get(&id.to_lowercase())?.clone();
        if kind(id) != "resourcegroups" {
            object["etag"] = format!("W/\"{}\"", self.versions[&parent(id)]).into();
        }
        if let Some(key) = children_key(id) {
            let users: Value = self.users(id).iter().map(|id| json!({ "id": id })).collect();
            object["properties"]["subnets"] = users;
            object["properties"][key] = self.below(id).cloned().collect();
        }
        Some(object)
    }

    /// Replaces the whole object, so a parent loses the children that `body` leaves out.
    pub fn store(&mut self, id: &str, mut body: Value, state: &str) {
        let old = self.stored.get(&id.to_lowercase()).cloned().unwrap_or_default();
        body["id"] = respell(id).into();
        body["name"] = id.rsplit('/').next().into();
        body["properties"]["provisioningState"] = state.into();
        if let Some(location) = body["location"].as_str() {
            body["location"] = location.replace(' ', "").to_lowercase().into();
        }
        let properties = &mut body["properties"];
        if let Some(Value::String(link)) = properties.pointer_mut("/networkSecurityGroup/id") {
            *link = respell(link);
        }
        if kind(id) == "subnets" {
            let delegations = properties.get_mut("delegations").and_then(Value::as_array_mut);
            for delegation in delegations.into_iter().flatten() {
                delegation["properties"]["actions"] = json!(["Microsoft.Network/chosen/action"]);
            }
        }
        if let Some(key) = children_key(id) {
            properties["resourceGuid"] = match &old["properties"]["resourceGuid"] {
                Value::Null => format!("guid-{}", self.versions.values().sum::<u64>()).into(),
                guid => guid.clone(),
            };
            let children = properties[key].take();
            self.remove(id);
            for child in list(&children) {
                let id = format!("{id}/{key}/{}", text(&child["name"]));
                self.store(&id, child.clone(), "Succeeded");
            }
        }
        self.stored.insert(id.to_lowercase(), body);
        self.touch(id);
    }

    pub fn set_state(&mut self, id: &str, state: &str) {
        if let Some(object) = self.stored.get_mut(&id.to_lowercase()) {
            object["properties"]["provisioningState"] = state.into();
        }
        self.touch(id);
    }

    pub fn remove(&mut self, id: &str) {
        let prefix = format!("{}/", id.to_lowercase());
        self.stored.retain(|key, _| !format!("{key}/").starts_with(&prefix));
        self.touch(id);
    }

    fn touch(&mut self, id: &str) {
        *self.versions.entry(parent(id)).or_default() += 1;
    }
}

/// The security groups and route tables that a subnet, or a network's subnets, use.
pub fn links(object: &Value) -> impl Iterator<Item = &str> {
    let subnets = list(&object["properties"]["subnets"]).iter().chain([object]);
    let ids = subnets.flat_map(|subnet| {
        ["networkSecurityGroup", "routeTable"].map(|key| subnet["properties"][key]["id"].as_str())
    });
    ids.flatten()
}
