use super::*;

fn apply(
    prior: serde_json::Value,
    planned: serde_json::Value,
    resume: Option<serde_json::Value>,
) -> (Vec<u8>, usize) {
    configure("north");
    let response = Cloud::apply(wire::ApplyRequest {
        type_name: "cloud_server".into(),
        prior: server(prior),
        planned: object(planned),
        config: server(json!({ "password": "x" })),
        provider_meta: None,
        resume: resume.map(object),
    });
    (response.new.state, response.diagnostics.len())
}

fn planned(name: &str) -> serde_json::Value {
    json!({ "id": UNKNOWN, "status": UNKNOWN, "name": name, "port": 22 })
}

fn state(id: &str, name: &str, status: Option<&str>) -> serde_json::Value {
    json!({ "id": id, "status": status, "name": name, "port": 22 })
}

#[test]
fn a_create_gets_write_only_values_and_state_does_not() {
    let (new, errors) = apply(json!(null), planned("web"), None);
    assert_server(&new, state("new", "web", Some(r#"up with Some("x")"#)));
    assert_eq!(errors, 0);
}

#[test]
fn a_failed_create_leaves_its_checkpoint_or_nothing() {
    assert_eq!(apply(json!(null), planned("fails early"), None), (server(json!(null)), 1));
    let tainted = server(state("new", "fails late", None));
    assert_eq!(apply(json!(null), planned("fails late"), None), (tainted, 1));
}

#[test]
fn a_failed_update_leaves_its_checkpoint_or_the_prior_state() {
    let prior = state("s1", "web", Some("up"));
    let late = apply(prior.clone(), state("s1", "fails late", Some(UNKNOWN)), None);
    assert_eq!(late, (server(state("s1", "fails late", None)), 1));
    let early = apply(prior.clone(), state("s1", "fails early", Some(UNKNOWN)), None);
    assert_eq!(early, (server(prior), 1));
}

#[test]
fn only_a_delete_without_errors_leaves_state() {
    assert_eq!(apply(state("s1", "web", None), json!(null), None), (server(json!(null)), 0));
    for name in ["fails early", "fails late"] {
        let prior = state("s1", name, None);
        assert_eq!(apply(prior.clone(), json!(null), None), (server(prior), 1));
    }
}

#[test]
fn a_resumed_create_finishes_the_existing_object() {
    let existing = state("old", "drifted", Some("up"));
    let (new, _) = apply(json!(null), planned("web"), Some(existing.clone()));
    assert_server(&new, state("old", "web", Some(r#"up with Some("x")"#)));

    let failed = apply(json!(null), planned("fails early"), Some(existing.clone()));
    assert_eq!(failed, (server(existing), 1));
}
