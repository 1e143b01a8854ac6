//! The query APIs, which take form-encoded requests and return XML.

use std::fmt::Display;

use tfbox_sdk::Result;
use tfbox_sdk::http::escape;

use super::{Answer, Service, send, strange, xml_refusal};
use crate::xml::Xml;
use crate::{Aws, wait};

/// A builder for a query API request.
#[derive(Clone)]
#[must_use]
pub struct Query<'a> {
    aws: &'a Aws,
    service: Service,
    action: &'a str,
    form: String,
}

impl Aws {
    pub fn ec2<'a>(&'a self, action: &'a str) -> Query<'a> {
        self.query(Service::Ec2, "2016-11-15", action)
    }

    pub fn elb<'a>(&'a self, action: &'a str) -> Query<'a> {
        self.query(Service::Elb, "2012-06-01", action)
    }

    pub fn autoscaling<'a>(&'a self, action: &'a str) -> Query<'a> {
        self.query(Service::AutoScaling, "2011-01-01", action)
    }

    fn query<'a>(&'a self, service: Service, version: &str, action: &'a str) -> Query<'a> {
        Query { aws: self, service, action, form: format!("Action={action}&Version={version}") }
    }
}

impl Query<'_> {
    pub fn set(mut self, name: &str, value: impl Display) -> Self {
        self.form += &format!("&{name}={}", escape(&value.to_string()));
        self
    }

    pub fn maybe(self, name: &str, value: Option<impl Display>) -> Self {
        value.into_iter().fold(self, |query, value| query.set(name, value))
    }

    pub fn unless_empty(self, name: &str, value: &str) -> Self {
        if value.is_empty() { self } else { self.set(name, value) }
    }

    /// Adds a list of scalar values.
    pub fn list(self, name: &str, values: impl IntoIterator<Item: Display>) -> Self {
        self.each(name, values, |query, at, value| query.set(at, value))
    }

    /// Adds a list of structures. `add` receives the prefix for each item's field names.
    pub fn each<T>(
        self,
        name: &str,
        items: impl IntoIterator<Item = T>,
        add: impl Fn(Self, &str, T) -> Self,
    ) -> Self {
        let member = if self.service == Service::Ec2 { "" } else { ".member" };
        (1..)
            .zip(items)
            .fold(self, |query, (n, item)| add(query, &format!("{name}{member}.{n}"), item))
    }

    /// Adds a list of `Key` and `Value` pairs.
    pub fn pairs(
        self,
        name: &str,
        pairs: impl IntoIterator<Item = (impl Display, impl Display)>,
    ) -> Self {
        self.each(name, pairs, |query, at, (key, value)| {
            query.set(&format!("{at}.Key"), key).set(&format!("{at}.Value"), value)
        })
    }

    /// Adds an EC2 filter to a `Describe*` request.
    pub fn filter(self, name: &str, value: &str) -> Self {
        self.set("Filter.1.Name", name).set("Filter.1.Value.1", value)
    }

    pub fn send(&self) -> Answer<Xml> {
        let request = self.aws.request(self.service, "POST", "/");
        let request = request.header("content-type", "application/x-www-form-urlencoded");
        let response = send(self.action, &request.body(&*self.form), xml_refusal)?;
        let reply = Xml::parse(&response.text()).filter(|reply| reply.name.ends_with("Response"));
        let reply = reply.ok_or_else(|| strange(self.action, &response))?;
        Ok(match self.service {
            Service::Ec2 => reply,
            _ => reply.at(&format!("{}Result", self.action)).clone(),
        })
    }

    /// Sends a write, and retries for a while if it refers to an object that isn't visible yet.
    pub fn write(&self) -> Result<Xml> {
        wait::while_unknown(|| self.send())
    }

    /// Fetches every page and returns the items of the list at `path`.
    pub fn pages(&self, path: &str) -> Answer<Vec<Xml>> {
        let (given, asked) = match self.service {
            Service::Ec2 => ("nextToken", "NextToken"),
            Service::Elb => ("NextMarker", "Marker"),
            _ => ("NextToken", "NextToken"),
        };
        let (mut items, mut token) = (Vec::new(), String::new());
        loop {
            let page = self.clone().unless_empty(asked, &token).send()?;
            items.extend_from_slice(page.items(path));
            token = page.text(given);
            if token.is_empty() {
                return Ok(items);
            }
        }
    }
}
