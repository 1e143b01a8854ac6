//! Reads and writes Resource Manager objects. A write holds the parent's lock until it finishes.

use std::collections::BTreeSet;

use serde_json::Value;
use tfbox_sdk::host::{self, Outlook};
use tfbox_sdk::http::{Request, Response};
use tfbox_sdk::{Diagnostic, Result};

use crate::id::Id;
use crate::refusal::Refusal;
use crate::waiter::{self, Pace, state_of};

pub const RESOURCES_VERSION: &str = "2023-07-01";
const NETWORK_VERSION: &str = "2024-05-01";

/// How many times to poll for a new object, which takes time to reach every region (about 25 s).
const LOOKS: usize = 12;

/// A callback that runs as soon as Azure has accepted a write.
pub type Accepted<'a> = &'a dyn Fn() -> Result<()>;

/// A callback that edits a freshly read object, or returns an error to abort the write.
pub type Edit<'a> = &'a dyn Fn(&mut Value) -> Result<()>;

pub struct Client {
    pub endpoint: String,
    pub subscription: String,
    pub protects_groups: bool,
}

impl Client {
    pub fn get(&self, id: &Id) -> Result<Option<Value>> {
        self.get_url(&self.url(id), &id.to_string())
    }

    pub fn get_url(&self, url: &str, subject: &str) -> Result<Option<Value>> {
        let reply = waiter::fetch(url)?;
        match (reply.status, serde_json::from_str(&reply.text())) {
            (200, Ok(object @ Value::Object(_))) => Ok(Some(object)),
            (404, _) if Refusal::of_reply(&reply).is_absence() => Ok(None),
            _ => Err(Refusal::of_reply(&reply).explain(&format!("read {subject}"), &self.endpoint)),
        }
    }

    /// Rewrites a URL from a response to use the configured endpoint. The URL may name another
    /// Resource Manager host, which the provider may not contact and which gets no token.
    pub fn at_endpoint(&self, url: &str) -> String {
        let path = url.strip_prefix(&self.endpoint).filter(|path| path.starts_with('/'));
        let path = path.unwrap_or_else(|| {
            let rest = url.strip_prefix("https://").or(url.strip_prefix("http://")).unwrap_or(url);
            rest.find('/').map_or("", |start| &rest[start..])
        });
        format!("{}{path}", self.endpoint)
    }

    /// Reads the object once no operation is in progress on it.
    pub fn settled(&self, id: &Id) -> Result<Option<Value>> {
        let mut pace = Pace::default();
        loop {
            match self.get(id)? {
                Some(it) if !waiter::has_ended(state_of(&it)) => pace.wait(id, state_of(&it), None),
                object => return Ok(object),
            }
        }
    }

    /// Writes a whole object, and returns it once it is ready.
    pub fn put(&self, id: &Id, body: &Value, accepted: Accepted) -> Result<Value> {
        self.put_with(id, accepted, &|| Ok(self.request(id, body)))
    }

    /// Updates part of an object. A PUT removes whatever it omits, so the rest is sent back too.
    pub fn modify(&self, id: &Id, edit: Edit, accepted: Accepted) -> Result<Value> {
        self.put_with(id, accepted, &|| {
            // A PUT can cancel someone else's operation on the object, so wait for that to finish.
            let mut body = self.settled(id)?.ok_or_else(|| missing(id))?;
            let mut linked = links(&body);
            edit(&mut body)?;
            linked.extend(links(&body));
            // Take these locks after the network's lock and in sorted order, to avoid deadlocks.
            linked.iter().try_for_each(|name| host::lock(name))?;

            // Remove fields that change, so the journal recognizes this write in a later run.
            let etag = remove(&mut body, "etag");
            remove(&mut body["properties"], "provisioningState");
            let request = self.request(id, &body);
            // The host retries a write while the parent is busy. `If-Match` stops a retry from
            // removing a child that the other writer has added in the meantime.
            Ok(match etag {
                Some(Value::String(etag)) => request.header("if-match", etag),
                _ => request,
            })
        })
    }

    pub fn delete(&self, id: &Id) -> Result<()> {
        let mut pace = Pace::default();
        loop {
            lock(id)?;
            let reply = write(id, &Request::new("DELETE", self.url(id)))?;
            let refusal = match reply.status {
                404 if Refusal::of_reply(&reply).is_absence() => None,
                200..300 => waiter::follow(self, id, reply)?,
                _ => Some(Refusal::of_reply(&reply)),
            };
            let Some(refusal) = refusal else { break };
            match refusal.users() {
                Some(users) => host::still_in_use(&users, Outlook::Unknown),
                None if refusal.is_contention() => pace.wait(id, "busy", None),
                None => return Err(refusal.explain(&format!("delete {id}"), &self.endpoint)),
            }
        }
        let mut failures = 0;
        while let Some(object) = self.get(id)? {
            // A single failed state may be a stale read from before the delete.
            failures += usize::from(waiter::has_failed(state_of(&object)));
            if failures > LOOKS {
                let refusal = Refusal::new(state_of(&object), &object);
                return Err(refusal.explain(&format!("delete {id}"), &self.endpoint));
            }
            pace.wait(id, &format!("still there, and {}", state_of(&object)), None);
        }
        Ok(())
    }

    fn put_with(
        &self,
        id: &Id,
        accepted: Accepted,
        prepare: &dyn Fn() -> Result<Request>,
    ) -> Result<Value> {
        lock(id)?;
        let failed = |refusal: Refusal| refusal.explain(&format!("write {id}"), &self.endpoint);
        let mut pace = Pace::default();
        loop {
            let reply = write(id, &prepare()?)?;
            let refusal = match reply.status {
                200..300 => accepted().and_then(|()| waiter::follow(self, id, reply))?,
                _ => Some(Refusal::of_reply(&reply)),
            };
            match refusal {
                None => break,
                Some(refusal) if refusal.is_contention() => pace.wait(id, "busy", None),
                Some(refusal) => return Err(failed(refusal)),
            }
        }
        for _ in 0..LOOKS {
            match self.settled(id)? {
                Some(object) if waiter::has_succeeded(state_of(&object)) => return Ok(object),
                Some(object) => return Err(failed(Refusal::new(state_of(&object), &object))),
                None => pace.wait(id, "not visible yet", None),
            }
        }
        Err(missing(id))
    }

    fn request(&self, id: &Id, body: &Value) -> Request {
        let request = Request::new("PUT", self.url(id));
        request.header("content-type", "application/json").body(body.to_string())
    }

    fn url(&self, id: &Id) -> String {
        let version = if id.is_group() { RESOURCES_VERSION } else { NETWORK_VERSION };
        format!("{}{}?api-version={version}", self.endpoint, id.url_path())
    }
}

/// Sends a write, following only 307 and 308 redirects. Resource Manager uses no other redirect for
/// writes, and the response after one wouldn't show whether the write happened.
fn write(id: &Id, request: &Request) -> Result<Response> {
    let mut redirect = None;
    let reply = request.send_with(|hop| {
        let mut reply = hop.send_once()?;
        if matches!(reply.status, 301..=303) {
            redirect = reply.header("location").map(String::from);
            reply.headers.clear();
        }
        Ok(reply)
    })?;
    let Some(location) = redirect else { return Ok(reply) };
    let place = location.split('?').next().unwrap_or_default();
    Err(Diagnostic::error(format!("The write of {id} was redirected ({})", reply.status))
        .detail(format!("The server points to {place}. Check `environment` and `endpoint`.")))
}

/// Takes the lock of the object's parent. A `locks` rule would take it only at the write, which is
/// too late for the read that the write depends on.
pub fn lock(id: &Id) -> Result<()> {
    host::lock(&id.parent().to_string().to_lowercase())
}

pub fn missing(id: &Id) -> Diagnostic {
    Diagnostic::error(format!("{id} does not exist"))
}

/// Returns the lock names of the security groups and route tables that a subnet, or a network's
/// subnets, use. Azure rejects the write while one of them is changing.
fn links(object: &Value) -> BTreeSet<String> {
    let subnets = object["properties"]["subnets"].as_array().into_iter().flatten();
    let ids = subnets.chain([object]).flat_map(|subnet| {
        ["networkSecurityGroup", "routeTable"].map(|link| subnet["properties"][link]["id"].as_str())
    });
    ids.flatten().map(str::to_lowercase).collect()
}

pub fn remove(object: &mut Value, key: &str) -> Option<Value> {
    object.as_object_mut()?.remove(key)
}
