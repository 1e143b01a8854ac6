use serde_json::{Value, json};

use super::{Plan, State};

fn change(actions: &str, before: Value, after: Value, unknown: Value) -> Value {
    let actions: Vec<_> = actions.split(' ').collect();
    json!({ "actions": actions, "before": before, "after": after, "after_unknown": unknown })
}

fn plan(change: &Value) -> Plan {
    let changes = json!({ "resource_changes": [{ "address": "a.b", "change": change }] });
    serde_json::from_value(changes).unwrap()
}

#[track_caller]
fn assert_within(approved: &Value, later: Value, is_within: bool) {
    let excess = plan(&later).beyond(&plan(approved));
    assert_eq!(excess.is_none(), is_within, "{excess:?}");
}

#[test]
fn an_update_may_change_only_what_was_approved_from_and_to_the_same_values() {
    let object = |a, b| json!({ "id": "1", "a": a, "b": b });
    let update = |before, after| change("update", before, after, json!({}));
    let approved = update(object(1, 1), object(2, 1));

    assert_within(&approved, approved.clone(), true);
    assert_within(&approved, update(object(1, 5), object(2, 5)), true);
    assert_within(&approved, update(object(1, 1), object(3, 1)), false);
    assert_within(&approved, update(object(7, 1), object(2, 1)), false);
    assert_within(&approved, update(object(1, 5), object(2, 1)), false);
    assert_within(
        &approved,
        change("update", object(1, 1), json!({ "id": "1", "b": 1 }), json!({ "a": true })),
        false,
    );
    assert_within(&approved, change("delete", object(1, 1), Value::Null, json!({})), false);
}

#[test]
fn an_update_that_is_planned_anew_each_time_is_not_made_twice() {
    let stamp = |at| {
        change(
            "update",
            json!({ "id": "1", "at": at }),
            json!({ "id": "1" }),
            json!({ "at": true }),
        )
    };

    assert_within(&stamp(1), stamp(1), true);
    assert_within(&stamp(1), stamp(2), false);
}

#[test]
fn a_replacement_may_be_finished_but_not_repeated_or_turned_around() {
    let replace = |actions, id| {
        change(actions, json!({ "id": id }), json!({ "a": 1 }), json!({ "id": true }))
    };
    let create = |a| change("create", Value::Null, json!({ "a": a }), json!({ "id": true }));
    let approved = replace("delete create", "1");

    assert_within(&approved, create(1), true);
    assert_within(&approved, create(2), false);
    assert_within(&approved, approved.clone(), false);
    assert_within(&replace("create delete", "1"), replace("create delete", "1"), true);
    assert_within(&replace("create delete", "1"), replace("create delete", "2"), false);
    assert_within(&approved, replace("create delete", "1"), false);
}

#[test]
fn an_unknown_may_become_anything_and_may_reorder_a_set() {
    let create =
        |set, unknown| change("create", Value::Null, json!({ "s": set }), json!({ "s": unknown }));
    let approved = create(json!(["m", null]), json!([false, true]));

    assert_within(&approved, create(json!(["a", "m"]), json!([false, false])), true);
    assert_within(&approved, create(json!(["a", "b"]), json!([false, false])), false);
    assert_within(&approved, create(json!(["a", "m", "z"]), json!(false)), false);
    assert_within(&create(json!([1, 2]), json!(false)), create(json!([2, 1]), json!(false)), false);
}

#[test]
fn a_new_instance_import_or_output_goes_beyond() {
    let mut import = change("no-op", json!({}), json!({}), json!({}));
    import["importing"] = json!({ "id": "1" });
    let output =
        json!({ "output_changes": { "o": change("create", Value::Null, json!(1), json!(false)) } });
    let create = change("create", Value::Null, json!({}), json!({}));

    for later in [plan(&import), plan(&create), serde_json::from_value(output).unwrap()] {
        assert!(later.beyond(&Plan::default()).is_some());
    }
}

#[test]
fn a_data_source_counts_as_changed_unless_it_differs_at_every_read_and_is_unused() {
    let reading = |value: u32, relevant: &str| -> Plan {
        let data = json!({ "address": "data.a.b", "mode": "data", "values": { "v": value } });
        let plan = json!({
            "prior_state": { "values": { "root_module": { "resources": [data] } } },
            "relevant_attributes": [{ "resource": "data.a.b", "attribute": [relevant] }],
        });
        serde_json::from_str(&plan.to_string()).unwrap()
    };
    let instances = json!([{ "attributes": { "v": { "type": "number", "value": 1 } } }]);
    let data = json!({ "mode": "data", "type": "a", "name": "b", "instances": instances });
    let state = State::parse(json!({ "resources": [data] }).to_string().as_bytes()).unwrap();
    let changed = |copied, later, relevant| {
        reading(copied, "").data_that_changed(&state, &reading(later, relevant)).is_some()
    };

    assert!(!changed(1, 1, "v") && !changed(1, 2, "v") && !changed(2, 3, "w"));
    assert!(changed(2, 2, "w") && changed(2, 3, "v"));
}
