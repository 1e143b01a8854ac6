//! Converts objects and replies to and from the form that the journal stores.

use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use tfbox_value::{Type, json, msgpack};

use super::HttpReply;
use super::entry::{Reply, Snapshot};
use crate::catalog::ResourceType;
use crate::contract::Object;
use crate::mask;

/// A larger reply isn't kept, and a crash right after it leaves its write in doubt.
const LARGEST_REPLY: usize = 16 << 20;

impl Snapshot {
    pub(super) fn of(object: &Object, resource: &ResourceType, finished: bool) -> Option<Self> {
        let to_json =
            |value: &[u8], ty: &Type| json::encode(&msgpack::decode(value, ty).ok()?, ty).ok();
        let identity = object.identity.as_ref().zip(resource.identity.as_ref());
        Some(Self {
            state: to_json(&object.state, &resource.state)?,
            private: BASE64.encode(&object.private),
            identity: identity.and_then(|(identity, ty)| to_json(identity, ty)),
            finished,
            sealed: None,
        })
    }

    /// Returns `None` if the snapshot no longer fits the provider's schema.
    pub(super) fn restore(&self, resource: &ResourceType) -> Option<Object> {
        let from_json =
            |text: &str, ty: &Type| msgpack::encode(&json::decode(text, ty).ok()?, ty).ok();
        let identity = self.identity.as_ref().zip(resource.identity.as_ref());
        Some(Object {
            state: from_json(&self.state, &resource.state)?,
            private: BASE64.decode(&self.private).ok()?,
            identity: identity.and_then(|(identity, ty)| from_json(identity, ty)),
        })
    }
}

impl Reply {
    pub(super) fn of(reply: &HttpReply) -> Option<Self> {
        let headers =
            reply.headers().iter().filter(|(name, _)| !mask::may_hold_secret(name.as_str()));
        let headers = headers
            .filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.into())));
        (reply.body().len() <= LARGEST_REPLY).then(|| Self {
            status: reply.status().as_u16(),
            headers: headers.collect(),
            body: BASE64.encode(reply.body()),
            sealed: None,
        })
    }

    pub(super) fn restore(&self) -> Option<HttpReply> {
        let head = http::Response::builder().status(self.status);
        let head = self.headers.iter().fold(head, |head, (name, value)| head.header(name, value));
        head.body(BASE64.decode(&self.body).ok()?.into()).ok()
    }
}
