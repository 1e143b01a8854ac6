//! If the API honours an idempotency key, a create in doubt is settled automatically.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use tfbox_tests::{Api, Reply, guests};

use super::{ADDRESS, assert_agree, crash_in_doubt, start, start_guest};

const HEADER: &str = "idempotency-key";

/// Makes the server deduplicate the first create by its idempotency key, and returns that key.
fn honour_the_first_key(api: &Api, collection: &str) -> String {
    let key = api.wait_for(1, "POST", "/").header(HEADER).unwrap().to_owned();
    let made: HashMap<_, Value> = [(key.clone(), api.objects(collection).remove(0))].into();
    api.on("POST", "/", move |request, store| match made.get(request.header(HEADER).unwrap()) {
        Some(object) => Reply::json(201, object),
        None => store.serve(request),
    });
    key
}

#[test]
fn a_guest_gets_the_same_key_in_the_next_run() {
    let (project, api) = start_guest(guests::SENDS_KEY);
    crash_in_doubt(&project, &api, true);
    let key = honour_the_first_key(&api, "/things");

    project.apply().never_says("in doubt");
    assert_eq!(api.wait_for(2, "POST", "/").header(HEADER), Some(&*key));
    assert_eq!(api.objects("/things").len(), 1);
    assert_eq!(project.attributes("test_thing.a")["id"], "1");
}

#[test]
fn the_policys_header_gives_identical_creates_a_key_each_and_keeps_it() {
    let (project, api) = start(3, "0");
    project.append("tfbox.toml", &format!("idempotency_header = {HEADER:?}"));
    crash_in_doubt(&project, &api, true);
    honour_the_first_key(&api, "/objects");

    project.apply().never_says("in doubt");
    assert_agree(&project.instances(ADDRESS), &api, 3);
    let requests = api.requests();
    let keys: Vec<_> = requests.iter().filter_map(|request| request.header(HEADER)).collect();
    assert_eq!((keys.len(), HashSet::<_>::from_iter(&keys).len()), (4, 3));
}
