//! Removes the host's `timeouts` block from values sent to the provider, and restores it in the
//! values that the provider returns.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;
use tfbox_value::{Type, json, msgpack};

use crate::catalog::timeouts::{KEYS, NAME, block};
use crate::catalog::{ResourceType, field};
use crate::contract::{Diagnostic, PathStep, StoredState};
use crate::operation::{Operation, Verb};
use crate::policy::parse_duration;
use crate::{Error, ErrorKind};

/// One value's `timeouts`, still encoded.
#[derive(Clone, PartialEq)]
pub(super) struct Timeouts {
    encoded: Vec<u8>,
    is_the_hosts: bool,
}

/// Reads the `timeouts` block of `value`, and removes it if the host added it to the schema.
pub(super) fn take(resource: &ResourceType, value: &mut Vec<u8>) -> Result<Timeouts, Error> {
    let mut timeouts = Timeouts::unset(resource);
    let Some(mut fields) = msgpack::split_fields(value).map_err(bad_request)? else {
        return Ok(timeouts);
    };
    if let Some(position) = fields.iter().position(|(name, _)| *name == NAME) {
        timeouts.encoded = fields.remove(position).1.into();
        if resource.host_timeouts {
            *value = msgpack::join_fields(&fields).map_err(bad_request)?;
        }
    }
    Ok(timeouts)
}

/// Like [`take`], for stored state. An invalid block is dropped: it is only a copy of the
/// configuration's, which the next plan restores.
pub(super) fn take_stored(resource: &ResourceType, stored: &mut StoredState) -> Timeouts {
    let mut timeouts = Timeouts::unset(resource);
    if resource.host_timeouts
        && let StoredState::Json(text) = stored
        && let Ok(mut fields) = serde_json::from_str::<BTreeMap<String, &RawValue>>(text)
        && let Some(raw) = fields.remove(NAME)
        && let Ok(rest) = serde_json::to_string(&fields)
    {
        let ty = block().implied_type();
        if let Ok(encoded) =
            json::decode(raw.get(), &ty).and_then(|value| msgpack::encode(&value, &ty))
        {
            timeouts.encoded = encoded;
        }
        *text = rest;
    }
    timeouts
}

/// Extends the deadline to a resource's own default, which SDK v2 keeps in its private bytes.
pub(super) fn allow_own(operation: &Operation, private: &[u8]) {
    #[derive(Deserialize)]
    struct Private {
        #[serde(rename = "e2bfb730-ecaa-11e6-8f88-34363bc7c4c0")]
        nanoseconds: BTreeMap<String, f64>,
    }
    let Ok(Private { nanoseconds }) = serde_json::from_slice(private) else { return };
    if let Some(own) =
        nanoseconds.get(operation.label.verb.timeout_key()).or(nanoseconds.get("default"))
    {
        operation.stop.allow(Duration::from_nanos(*own as u64));
    }
}

impl Timeouts {
    pub(super) fn unset(resource: &ResourceType) -> Self {
        Self { encoded: msgpack::NULL.into(), is_the_hosts: resource.host_timeouts }
    }

    /// Undoes [`take`] on a value from the provider. A malformed value is left alone, since it
    /// comes with an error that makes the caller ignore it.
    pub(super) fn put_back(&self, value: &mut Vec<u8>) {
        if self.is_the_hosts
            && let Ok(Some(mut fields)) = msgpack::split_fields(value)
        {
            // Keep the engine's field order, so that an unchanged value has the same bytes.
            let place = fields.partition_point(|(name, _)| *name < NAME);
            fields.insert(place, (NAME, &self.encoded));
            *value = msgpack::join_fields(&fields).unwrap_or_default();
        }
    }

    pub(super) fn limit(&self, verb: Verb) -> Option<Duration> {
        let text = self.text(verb.timeout_key()).or_else(|| self.text("default"))?;
        parse_duration(&text).ok().filter(|limit| !limit.is_zero())
    }

    pub(super) fn validate(&self) -> Vec<Diagnostic> {
        let invalid = |key: &str| {
            let problem = match parse_duration(&self.text(key)?) {
                Ok(Duration::ZERO) => "A time-out must be longer than zero".into(),
                Ok(_) => return None,
                Err(problem) => problem.to_string(),
            };
            let path = [NAME, key].map(|name| PathStep::Attribute(name.into())).into();
            Some(Diagnostic {
                path,
                ..Diagnostic::error(format!("Invalid timeouts.{key}"), problem + ".")
            })
        };
        KEYS.into_iter().filter(|_| self.is_the_hosts).filter_map(invalid).collect()
    }

    fn text(&self, key: &str) -> Option<String> {
        msgpack::decode(field(&self.encoded, key)?, &Type::String).ok()?.as_str().map(Into::into)
    }
}

fn bad_request(cause: tfbox_value::Error) -> Error {
    Error::new(ErrorKind::BadRequest, "The caller sent a malformed value", cause.to_string())
}
