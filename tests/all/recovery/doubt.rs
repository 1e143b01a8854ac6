//! Tests of `tfbox recover`, and of a create that is blocked until its doubt is settled.

use tfbox_tests::Reply;

use super::{ADDRESS, APPLY, assert_agree, crash_in_doubt, journal_text, listed, start};

#[test]
fn a_create_in_doubt_is_refused_alone_until_it_is_given_its_id() {
    let (project, api) = start(3, "count.index");
    let entry = crash_in_doubt(&project, &api, true);

    let apply = project.tfbox(APPLY).fails();
    apply.says(&format!("in doubt: POST {}/objects", api.url()));
    apply.says(&format!("tfbox recover {entry} --id ID"));
    assert_eq!((project.instances(ADDRESS).len(), api.objects("/objects").len()), (2, 3));

    project.tfbox(&format!("recover {entry} --id 2")).fails().says("State already holds that id");
    project.tfbox(&format!("recover {entry} --id 99")).succeeds();
    project.tfbox(APPLY).fails().says("No object has the id 99");
    project.tfbox(&format!("recover {entry} --id 1")).succeeds();
    project.apply().says("took over 1 object");
    assert_agree(&project.instances(ADDRESS), &api, 3);
    project.assert_no_changes();
}

#[test]
fn a_create_that_did_not_happen_is_sent_once_it_is_settled_as_absent() {
    let (project, api) = start(1, "0");
    let entry = crash_in_doubt(&project, &api, false);

    project.tfbox("recover other --absent").fails().says("no such entry");
    project.tfbox(&format!("recover {entry} --absent")).succeeds();
    project.apply().never_says("in doubt");
    assert_agree(&project.instances(ADDRESS), &api, 1);
}

#[test]
fn listing_changes_nothing() {
    let (project, api) = start(1, "0");
    let entry = crash_in_doubt(&project, &api, true);
    let before = (journal_text(&project), api.requests().len());

    let [doubt] = &listed(&project, "in_doubt")[..] else { panic!("not one entry") };
    assert_eq!(doubt["request"], format!("POST {}/objects", api.url()));
    assert_eq!(doubt["operation"], "creating restapi_object");
    assert_eq!(doubt["blocks"], true);
    project.tfbox("recover").input("no\n").succeeds().says(&format!("recover {entry} --absent"));
    let elsewhere = project.tfbox("-chdir=../work recover").succeeds();
    elsewhere.says(&format!("-chdir=../work recover {entry} --absent"));
    assert_eq!((journal_text(&project), api.requests().len()), before);
}

#[test]
fn on_a_terminal_it_asks() {
    let (project, api) = start(1, "0");
    let answer = |keys: &str| {
        let mut recover = project.tfbox("recover").spawn_on_terminal();
        recover.wait_for_output("Did it create an object?");
        recover.type_in(keys);
        recover.wait().exited(0)
    };
    crash_in_doubt(&project, &api, false);
    answer("what?\nskip\n").never_says("settled");
    answer("no\n").says("it is forgotten");

    crash_in_doubt(&project, &api, true);
    answer("yes\n1\n").says("takes it over");
    project.apply();
    assert_agree(&project.instances(ADDRESS), &api, 1);
}

#[test]
fn one_object_cannot_settle_two_entries() {
    let (project, api) = start(2, "0");
    api.on("POST", "/", |request, store| {
        drop(store.serve(request));
        Reply::disconnect()
    });
    project.tfbox(APPLY).fails().says("2 writes in doubt");
    let doubts = listed(&project, "in_doubt");
    let settle = |doubt: usize, id| {
        project.tfbox("recover").arg(doubts[doubt]["entry"].as_str().unwrap()).arg("--id").arg(id)
    };

    settle(0, "1").succeeds();
    settle(1, "1").fails().says("already has that object");
    settle(1, "2").succeeds();
    project.apply();
    assert_agree(&project.instances(ADDRESS), &api, 2);
}
