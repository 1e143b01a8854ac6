//! Resource Manager ids, which are case-insensitive.

use std::fmt;

use tfbox_sdk::http::escape;
use tfbox_sdk::{Diagnostic, Result};

/// The collections in the path from a subscription to an object. Each is paired with the attribute
/// that holds the name within that collection.
pub type Kind = &'static [(&'static str, &'static str)];

pub const GROUP: (&str, &str) = ("resourceGroups", "resource_group_name");

#[derive(Clone)]
pub struct Id {
    kind: Kind,
    subscription: String,
    pub names: Vec<String>,
}

impl Id {
    pub fn new(kind: Kind, subscription: &str, names: Vec<String>) -> Self {
        Self { kind, subscription: subscription.into(), names }
    }

    pub fn parse(kind: Kind, text: &str) -> Result<Self> {
        let segments: Vec<_> = text.split('/').collect();
        let at = |place: usize| segments.get(place).copied().unwrap_or_default();
        // `providers/Microsoft.Network` follows the group's name.
        let names = [4, 8, 10].into_iter().take(kind.len()).map(|place| at(place).into());
        let id = Self::new(kind, at(2), names.collect());
        let is_named = id.names.iter().chain([&id.subscription]).all(|it| check_name(it).is_ok());
        if is_named && same(&id.to_string(), text) {
            return Ok(id);
        }
        let names = kind.iter().map(|(_, attribute)| attribute.to_uppercase()).collect();
        let shape = Self::new(kind, "SUBSCRIPTION_ID", names);
        Err(Diagnostic::error(format!("Invalid id {text:?}")).detail(format!("Expected {shape}")))
    }

    /// Returns the top-level object that this id names or belongs to. Azure allows only one write
    /// to that object at a time.
    pub fn parent(&self) -> Self {
        Self { kind: &self.kind[..self.kind.len().min(2)], ..self.clone() }
    }

    pub fn is_group(&self) -> bool {
        self.kind.len() == 1
    }

    pub fn url_path(&self) -> String {
        self.to_string().split('/').map(escape).collect::<Vec<_>>().join("/")
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "/subscriptions/{}", self.subscription)?;
        for (depth, ((collection, _), name)) in self.kind.iter().zip(&self.names).enumerate() {
            let namespace = if depth == 1 { "/providers/Microsoft.Network" } else { "" };
            write!(f, "{namespace}/{collection}/{name}")?;
        }
        Ok(())
    }
}

/// Compares two ids or names, ignoring case.
pub fn same(a: &str, b: &str) -> bool {
    a.to_lowercase() == b.to_lowercase()
}

/// Rejects a name that would make the id refer to another object. Azure validates everything else.
pub fn check_name(name: &str) -> Result<()> {
    if name.is_empty() || name.contains('/') || name.ends_with('.') {
        return Err(Diagnostic::error(format!("Invalid name {name:?}"))
            .detail("A name can't be empty, hold a slash or end in a period."));
    }
    Ok(())
}
