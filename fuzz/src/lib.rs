//! What must hold for any input to the parsers that read untrusted bytes. Each function panics if
//! it doesn't. `scripts/fuzz` runs them under libFuzzer, and the tests run them on mutated seeds.

use tfbox_oci::{Challenge, Digest, Reference};
use tfbox_runtime::fuzzing;
use tfbox_runtime::policy::{HostGrant, Policy};
use tfbox_value::{Type, json, msgpack};

/// The input is a type in JSON, a newline, and a value in MessagePack or JSON.
pub fn cty(input: &[u8]) {
    let (ty, bytes) = split(input, b"\n");
    if let Ok(Some(fields)) = msgpack::split_fields(bytes) {
        let joined = msgpack::join_fields(&fields).unwrap();
        assert_eq!(msgpack::split_fields(&joined).unwrap(), Some(fields));
    }
    let Ok(ty) = serde_json::from_slice::<Type>(ty) else { return };

    // The host checks a value without decoding it, and then relies on being able to decode it.
    let (decoded, shape) = (msgpack::decode(bytes, &ty), msgpack::check(bytes, &ty));
    assert_eq!(decoded.is_ok(), shape.is_ok(), "{decoded:?}");
    if let (Ok(value), Ok(shape)) = (&decoded, shape) {
        assert_eq!(shape.has_unknowns, !value.is_wholly_known());
    }

    let from_json = str::from_utf8(bytes).ok().and_then(|text| json::decode(text, &ty).ok());
    for value in decoded.into_iter().chain(from_json) {
        assert_eq!(msgpack::decode(&msgpack::encode(&value, &ty).unwrap(), &ty).unwrap(), value);
        if let Ok(text) = json::encode(&value, &ty) {
            let read = json::decode(&text, &ty).unwrap();
            assert_eq!(json::encode(&read, &ty).unwrap(), text);
        }
    }
}

/// The input is a log, in which a line that starts with `{` is given a valid checksum.
pub fn journal(input: &[u8]) {
    if let Some(log) = fuzzing::rewrite_journal(input) {
        assert_eq!(fuzzing::rewrite_journal(log.as_bytes()), Some(log));
    }
}

/// The input is two host patterns and a URL, on a line each.
pub fn patterns(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let [one, other, url] = text.splitn(3, '\n').collect::<Vec<_>>()[..] else { return };
    let (Ok(one), Ok(other)) = (one.parse::<HostGrant>(), other.parse::<HostGrant>()) else {
        return;
    };
    // A denial prints the existing grants, and the user pastes them back.
    let printed: Policy = toml::from_str(&format!("allow_hosts = [{one}]")).unwrap();
    assert_eq!(printed.allow_hosts, std::slice::from_ref(&one));
    assert!(one.includes(&one));

    let Ok(url) = url.parse::<http::Uri>() else { return };
    if one.includes(&other) && fuzzing::grant_covers(&other, &url) {
        assert!(fuzzing::grant_covers(&one, &url));
    }
}

/// The input is `METHOD URL`, header lines, an empty line and a body.
pub fn requests(input: &[u8]) {
    let Some(request) = parse_request(input) else { return };
    let Some(unruled) = fuzzing::classify(&request, &Policy::default()) else { return };
    assert_eq!(unruled.denial.is_some(), unruled.is_write);
    assert!(!unruled.summary.contains(char::is_control));

    let overrides = request.headers().get_all("x-http-method-override");
    if request.method() != "DELETE" && overrides.iter().any(|method| method == "DELETE") {
        assert!(unruled.is_write);
    }

    // The guest chose the text of a suggested rule, which must be that one rule and nothing else.
    let suggestion = unruled.denial.as_ref().and_then(|it| it.split_once("[[providers.p."));
    let Some((_, rule)) = suggestion else { return };
    let mut policy: Policy = toml::from_str(&format!("[[{rule}")).unwrap();
    fuzzing::classify(&request, &policy).unwrap();
    assert_eq!(policy.reads.drain(..).chain(policy.plan_writes.drain(..)).count(), 1);
    assert_eq!(policy, Policy::default());
}

/// The input is a reference, a digest, or the value of `WWW-Authenticate`.
pub fn registry(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    Challenge::parse(&text);
    if let Ok(digest) = Digest::try_from(text.to_string()) {
        assert!(digest.hex().bytes().all(|it| it.is_ascii_hexdigit()));
    }
    let Ok(reference) = text.parse::<Reference>() else { return };
    assert_eq!(reference.to_string().parse().as_ref(), Ok(&reference));

    // No part of a reference may change the shape of the URL that it goes into.
    let Reference { host, repository, tag, .. } = reference;
    let path = format!("/v2/{repository}/manifests/{}", tag.unwrap_or_default());
    if let Ok(url) = url::Url::parse(&format!("https://{host}{path}")) {
        assert_eq!((url.username(), url.path(), url.query()), ("", &*path, None));
    }
}

fn parse_request(input: &[u8]) -> Option<http::Request<&[u8]>> {
    let (head, body) = split(input, b"\n\n");
    let mut lines = head.split(|byte| *byte == b'\n');
    let (method, url) = split(lines.next()?, b" ");
    let request = http::Request::builder().method(method).uri(url);
    let headers = lines.map(|line| split(line, b": "));
    headers.fold(request, |request, (name, value)| request.header(name, value)).body(body).ok()
}

fn split<'a>(bytes: &'a [u8], separator: &[u8]) -> (&'a [u8], &'a [u8]) {
    match bytes.windows(separator.len()).position(|it| it == separator) {
        Some(at) => (&bytes[..at], &bytes[at + separator.len()..]),
        None => (bytes, &[]),
    }
}

#[cfg(test)]
mod tests;
