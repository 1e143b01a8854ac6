use super::Disposition::{Contested, KeepInState, Unfinished};
use super::Ended::{HostFailed, ProviderFailed, Stopped, Succeeded};
use super::*;
use crate::ledger::tests::{ledger, object};

/// Checks where the object with the id 7 goes, in a run that has a journal.
#[track_caller]
fn check(steps: &[&str], ended: Ended, expected: Disposition) {
    let ledger = ledger(steps);
    let ownership = ledger.ownership(&object("7"));
    assert!(is_its_object(ended, ownership));
    assert_eq!(of_object(ended, ownership, &ledger, true), expected, "{ended:?}");
}

#[test]
fn an_object_that_is_certainly_new_is_tainted_however_its_create_fails() {
    for ended in [Succeeded, ProviderFailed, Stopped, HostFailed] {
        check(&["POST /things -> 201 {id:7}"], ended, KeepInState);
    }
}

#[test]
fn an_object_that_nothing_shows_to_be_new_is_never_tainted() {
    check(&["PUT /things/7 -> 200"], Succeeded, KeepInState);
    for ended in [ProviderFailed, Stopped, HostFailed] {
        check(&["PUT /things/7 -> 200"], ended, Unfinished);
    }
}

#[test]
fn a_probable_object_is_tainted_only_where_the_next_run_could_not_finish_it() {
    let made = "POST /things -> 200 {id:7}";
    check(&[made, "GET /things/7 -> 200"], ProviderFailed, KeepInState);
    check(&[made, "GET /things/7 -> 503"], ProviderFailed, Unfinished);
    check(&[made], Stopped, Unfinished);
    assert_eq!(of_object(Stopped, Ownership::Probable, &ledger(&[made]), false), KeepInState);
}

#[test]
fn an_object_from_a_request_that_a_rule_calls_a_read_is_left_to_the_user() {
    check(&["SEARCH /things -> 200 {id:7}"], Stopped, Contested("SEARCH /things"));
    check(&["SEARCH /things -> 200 {id:7}"], ProviderFailed, KeepInState);
}

#[test]
fn only_proof_or_the_lack_of_any_write_rules_out_an_older_object() {
    let may_be = |steps| may_be_older(&object("7"), &ledger(steps));
    assert!(may_be(&["POST /things -> 200 {id:7}"]) && may_be(&["PUT /things/7 -> 200"]));
    assert!(!may_be(&["POST /things -> 201 {id:7}"]) && !may_be(&[]));
}

#[test]
fn an_unreadable_object_stays_out_of_state() {
    check(&["POST /things -> 201 {id:7}"], Ended::Unreadable, Disposition::Unreadable);
}

#[test]
fn a_failed_create_has_no_claim_to_an_object_that_it_only_found() {
    for steps in [&["GET /things/7 -> 200"][..], &["POST /things {id:7} -> 409"]] {
        assert!(!is_its_object(ProviderFailed, ledger(steps).ownership(&object("7"))));
    }
}

#[test]
fn a_create_with_no_object_is_in_doubt_only_if_a_write_may_have_made_one() {
    let doubt =
        |steps, ended| without_object(ended, &ledger(steps), false).map(|it| it.write.to_owned());
    assert_eq!(doubt(&["POST /a -> 400"], ProviderFailed), None);
    assert_eq!(doubt(&["file"], ProviderFailed), None);
    assert_eq!(doubt(&["POST /a -> 200", "POST /b -> lost"], Stopped).unwrap(), "POST /b");
    assert_eq!(doubt(&["POST /a -> 200"], ProviderFailed).unwrap(), "POST /a");
    // The next run replays the recorded reply.
    assert_eq!(doubt(&["POST /a -> 200"], Stopped), None);
}

#[test]
fn a_provider_that_gives_up_before_an_earlier_runs_write_leaves_that_in_doubt() {
    let ledger = ledger(&["GET /things/7 -> 200"]);
    let doubt = Doubt { write: "", is_unreadable: false };
    assert_eq!(without_object(ProviderFailed, &ledger, true), Some(doubt));
    assert_eq!(without_object(Stopped, &ledger, true), None);
}

#[test]
fn a_read_that_misses_after_a_write_blocks_another_create() {
    let ledger = ledger(&["POST /things -> 201", "GET /other/7 -> 404"]);
    assert!(without_object(ProviderFailed, &ledger, false).unwrap().is_unreadable);
}

#[test]
fn the_host_reads_a_new_object_back_only_if_nothing_has_shown_it() {
    let need = |steps, ended| read_back(&object("7"), ended, &ledger(steps));
    let made = "POST /things -> 201 {id:7}";
    let (found, missed, failed) =
        ([made, "GET /things/7 -> 200"], [made, "GET /x/7 -> 404"], [made, "GET /x/7 -> 500"]);
    assert_eq!(need(&["file"], Succeeded), ReadBack::Unnecessary);
    assert_eq!(need(&found, Succeeded), ReadBack::Unnecessary);
    assert_eq!(need(&found[..1], Succeeded), ReadBack::UntilItShows(Ownership::New));
    assert_eq!(need(&found, ProviderFailed), ReadBack::Once);
    assert_eq!(need(&failed, ProviderFailed), ReadBack::Unnecessary);
    assert_eq!(need(&missed, Stopped), ReadBack::AlreadyMissed);
    assert_eq!(need(&missed, HostFailed), ReadBack::Unnecessary);
}
