//! Collections of JSON objects, served the way a plain REST API does.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Reply, Request};

/// JSON objects by path. An odd number of segments names a collection, as in `/networks` or
/// `/networks/n1/subnets`; an even number names an object in one.
#[derive(Default)]
pub struct Store {
    objects: BTreeMap<String, Value>,
    last_id: u64,
}

impl Store {
    /// Handles a request. A collection accepts `GET` and `POST`, and an object accepts `GET`,
    /// `PUT`, `PATCH` and `DELETE`. A `POST` without an `id` is given the next of "1", "2", and so
    /// on.
    pub fn serve(&mut self, request: &Request) -> Reply {
        let path = request.path.trim_end_matches('/');
        let is_collection = path.matches('/').count() % 2 == 1;
        let body = request.json().filter(Value::is_object);
        match (request.method.as_str(), is_collection, body) {
            ("GET", true, _) => Reply::json(200, &self.list(path).into()),
            ("POST", true, Some(body)) => self.create(path, body),
            (_, false, _) if !self.objects.contains_key(path) => refuse(404, "no such object"),
            ("GET", false, _) => Reply::json(200, &self.objects[path]),
            ("PUT", false, Some(body)) => self.update(path, body, |key| key == "id"),
            ("PATCH", false, Some(body)) => self.update(path, body, |_| true),
            ("DELETE", false, _) => {
                self.remove(path);
                Reply::empty(204)
            }
            ("POST" | "PUT" | "PATCH", _, None) => refuse(400, "the body is not a JSON object"),
            _ => refuse(405, "no such method here"),
        }
    }

    /// The object at `path`.
    pub fn get(&self, path: &str) -> Option<&Value> {
        self.objects.get(path)
    }

    /// The objects in `collection`, in the order of their paths.
    pub fn list(&self, collection: &str) -> Vec<Value> {
        self.objects
            .iter()
            .filter(|(path, _)| path.rsplit_once('/').is_some_and(|(c, _)| c == collection))
            .map(|(_, object)| object.clone())
            .collect()
    }

    /// Stores `object` at `path`, replacing any existing object.
    pub fn insert(&mut self, path: &str, object: Value) {
        self.objects.insert(path.to_owned(), object);
    }

    /// Removes and returns the object at `path`.
    pub fn remove(&mut self, path: &str) -> Option<Value> {
        self.objects.remove(path)
    }

    fn create(&mut self, collection: &str, mut object: Value) -> Reply {
        if object["id"].is_null() {
            self.last_id += 1;
            object["id"] = self.last_id.to_string().into();
        }
        let path = match &object["id"] {
            Value::String(id) => format!("{collection}/{id}"),
            id => format!("{collection}/{id}"),
        };
        if self.objects.contains_key(&path) {
            return refuse(409, "that id is taken");
        }
        let reply = Reply::json(201, &object);
        self.objects.insert(path, object);
        reply
    }

    fn update(&mut self, path: &str, mut new: Value, keep: impl Fn(&str) -> bool) -> Reply {
        for (key, value) in self.objects[path].as_object().into_iter().flatten() {
            if keep(key) && new.get(key).is_none() {
                new[key] = value.clone();
            }
        }
        let reply = Reply::json(200, &new);
        self.insert(path, new);
        reply
    }
}

fn refuse(status: u16, reason: &str) -> Reply {
    Reply::json(status, &json!({ "error": reason }))
}
