//! CloudFront accepts only a complete configuration, with its elements in a fixed order. An update
//! therefore edits the live configuration, which preserves settings that this provider lacks.

use std::fmt::Display;

use crate::xml::Xml;

#[must_use]
pub struct Edit {
    element: Xml,
    order: &'static str,
}

impl Edit {
    /// Starts an edit of `live`, which is empty for a new element. `order` lists the names of the
    /// element's children in the order that the API requires.
    pub fn of(name: &str, live: &Xml, order: &'static str) -> Self {
        Self { element: Xml::parent(name, live.children.clone()), order }
    }

    pub fn put(self, child: Xml) -> Self {
        let mut edit = self.remove(&child.name);
        let rank = |it: &Xml| edit.order.split_whitespace().position(|name| name == it.name);
        let children = &mut edit.element.children;
        let place = children.iter().position(|other| rank(other) > rank(&child));
        children.insert(place.unwrap_or(children.len()), child);
        edit
    }

    pub fn remove(mut self, name: &str) -> Self {
        self.element.children.retain(|child| child.name != name);
        self
    }

    pub fn set(self, name: &str, value: impl Display) -> Self {
        self.put(Xml::leaf(name, value))
    }

    pub fn unless_empty(self, name: &str, value: &str) -> Self {
        if value.is_empty() { self.remove(name) } else { self.set(name, value) }
    }

    /// Adds `child` if it is missing. Use this for required elements that no argument sets.
    pub fn or_put(self, child: Xml) -> Self {
        if self.element.has(&child.name) { self } else { self.put(child) }
    }

    pub fn done(self) -> Xml {
        self.element
    }
}

/// Builds a CloudFront list: a `Quantity`, followed by `Items` if there are any.
pub fn counted(name: &str, items: impl IntoIterator<Item = Xml>) -> Xml {
    let items = Xml::parent("Items", items);
    let quantity = Xml::leaf("Quantity", items.children.len());
    Xml::parent(name, [quantity].into_iter().chain((!items.children.is_empty()).then_some(items)))
}

/// Builds a list of strings, sorted so that equal sets produce equal documents.
pub fn counted_texts(name: &str, item: &str, values: &[String]) -> Xml {
    let mut values = values.to_vec();
    values.sort();
    counted(name, values.iter().map(|value| Xml::leaf(item, value)))
}
