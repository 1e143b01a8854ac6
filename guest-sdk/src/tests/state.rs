use super::*;

fn upgrade(version: i64, json: &str) -> Result<Vec<u8>, String> {
    let stored = wire::StoredState::Json(json.into());
    let type_name = "cloud_server".into();
    let response = Cloud::upgrade_state(wire::UpgradeRequest { type_name, version, stored });
    response.diagnostics.first().map_or(Ok(response.upgraded), |error| Err(error.detail.clone()))
}

#[test]
fn an_upgrade_runs_the_hook_drops_nulls_and_keeps_digits() {
    let stored = r#"{"label": "web", "gone": null, "volume": [],
        "disk": [{"type": "ssd", "size": 9007199254740993, "gone": null}]}"#;
    let disk = json!({ "type": "ssd", "size": 9007199254740993_u64 });
    assert_server(&upgrade(1, stored).unwrap(), json!({ "name": "web", "disk": [disk] }));
}

#[test]
fn state_that_cannot_be_kept_is_refused() {
    for (version, stored, reason) in [
        (3, r#"{"name": "web"}"#, "newer provider"),
        (2, r#"{"name": "web", "colour": "red"}"#, "colour"),
        (2, r#"{"disk": [{"speed": 1}]}"#, "speed"),
    ] {
        let refusal = upgrade(version, stored).unwrap_err();
        assert!(refusal.contains(reason), "{refusal}");
    }
}

fn read(name: &str, features: wire::EngineFeatures) -> wire::ReadResponse {
    let current = object(json!({ "id": "s1", "name": name, "port": 22 }));
    let type_name = "cloud_server".into();
    Cloud::read(wire::ReadRequest { type_name, current, provider_meta: None, features })
}

#[test]
fn a_read_waits_for_a_known_configuration() {
    let none = wire::EngineFeatures::empty();
    configure(UNKNOWN);
    let skipped = read("gone", none);
    assert_server(&skipped.new.state, json!({ "id": "s1", "name": "gone", "port": 22 }));
    assert_eq!(skipped.diagnostics[0].severity, wire::Severity::Warning);
    let deferred = read("gone", wire::EngineFeatures::DEFERRAL).deferred;
    assert_eq!(deferred, Some(wire::Deferral::ProviderConfigUnknown));

    configure("north");
    assert_server(&read("gone", none).new.state, json!(null));
    let expected = json!({ "id": "s1", "name": "web", "port": 22, "status": "read" });
    assert_server(&read("web", none).new.state, expected);
}
