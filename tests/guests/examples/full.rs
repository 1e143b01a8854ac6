//! Offers every optional part of the contract.
//!
//! - `test_vault` takes a write-only `secret`, and shows its length as `length`. Its private bytes
//!   count its writes, which it shows as `writes`. Its identity is `{ key }`, once `{ old_key }`.
//! - A `test_thing` can be moved to a `test_vault`.
//! - The ephemeral `test_token` has a fixed `token`, and asks to be renewed at once. It reports
//!   each step to its `url`.
//! - The function `join` takes a separator and any number of parts, of which none may be empty.

use tfbox_test_guests::types::*;
use tfbox_test_guests::{Provider, decode_strings, encode_strings, report, schema};
use tfbox_value::{Type, Value, msgpack};

use exports::tfbox::provider::{ephemeral, functions, identities, moves};

// With the exports of `basic`, these make up the world `full`.
wit_bindgen::generate!({
    path: "../../wit",
    inline: "
        package tfbox:test;
        world optional {
            export tfbox:provider/functions@1.0.0;
            export tfbox:provider/ephemeral@1.0.0;
            export tfbox:provider/moves@1.0.0;
            export tfbox:provider/identities@1.0.0;
        }",
    with: { "tfbox:provider/types@1.0.0": tfbox_test_guests::types },
    generate_all,
});

struct Full;
tfbox_test_guests::export!(Full);
#[cfg(target_family = "wasm")]
export!(Full);

const VAULT: [&str; 4] = ["name", "secret", "length", "writes"];

fn vault(name: Value, length: Value, writes: Value, private: Vec<u8>) -> Object {
    Object {
        identity: Some(encode_strings([("key", name.clone())])),
        state: encode_strings([
            ("name", name),
            ("secret", Value::Null),
            ("length", length),
            ("writes", writes),
        ]),
        private,
    }
}

fn stored_string(stored: StoredState, name: &str) -> Value {
    let StoredState::Json(text) = stored else {
        panic!("no test stores a flatmap");
    };
    let stored: serde_json::Value = serde_json::from_str(&text).unwrap();
    stored[name].as_str().unwrap().into()
}

impl Provider for Full {
    fn schema() -> String {
        schema::full().to_string()
    }

    fn plan(request: PlanRequest) -> Object {
        let [name, ..] = decode_strings(&request.proposed, VAULT);
        let [prior_name, ..] = decode_strings(&request.prior.state, VAULT);
        if name == prior_name {
            return request.prior;
        }
        let mut planned = vault(name, Value::Unknown, Value::Unknown, request.prior.private);
        planned.identity = request.prior.identity.or(planned.identity);
        planned
    }

    fn write(request: ApplyRequest) -> Object {
        let [name, secret, ..] = decode_strings(&request.config, VAULT);
        let length = secret.as_str().map_or(0, str::len).to_string();
        let mut tally = request.planned.private;
        tally.push(b'|');
        Object {
            identity: request.planned.identity,
            ..vault(name, length.into(), tally.len().to_string().into(), tally)
        }
    }

    fn import(request: ImportRequest) -> Object {
        let [name] = match request.identity {
            Some(identity) => decode_strings(&identity, ["key"]),
            None => [request.id.into()],
        };
        vault(name, Value::Null, Value::Null, Vec::new())
    }
}

impl moves::Guest for Full {
    fn move_state(request: MoveRequest) -> MoveResponse {
        assert_eq!(request.source_type_name, "test_thing");
        let name = stored_string(request.stored, "value");
        MoveResponse {
            moved: vault(name, Value::Null, Value::Null, request.private),
            diagnostics: Vec::new(),
        }
    }
}

impl identities::Guest for Full {
    fn upgrade_identity(request: UpgradeRequest) -> UpgradeResponse {
        let name = if request.version == 0 { "old_key" } else { "key" };
        UpgradeResponse {
            upgraded: encode_strings([("key", stored_string(request.stored, name))]),
            diagnostics: Vec::new(),
        }
    }
}

impl ephemeral::Guest for Full {
    fn open(request: OpenRequest) -> OpenResponse {
        let [url, _] = decode_strings(&request.config, ["url", "token"]);
        let origin = url.as_str().unwrap().to_owned();
        report::get(&origin, "/open");
        OpenResponse {
            opened: encode_strings([("url", url), ("token", "a-passing-secret".into())]),
            lease: Lease { private: origin.into(), renew_at: Some(1) },
            deferred: None,
            diagnostics: Vec::new(),
        }
    }

    fn renew(_: String, private: Vec<u8>) -> RenewResponse {
        report::get(str::from_utf8(&private).unwrap(), "/renew");
        RenewResponse { lease: Lease { private, renew_at: None }, diagnostics: Vec::new() }
    }

    fn close(_: String, private: Vec<u8>) -> Vec<Diagnostic> {
        report::get(str::from_utf8(&private).unwrap(), "/close");
        Vec::new()
    }
}

impl functions::Guest for Full {
    fn call(_: String, arguments: Vec<Vec<u8>>) -> Result<Vec<u8>, FunctionError> {
        let decode = |wire: &Vec<u8>| msgpack::decode(wire, &Type::String).unwrap();
        let arguments: Vec<_> = arguments.iter().map(decode).collect();
        let words: Vec<_> = arguments.iter().filter_map(Value::as_str).collect();
        if let Some(empty) = words[1..].iter().position(|part| part.is_empty()) {
            return Err(FunctionError {
                text: "a part is empty".into(),
                argument: Some(empty as u32 + 1),
            });
        }
        Ok(msgpack::encode(&words[1..].join(words[0]).into(), &Type::String).unwrap())
    }
}
