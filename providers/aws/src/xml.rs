//! An XML element that owns its content. AWS's documents have no attributes and no mixed content.

use std::fmt::Display;
use std::str::FromStr;

#[derive(Clone, Default, PartialEq)]
pub struct Xml {
    pub name: String,
    pub content: String,
    pub children: Vec<Xml>,
}

static ABSENT: Xml = Xml { name: String::new(), content: String::new(), children: Vec::new() };

impl Xml {
    pub fn parse(text: &str) -> Option<Self> {
        Some(Self::of(roxmltree::Document::parse(text.trim_start()).ok()?.root_element()))
    }

    fn of(node: roxmltree::Node) -> Self {
        let children: Vec<_> = node.children().filter(|it| it.is_element()).map(Self::of).collect();
        let content = node.text().filter(|_| children.is_empty()).unwrap_or_default().into();
        Self { name: node.tag_name().name().into(), content, children }
    }

    pub fn leaf(name: &str, content: impl Display) -> Self {
        Self { name: name.into(), content: content.to_string(), children: Vec::new() }
    }

    pub fn parent(name: &str, children: impl IntoIterator<Item = Self>) -> Self {
        Self { name: name.into(), content: String::new(), children: Vec::from_iter(children) }
    }

    /// Returns the element at a path such as `a/b`, or an empty one, since AWS omits unset values.
    pub fn at(&self, path: &str) -> &Self {
        path.split('/').fold(self, |parent, name| {
            parent.children.iter().find(|child| child.name == name).unwrap_or(&ABSENT)
        })
    }

    pub fn has(&self, path: &str) -> bool {
        !self.at(path).name.is_empty()
    }

    pub fn text(&self, path: &str) -> String {
        self.at(path).content.clone()
    }

    pub fn flag(&self, path: &str) -> bool {
        self.at(path).content == "true"
    }

    pub fn parsed<T: FromStr>(&self, path: &str) -> Option<T> {
        self.at(path).content.parse().ok()
    }

    pub fn number<T: FromStr + Default>(&self, path: &str) -> T {
        self.parsed(path).unwrap_or_default()
    }

    pub fn items(&self, path: &str) -> &[Self] {
        &self.at(path).children
    }

    /// Returns the text of each item in the list at `path`.
    pub fn texts<C: FromIterator<String>>(&self, path: &str) -> C {
        self.items(path).iter().map(|item| item.content.clone()).collect()
    }

    /// Returns `field` from each item in the list at `path`.
    pub fn column<C: FromIterator<String>>(&self, path: &str, field: &str) -> C {
        self.items(path).iter().map(|item| item.text(field)).collect()
    }

    /// The outermost elements with this name, at any depth.
    pub fn descendants(&self, name: &str) -> Vec<&Self> {
        if self.name == name {
            return vec![self];
        }
        self.children.iter().flat_map(|child| child.descendants(name)).collect()
    }

    pub fn document(&self, namespace: &str) -> String {
        let name = &self.name;
        format!(r#"<{name} xmlns="{namespace}">{}</{name}>"#, self.inside())
    }

    fn inside(&self) -> String {
        let text = self.content.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        self.children.iter().fold(text.replace('\r', "&#13;"), |text, child| {
            text + &format!("<{0}>{1}</{0}>", child.name, child.inside())
        })
    }
}
