//! The next run takes over the objects that an interrupted run created.

use tfbox_tests::{Api, HttpBackend, Project, Reply, guests, on_both_engines};

use super::{
    ADDRESS, APPLY, assert_agree, configure, crash, crash_after, journal_files, listed, start,
    start_guest,
};

on_both_engines!(answered_creates_are_taken_over_from_any_checkout_that_has_the_journal);

fn answered_creates_are_taken_over_from_any_checkout_that_has_the_journal(project: Project) {
    for is_fresh in [false, true] {
        let (api, backend) = (Api::start(), HttpBackend::start());
        let check_out = || {
            let checkout = project.sibling();
            configure(&checkout, &api, 5, "count.index");
            backend.serve(&checkout);
            checkout.init();
            checkout
        };
        let first = check_out();
        crash_after(&first, &api, 3);
        backend.unlock();
        let unsaved = 3 - backend.instances().len();
        assert_eq!(listed(&first, "recoverable").len(), unsaved);

        let fresh = is_fresh.then(check_out);
        let apply = fresh.as_ref().unwrap_or(&first).tfbox(APPLY);
        let apply = apply.env("TFBOX_JOURNAL_DIR", first.outside("journal")).succeeds();
        apply.says(&format!("took over {unsaved} object"));
        assert_agree(&backend.instances(), &api, 5);
        assert!(journal_files(&first).iter().all(|file| file.ends_with("key")));
    }
}

#[test]
fn a_create_resumes_from_its_checkpoint() {
    let (project, api) = start(1, "0");
    project.edit("provider.tf", "write_returns_object = true", "");
    project.edit("main.tf", "n = 0", r#"id = "a""#);
    api.on("GET", "/", |_, _| Reply::hang());
    crash(&project, &api, |_| drop(api.wait_for(1, "GET", "/objects/a")));

    project.apply().says("took over 1 object");
    assert_eq!(api.writes(), ["POST /objects"]);
    assert_eq!(project.attributes(ADDRESS)["create_response"], r#"{"id":"a"}"#);
    project.assert_no_changes();
}

#[test]
fn an_object_that_is_gone_is_made_again_and_one_that_cannot_be_read_is_not() {
    let (project, api) = start(2, "count.index");
    crash_after(&project, &api, 1);
    api.on("GET", "/", |_, _| Reply::empty(403));
    project.tfbox(APPLY).fails().says("to take it over");
    assert_eq!((project.instances(ADDRESS).len(), api.objects("/objects").len()), (1, 2));

    api.behave();
    api.with_store(|store| store.remove("/objects/1"));
    project.apply().says("is gone, so this run made a new one").never_says("took over");
    assert_agree(&project.instances(ADDRESS), &api, 2);
}

#[test]
fn a_guest_that_never_checkpoints_gets_the_recorded_reply_if_the_object_is_still_there() {
    for (is_gone, id, writes) in [(false, "1", 1), (true, "2", 2)] {
        let (project, api) = start_guest(guests::NEVER_CHECKPOINTS);
        api.on("GET", "/ready", |_, _| Reply::hang());
        crash(&project, &api, |_| drop(api.wait_for(1, "GET", "/ready")));
        if is_gone {
            api.with_store(|store| store.remove("/things/1"));
        }

        project.apply();
        assert_eq!(project.attributes("test_thing.a")["id"], id);
        assert_eq!(api.writes().len(), writes);
    }
}

#[test]
fn a_guest_that_traps_after_its_write_makes_no_second_object() {
    let (project, api) = start_guest(guests::TRAPS_AFTER_WRITE);
    for _ in 0..2 {
        project.tfbox(APPLY).fails().says("crashed").says("in doubt: POST");
    }
    assert_eq!(api.writes(), ["POST /things"]);

    let mended = guests::NEVER_CHECKPOINTS;
    project.edit("tfbox.toml", guests::TRAPS_AFTER_WRITE, mended);
    project.apply().says("took over 1 object");
    assert_eq!(api.writes(), ["POST /things"]);
}

#[test]
fn a_second_crash_loses_nothing_that_the_first_left() {
    let (project, api) = start(4, "0");
    crash_after(&project, &api, 2);
    crash_after(&project, &api, 1);

    project.apply().says("took over 3 objects");
    assert_agree(&project.instances(ADDRESS), &api, 4);
}

#[test]
fn the_same_request_under_a_changed_configuration_is_not_sent_again() {
    let (project, api) = start(2, "count.index");
    crash_after(&project, &api, 1);
    project.edit("provider.tf", "uri", "bearer_token = \"rotated\"\nuri");

    project.tfbox(APPLY).fails().says("in doubt: POST").says("--id ID");
    assert_eq!(api.objects("/objects").len(), 2);
}
