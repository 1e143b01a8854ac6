use std::sync::Arc;

use sha2::{Digest, Sha256};
use tempfile::TempDir;
use tfbox_value::Type;

use super::*;
use crate::catalog::ResourceType;
use crate::journal::{Earlier, Intent, Journal, NoState, WriteOutcome};

const WRITE: &str = "POST /things";

/// Begins a create with this `plan`, in a new run on the journal in `folder`.
async fn begin(folder: &TempDir, plan: &str) -> (Recording, Earlier) {
    let state = Type::Object(Default::default());
    let resource = ResourceType { state, identity: None, host_timeouts: true, shows_id: true };
    let intent = Intent {
        provider: "p",
        label: "creating t".into(),
        type_name: "t",
        resource: &Arc::new(resource),
        create: Some([b"", plan.as_bytes()]),
    };
    let journal = Journal::new(folder.path(), "state", NoState);
    journal.begin(intent, &Arc::default()).await.unwrap()
}

/// Returns a journal that has a crashed create, with one write that ended in `outcome`.
async fn crashed(outcome: WriteOutcome, is_repeatable: bool) -> TempDir {
    let folder = TempDir::new().unwrap();
    let (recording, _) = begin(&folder, "plan").await;
    let place = recording.add_write(&Sha256::digest(WRITE), WRITE, is_repeatable).unwrap();
    let reply = http::Response::builder().status(201).body("the reply".into()).unwrap();
    recording.answered(place, outcome, Some(&reply));
    recording.open.log.release().await.unwrap();
    folder
}

/// `write` is a summary, and may have a body after ` =`.
fn decide(recording: &Recording, write: &str, is_repeatable: bool) -> String {
    let sending = Sending {
        digest: &Sha256::digest(write),
        with_slash: &|| Sha256::digest(format!("{write}/")).into(),
        summary: write.split(" =").next().unwrap(),
        place: "",
        body: &[],
        is_repeatable,
    };
    match recording.replay_decision(&sending) {
        ReplayDecision::Send => "send".into(),
        ReplayDecision::Replay(reply) => format!("{} {:?}", reply.status(), reply.body()),
        ReplayDecision::Refuse(why) => why,
    }
}

#[tokio::test]
async fn an_accepted_write_is_answered_from_the_journal_once() {
    let folder = crashed(WriteOutcome::Accepted, false).await;
    let (recording, earlier) = begin(&folder, "plan").await;
    assert!(matches!(earlier, Earlier::Writes));
    assert_eq!(decide(&recording, WRITE, false), r#"201 Created b"the reply""#);
    assert_eq!(decide(&recording, WRITE, false), "send");
}

#[tokio::test]
async fn a_write_in_doubt_is_sent_again_only_if_that_is_safe() {
    let folder = crashed(WriteOutcome::InDoubt, false).await;
    assert!(matches!(begin(&folder, "plan").await.1, Earlier::Doubt));

    let folder = crashed(WriteOutcome::InDoubt, true).await;
    let (recording, earlier) = begin(&folder, "plan").await;
    assert!(matches!(earlier, Earlier::Writes));
    assert_eq!(decide(&recording, WRITE, true), "send");

    // The policy's idempotency header may have been removed since.
    let folder = crashed(WriteOutcome::InDoubt, true).await;
    let (recording, _) = begin(&folder, "plan").await;
    let refusal = decide(&recording, WRITE, false);
    assert!(refusal.contains("in doubt: POST /things"), "{refusal}");
    assert!(refusal.contains(&format!("journal entry {}", recording.entry())), "{refusal}");
}

#[tokio::test]
async fn a_write_that_was_refused_leaves_nothing_to_replay() {
    let folder = crashed(WriteOutcome::Refused, false).await;
    let (recording, earlier) = begin(&folder, "plan").await;
    assert!(matches!(earlier, Earlier::Nothing));
    assert_eq!(decide(&recording, WRITE, false), "send");
}

#[tokio::test]
async fn a_provider_that_takes_another_path_than_before_is_stopped() {
    let folder = crashed(WriteOutcome::Accepted, false).await;
    let (recording, _) = begin(&folder, "plan").await;
    assert!(decide(&recording, "POST /others", true).contains("in doubt: POST /things"));
}

#[tokio::test]
async fn the_same_write_under_another_plan_is_left_to_the_user() {
    let folder = crashed(WriteOutcome::Accepted, false).await;
    let (recording, earlier) = begin(&folder, "another plan").await;
    assert!(matches!(earlier, Earlier::Nothing));
    assert_eq!(decide(&recording, "POST /things =another body", false), "send");
    assert_eq!(decide(&recording, WRITE, true), "send");
    assert!(decide(&recording, WRITE, false).contains("in doubt: POST /things"));
}

#[tokio::test]
async fn an_unreadable_object_blocks_every_create_at_its_address() {
    let folder = crashed(WriteOutcome::Accepted, false).await;
    let (earlier, _) = begin(&folder, "plan").await;
    earlier.set_unreadable(true);
    earlier.open.log.release().await.unwrap();
    let (recording, _) = begin(&folder, "another plan").await;
    let refusal = decide(&recording, "POST /things =another body", false);
    assert!(refusal.contains("can't be read") && refusal.contains("delete it and settle"));
    assert_eq!(decide(&recording, "POST /others", false), "send");
}
