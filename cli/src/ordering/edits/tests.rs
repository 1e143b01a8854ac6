use serde_json::{Value, json};

use super::*;

const KEY: &str = "7fb0c500";

fn new(id: &str) -> Value {
    json!({ "attributes": { "id": id } })
}

fn old(id: &str, key: &str) -> Value {
    json!({ "attributes": { "id": id }, "deposed": key, FLAG: true })
}

fn with(mut instance: Value, name: &str, value: Value) -> Value {
    instance[name] = value;
    instance
}

/// Returns the instances of `t.a` and `t.b` after the undo. Both are recorded as edited.
fn undone(instances: Value) -> Value {
    undone_sparing(instances, &[])
}

fn undone_sparing(instances: Value, ids: &[&str]) -> Value {
    let spared = ids.iter().map(|id| ObjectId::in_state("t", &json!({ "id": id }))).collect();
    let resource = |name, at: usize| json!({ "mode": "managed", "type": "t", "name": name, "instances": instances[at] });
    let json =
        json!({ "serial": 1, "resources": [resource("a", 0), resource("b", 1)] }).to_string();
    let listed = |at: &str| Some(ObjectId::in_state("t", &json!({ "id": &at[2..] })));
    let edits = to_undo(&State::parse(json.as_bytes()).unwrap(), listed, &spared);
    let state = make(json.as_bytes(), &edits).unwrap();
    json!([state["resources"][0]["instances"], state["resources"][1]["instances"]])
}

#[test]
fn an_object_with_no_successor_is_put_back_unless_the_engine_deposed_it() {
    let theirs = old("b", "0badf00d");

    assert_eq!(undone(json!([[old("a", KEY)], [theirs]])), json!([[new("a")], [theirs]]));
}

#[test]
fn only_the_object_that_was_deposed_last_is_put_back() {
    let twice = json!([[old("z", KEY), old("a", "7fb0c501")], []]);

    assert_eq!(undone(twice), json!([[old("z", KEY), new("a")], []]));
}

#[test]
fn what_an_object_that_stays_deposed_depends_on_stays_flagged() {
    let user = with(old("a", KEY), "dependencies", json!(["t.b"]));
    let state = json!([[new("c"), user], [with(new("b"), FLAG, true.into())]]);

    assert_eq!(undone(state.clone()), state);
}

#[test]
fn an_object_that_a_create_overwrote_is_in_state_once() {
    let tainted = with(new("b"), "status", "tainted".into());
    let in_place = json!([[new("a"), old("a", KEY)], [tainted, old("b", KEY)]]);
    let took_over = json!([[new("b"), old("a", KEY)], [new("c"), old("b", KEY)]]);

    assert_eq!(undone(in_place), json!([[new("a")], [new("b")]]));
    assert_eq!(undone(took_over.clone()), took_over);
    assert_eq!(undone_sparing(took_over, &["b"]), json!([[new("b"), old("a", KEY)], [new("c")]]));
}
