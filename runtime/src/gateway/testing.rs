//! Builds the inputs of the gateway's steps from short descriptions, for unit tests.

use tokio_util::sync::CancellationToken;

use super::{Reply, Request};
use crate::mask::{GuestSecrets, Masker, Sensitive};
use crate::operation::{Deadline, Stop, Verb};
use crate::policy::Policy;

pub(super) fn policy(toml: &str) -> Policy {
    toml::from_str(toml).unwrap()
}

/// Parses `METHOD URL [NAME:VALUE]... [=BODY]`, with `~` for a space in a header. A URL with no
/// host is on a server that nothing is known about.
pub(super) fn request(description: &str) -> Request {
    let (head, body) = description.split_once(" =").unwrap_or((description, ""));
    let mut words = head.split(' ');
    let (method, url) = (words.next().unwrap(), words.next().unwrap());
    let url = if url.starts_with('/') { format!("https://api.test{url}") } else { url.into() };
    let mut message = http::Request::builder().method(method).uri(url);
    for (name, value) in words.filter_map(|word| word.split_once(':')) {
        message = message.header(name, value.replace('~', " "));
    }
    let mut request =
        Request::new(message.body(()).unwrap().into_parts().0, Default::default()).unwrap();
    request.body = body.to_owned().into();
    request.find_aws_service(None);
    request
}

pub(super) fn classified(description: &str, rules: &str) -> Request {
    let mut request = request(description);
    request.classify(&policy(rules));
    request
}

/// Parses `STATUS [NAME:VALUE]... [=BODY]`, with `~` for a space in a header.
pub(super) fn reply(description: &str) -> Reply {
    let (head, body) = description.split_once(" =").unwrap_or((description, ""));
    let mut words = head.split(' ');
    let mut reply = http::Response::builder().status(words.next().unwrap());
    for (name, value) in words.filter_map(|word| word.split_once(':')) {
        reply = reply.header(name, value.replace('~', " "));
    }
    reply.body(body.to_owned().into()).unwrap()
}

pub(super) fn stop(cancel: &CancellationToken) -> Stop {
    Stop::new(cancel.clone(), Deadline::new(Verb::Create, None, &Policy::default().timeouts))
}

/// Owns what a [`Masker`] borrows.
#[derive(Default)]
pub(super) struct KnownSecrets(GuestSecrets, pub(super) Sensitive);

impl KnownSecrets {
    pub(super) fn masker(&self) -> Masker<'_> {
        Masker { operation: &self.0, provider: &self.0, sensitive: &self.1 }
    }
}
