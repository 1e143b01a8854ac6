//! The guests' schemas.

use serde_json::{Value, json};

/// The schemas of the provider block and of `test_thing`.
pub fn basic() -> Value {
    json!({
        "provider": { "block": { "attributes": {
            "during": { "type": "string", "optional": true },
            "report_to": { "type": "string", "optional": true },
        }}},
        "resource_schemas": { "test_thing": { "block": { "attributes": {
            "id": { "type": "string", "computed": true },
            "value": { "type": "string", "optional": true },
        }}}},
    })
}

/// The [`basic`] schemas, plus one for each optional feature.
pub fn full() -> Value {
    let mut schema = basic();
    schema["resource_schemas"]["test_vault"] = json!({ "block": { "attributes": {
        "name": { "type": "string", "required": true },
        "secret": { "type": "string", "optional": true, "write_only": true },
        "length": { "type": "string", "computed": true },
        "writes": { "type": "string", "computed": true },
    }}});
    schema["resource_identity_schemas"]["test_vault"] = json!({
        "version": 1,
        "attributes": { "key": { "type": "string", "required_for_import": true } },
    });
    schema["ephemeral_resource_schemas"]["test_token"] = json!({ "block": { "attributes": {
        "url": { "type": "string", "required": true },
        "token": { "type": "string", "computed": true },
    }}});
    schema["functions"]["join"] = json!({
        "return_type": "string",
        "parameters": [{ "name": "separator", "type": "string" }],
        "variadic_parameter": { "name": "parts", "type": "string" },
    });
    schema
}
