use super::*;
use crate::ledger::tests::ledger;

/// The claim that the change went as planned.
fn success(verb: Verb) -> Claim {
    let exists = verb != Verb::Delete;
    let (has_errors, is_legacy) = (false, false);
    Claim { fault: None, is_storable: true, exists, should_exist: exists, has_errors, is_legacy }
}

fn failure(verb: Verb) -> Claim {
    Claim { has_errors: true, exists: true, ..success(verb) }
}

/// Returns what state keeps, and the name of the objection if there is one.
fn judged(verb: Verb, claim: Claim, steps: &[&str], is_cancelled: bool) -> String {
    let Verdict { keep, objection } = of(verb, claim, &ledger(steps), is_cancelled);
    let objection = objection.map(|it| format!(", {it:?}")).unwrap_or_default();
    format!("{keep:?}{}", objection.split('(').next().unwrap())
}

#[test]
fn a_success_is_believed_and_a_failure_is_passed_on() {
    for verb in [Verb::Create, Verb::Update, Verb::Delete] {
        assert_eq!(judged(verb, success(verb), &[], false), "Reported");
        assert_eq!(judged(verb, failure(verb), &["PUT /a -> 500"], false), "Reported");
    }
}

#[test]
fn after_a_cancel_a_success_needs_a_last_write_that_went_through() {
    let after_cancel = |verb, steps| judged(verb, success(verb), steps, true);
    assert_eq!(after_cancel(Verb::Update, &["PUT /a -> 200"]), "Reported");
    assert_eq!(after_cancel(Verb::Update, &["PUT /a -> lost"]), "Prior, Cancelled");
    assert_eq!(after_cancel(Verb::Update, &["PUT /a -> 404"]), "Prior, Cancelled");
    assert_eq!(after_cancel(Verb::Update, &["PUT /a -> 200", "cut short"]), "Prior, Cancelled");
    assert_eq!(after_cancel(Verb::Delete, &["DELETE /a -> 404"]), "Reported");
    assert_eq!(after_cancel(Verb::Delete, &[]), "Prior, Cancelled");
    assert_eq!(after_cancel(Verb::Create, &["POST /a -> 201", "cut short"]), "Reported, Cancelled");
}

#[test]
fn an_sdk_v2_update_that_was_cut_short_is_not_taken_for_done() {
    let legacy = || Claim { is_legacy: true, ..failure(Verb::Update) };
    assert_eq!(judged(Verb::Update, legacy(), &["cut short"], true), "Prior, Cancelled");
    let steps = ["checkpoint", "cut short"];
    assert_eq!(judged(Verb::Update, legacy(), &steps, true), "Checkpoint, Cancelled");
    assert_eq!(judged(Verb::Update, failure(Verb::Update), &steps, true), "Reported, Cancelled");
}

#[test]
fn a_delete_that_was_denied_has_not_happened() {
    let delete = |steps| judged(Verb::Delete, success(Verb::Delete), steps, false);
    assert_eq!(delete(&["denied GET"]), "Prior, GoneAfterRefusal");
    assert_eq!(delete(&["POST /login -> 200", "denied DELETE"]), "Prior, GoneAfterRefusal");
    assert_eq!(delete(&["DELETE /a -> 204", "denied GET"]), "Reported");
}

#[test]
fn a_write_that_was_redirected_and_not_sent_on_never_arrived() {
    let update = |steps| judged(Verb::Update, success(Verb::Update), steps, false);
    assert_eq!(update(&["PUT /a -> 301 /b", "GET /b -> 200"]), "Prior, NeverArrived");
    assert_eq!(update(&["PUT /a -> 301 /b", "PUT /b -> 200"]), "Reported");
    // A later read decides whether a write that got a 302 arrived.
    assert_eq!(update(&["PUT /a -> 302 /b"]), "Reported");
    let steps = ["checkpoint", "PUT /a -> 302 /login"];
    assert_eq!(judged(Verb::Update, failure(Verb::Update), &steps, false), "Prior");
}

#[test]
fn unknown_values_never_replace_what_state_knows() {
    let unknown = |verb| Claim { fault: Some(Fault::Unknown), ..success(verb) };
    assert_eq!(judged(Verb::Update, unknown(Verb::Update), &[], false), "Prior, Invalid");
    assert_eq!(judged(Verb::Create, unknown(Verb::Create), &[], false), "Reported, Invalid");
    let malformed = Claim { is_storable: false, ..unknown(Verb::Create) };
    assert_eq!(judged(Verb::Create, malformed, &["checkpoint"], false), "Checkpoint, Invalid");
}

#[test]
fn a_create_that_returns_nothing_after_a_write_has_an_unreadable_object() {
    let nothing = || Claim { exists: false, ..success(Verb::Create) };
    assert_eq!(judged(Verb::Create, nothing(), &["POST /a -> 201"], false), "Prior, Unreadable");
    assert_eq!(judged(Verb::Create, nothing(), &[], false), "Prior, Invalid");
}

#[test]
fn a_crash_leaves_the_checkpoint_unless_a_redirect_may_have_misled_the_provider() {
    let kept = |verb, steps| without_answer(verb, &ledger(steps));
    assert_eq!(kept(Verb::Update, &[]), Keep::Prior);
    assert_eq!(kept(Verb::Update, &["checkpoint"]), Keep::Checkpoint);
    assert_eq!(kept(Verb::Update, &["PUT /a -> 302 /login", "checkpoint"]), Keep::Prior);
    assert_eq!(kept(Verb::Create, &["PUT /a -> 302 /login", "checkpoint"]), Keep::Checkpoint);
}
