//! CloudFront takes a configuration only whole, and its elements only in order. So a change is an
//! edit of the live one, which keeps whatever this provider has no argument for.

use std::fmt::Display;

use crate::xml::Xml;

#[must_use]
pub struct Edit {
    element: Xml,
    order: &'static str,
}

impl Edit {
    /// `order` names the element's children as the API has them. `live` is empty for a new one.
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

    /// Adds an element that the API wants, and that this provider has no argument for.
    pub fn or_put(self, child: Xml) -> Self {
        if self.element.has(&child.name) { self } else { self.put(child) }
    }

    pub fn done(self) -> Xml {
        self.element
    }
}

/// A list, which comes with its length.
pub fn counted(name: &str, items: impl IntoIterator<Item = Xml>) -> Xml {
    let items = Xml::parent("Items", items);
    let quantity = Xml::leaf("Quantity", items.children.len());
    Xml::parent(name, [quantity].into_iter().chain((!items.children.is_empty()).then_some(items)))
}

/// A list of plain values. They are sorted, so that equal sets make equal documents.
pub fn counted_texts(name: &str, item: &str, values: &[String]) -> Xml {
    let mut values = values.to_vec();
    values.sort();
    counted(name, values.iter().map(|value| Xml::leaf(item, value)))
}
