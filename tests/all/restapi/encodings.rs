//! Replies that are compressed, or in another charset than UTF-8.

use serde_json::json;
use tfbox_tests::{Reply, compress};

use super::{ADDRESS, start};
use crate::{APPLY, DESTROY, project};

const WAYS: [&str; 9] =
    ["gzip", "deflate", "br", "zstd", "layered", "latin1", "utf16", "marked", "mislabelled"];

/// An object for each encoding in `WAYS`, with the encoding as its id.
fn objects() -> String {
    format!("for_each = toset({WAYS:?})\ndata = jsonencode({{ id = each.key, v = \"café\" }})")
}

fn encoded(way: &str, status: u16, text: &str) -> Reply {
    let latin1 = || Vec::from_iter(text.chars().map(|it| u8::try_from(it).unwrap()));
    let reply = |body: Vec<u8>| Reply::new(status, body);
    let as_latin1 = |reply: Reply| reply.header("content-type", "text/json; charset=ISO-8859-1");
    let marked = format!("\u{feff}{text}");
    match way {
        "layered" => as_latin1(reply(compress("gzip", compress("br", latin1()))))
            .header("content-encoding", "br")
            .header("content-encoding", "GZIP"),
        "latin1" => as_latin1(reply(latin1())),
        "utf16" => reply(marked.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        "marked" => reply(marked.into()),
        "mislabelled" => as_latin1(reply(text.into())).header("content-encoding", "none"),
        coding => reply(compress(coding, text)).header("content-encoding", coding),
    }
}

#[test]
fn an_error_has_the_servers_text_however_it_is_encoded() {
    let project = project();
    let api = start(&project, "", &objects());
    api.on("POST", "/objects", |request, _| {
        let object = request.json().unwrap();
        let way = object["id"].as_str().unwrap();
        encoded(way, 400, &format!("no café for {way}"))
    });

    let apply = project.tfbox(APPLY).fails();
    for way in WAYS {
        apply.says(&format!("no café for {way}"));
    }
    apply.never_says("\u{fffd}").never_says("\u{feff}");
}

#[test]
fn an_object_is_read_however_it_is_encoded() {
    let project = project();
    // The provider must also decode encodings that the user asks for, which the native one can't.
    let settings = "write_returns_object = true\nheaders = { Accept-Encoding = \"gzip, br\" }";
    let api = start(&project, settings, &objects());
    api.on("*", "/objects", |request, store| {
        let served = store.serve(request);
        let Some(object) = request.json().or(store.get(&request.path).cloned()) else {
            return served;
        };
        encoded(object["id"].as_str().unwrap(), 200, &object.to_string())
    });

    project.apply().says("9 added");
    for instance in project.instances(ADDRESS) {
        let object = json!({ "id": instance["index_key"], "v": "café" });
        assert_eq!(instance["attributes"]["create_response"], object.to_string());
    }
    project.assert_no_changes();
    project.tfbox(DESTROY).succeeds().says("9 destroyed");
}

#[test]
fn a_body_that_is_damaged_or_too_large_is_an_error_and_state_stays() {
    let project = project();
    let api = start(&project, "", r#"data = jsonencode({ id = "a" })"#);
    project.apply();
    let before = project.attributes(ADDRESS);

    let cut = compress("gzip", r#"{"id":"a"}"#)[..15].to_vec();
    let huge = compress("gzip", vec![b' '; 1 << 20]).repeat(1000);
    for (status, body, cause) in [
        (200, cut.clone(), "answered 200, but the body is not valid gzip"),
        (403, cut, "(the body is not valid gzip"),
        (200, huge, "decompresses to more than 104857600 bytes"),
    ] {
        api.on("GET", "/", move |_, _| {
            Reply::new(status, body.clone()).header("content-encoding", "gzip")
        });
        project.tfbox(APPLY).fails().says(cause);
        assert_eq!(project.attributes(ADDRESS), before);
    }
}
