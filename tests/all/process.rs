//! The host holds a guest of the process contract to its terms, however it is written.

use std::time::Duration;

use tfbox_runtime::policy::Policy;
use tfbox_runtime::{Error, ErrorKind};
use tfbox_tests::{Api, Embedded, guests};

use crate::TFBOX;

async fn start(during: &str, policy: Policy) -> Embedded {
    Embedded::start(&Embedded::runtime(TFBOX), guests::SERVES, &Api::start(), during, policy)
        .await
        .unwrap()
}

#[track_caller]
fn is(error: &Error, kind: ErrorKind, text: &str) {
    assert!(error.kind() == kind && error.to_string().contains(text), "{error:?}");
}

#[tokio::test]
async fn an_answer_of_the_wrong_kind_is_the_providers_fault() {
    let error = start("mismatch", Policy::default()).await.read().await.unwrap_err();
    is(&error, ErrorKind::BadResponse, "another kind of call");
}

#[tokio::test]
async fn a_server_that_returns_fails_its_call_and_is_started_and_configured_again() {
    let guest = start("return", Policy::default()).await;
    for _ in 0..2 {
        is(&guest.read().await.unwrap_err(), ErrorKind::Trap, "`serve` returned");
    }
}

#[tokio::test]
async fn each_call_has_its_own_fuel_and_stray_answers_are_ignored() {
    let mut policy = Policy::default();
    policy.limits.fuel = Some(100_000_000);
    let guest = start("read", policy.clone()).await;
    // Together these take several times the limit.
    for read in futures_util::future::join_all((0..400).map(|_| guest.read())).await {
        assert_eq!(guest.id(&read.unwrap().new).as_deref(), Some("1"));
    }

    let error = start("spin", policy).await.read().await.unwrap_err();
    is(&error, ErrorKind::Limit, "limits.fuel");
}

#[tokio::test]
async fn a_cancel_ends_every_call_of_a_server_that_spins() {
    let guest = start("spin", Policy::default()).await;
    let cancel = async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        guest.run().cancel();
    };
    let (one, other, ()) = tokio::join!(guest.read(), guest.read(), cancel);
    assert_eq!([one, other].map(|read| read.unwrap_err().kind()), [ErrorKind::Cancelled; 2]);
}
