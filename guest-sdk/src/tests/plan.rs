use super::*;

fn plan(prior: serde_json::Value, config: serde_json::Value) -> (Vec<u8>, Vec<String>) {
    configure("north");
    let response = Cloud::plan(wire::PlanRequest {
        type_name: "cloud_server".into(),
        prior: object(prior),
        proposed: server(config.clone()),
        config: server(config),
        provider_meta: None,
        features: wire::EngineFeatures::empty(),
    });
    assert!(response.diagnostics.is_empty(), "{:?}", response.diagnostics);
    (response.planned.state, response.requires_replace.iter().map(path_text).collect())
}

fn existing() -> serde_json::Value {
    json!({ "id": "s1", "status": "up", "name": "web", "zone": "a", "port": 22 })
}

#[test]
fn a_create_has_defaults_and_unknowns_and_no_write_only_value() {
    let config = json!({ "name": "web", "password": "x", "disk": [{ "type": "ssd" }] });
    let (planned, replace) = plan(json!(null), config);
    assert_server(
        &planned,
        json!({
            "id": UNKNOWN, "status": UNKNOWN, "name": "web", "zone": UNKNOWN, "port": 22,
            "disk": [{ "type": "ssd", "serial": UNKNOWN }],
        }),
    );
    assert!(replace.is_empty());
}

#[test]
fn no_change_plans_the_prior_state() {
    assert_server(&plan(existing(), json!({ "name": "web", "password": "x" })).0, existing());
}

#[test]
fn the_hook_can_call_a_difference_no_change() {
    assert_server(&plan(existing(), json!({ "name": "WEB" })).0, existing());
}

#[test]
fn an_update_keeps_only_what_is_marked_and_replaces_nothing() {
    let (planned, replace) = plan(existing(), json!({ "name": UNKNOWN }));
    let expected =
        json!({ "id": "s1", "status": UNKNOWN, "name": UNKNOWN, "zone": UNKNOWN, "port": 22 });
    assert_server(&planned, expected);
    assert!(replace.is_empty());
}

#[test]
fn a_set_in_another_order_is_no_change() {
    let mut prior = existing();
    prior["volume"] = json!([{ "type": "ssd", "serial": "1" }, { "type": "hdd", "serial": "2" }]);
    let config = json!({ "name": "web", "volume": [{ "type": "hdd" }, { "type": "ssd" }] });
    assert_server(&plan(prior.clone(), config).0, prior);
}

#[test]
fn replacements_are_found_at_any_depth() {
    let disk = json!({ "type": "ssd", "size": 1 });
    let config =
        json!({ "name": "web", "disk": [disk], "volume": [disk], "mounts": { "a": disk } });
    let mut prior = existing();
    prior.as_object_mut().unwrap().extend(config.as_object().unwrap().clone());
    let (bigger, other) = (json!({ "type": "ssd", "size": 2 }), json!({ "type": "hdd" }));
    for (name, change, expected) in [
        ("zone", json!("b"), &["zone"][..]),
        ("zone", json!(UNKNOWN), &["zone"]),
        ("disk", json!([bigger]), &[]),
        ("disk", json!([disk, other]), &["disk[1].type"]),
        ("disk", json!(UNKNOWN), &["disk"]),
        ("volume", json!([bigger]), &[]),
        ("volume", json!([other]), &["volume"]),
        ("volume", json!([]), &["volume"]),
        ("mounts", json!(null), &[r#"mounts["a"].type"#]),
    ] {
        let mut config = config.clone();
        config[name] = change;
        assert_eq!(plan(prior.clone(), config.clone()).1, expected, "{config}");
    }
}
