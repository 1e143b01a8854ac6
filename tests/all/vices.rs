//! Whatever a guest does, its operation ends with a typed error and an accurate state, and the next
//! operation works.

use std::time::Duration;

use serde_json::json;
use tfbox_runtime::policy::Policy;
use tfbox_runtime::{ApplyError, Error, ErrorKind, Provider, Run};
use tfbox_tests::{Api, Embedded, Reply, Signal, TIMEOUT, guests};

use crate::{TFBOX, project};

const SECOND: Duration = Duration::from_secs(1);

fn policy(change: impl FnOnce(&mut Policy)) -> Policy {
    let mut policy = Policy::default();
    (policy.timeouts.default, policy.timeouts.grace) = (TIMEOUT, TIMEOUT);
    change(&mut policy);
    policy
}

fn brief_create() -> Policy {
    policy(|policy| policy.timeouts.create = Some(SECOND))
}

async fn start(guest: &str, api: &Api, during: &str, policy: Policy) -> Embedded {
    Embedded::start(&Embedded::runtime(TFBOX), guest, api, during, policy).await.unwrap()
}

/// Returns a failed create's error. Asserts that it left no object, and that the provider still
/// works.
async fn failed_create(guest: &str, api: &Api, policy: Policy) -> Error {
    let guest = start(guest, api, "create", policy).await;
    let stopped = guest.create("new").await.unwrap_err();
    assert_eq!(guest.id(&stopped.keep), None);
    assert_eq!(guest.id(&guest.read().await.unwrap().new).as_deref(), Some("1"));
    stopped.error
}

/// Cancels the guest's run as a request arrives, and only then answers it.
fn cancel_at(api: &Api, guest: &Embedded, method: &str, path: &str, status: u16) {
    let run = guest.run().clone();
    api.on(method, path, move |_, _| {
        run.cancel();
        Reply::json(status, &json!({ "id": "7" }))
    });
}

#[track_caller]
fn is(error: &Error, kind: ErrorKind, text: &str) {
    assert!(error.kind() == kind && error.to_string().contains(text), "{error:?}");
}

/// Rust can't write a start function, so this adds a module that has one to a component.
fn spins_at_start() -> Vec<u8> {
    const MODULE: u8 = 1;
    const INSTANCE: u8 = 2;
    let mut component = std::fs::read(guests::SPINS).unwrap();
    let (mut sections, mut modules) = (&component[8..], 0);
    while let [kind, rest @ ..] = sections {
        let digits = 1 + rest.iter().position(|byte| *byte < 0x80).unwrap();
        let size =
            rest[..digits].iter().rfold(0, |size, byte| size << 7 | usize::from(byte & 0x7f));
        modules += u8::from(*kind == MODULE);
        sections = &rest[digits + size..];
    }
    let module = wat::parse_str(include_str!("../guests/spins_at_start.wat")).unwrap();
    component.extend([MODULE, module.len() as u8].into_iter().chain(module));
    component.extend([INSTANCE, 4, 1, 0, modules, 0]);
    component
}

#[tokio::test]
async fn a_guest_that_spins_in_its_start_function_meets_the_deadline() {
    let policy = policy(|policy| policy.timeouts.default = SECOND);
    let runtime = Embedded::runtime(TFBOX);
    let loaded = Provider::load(&runtime, &Run::new(), "test", spins_at_start(), policy).await;
    is(&loaded.err().unwrap(), ErrorKind::Deadline, "loading provider test");
}

#[test]
fn a_run_that_is_cancelled_while_a_guest_starts_never_starts_the_engine() {
    let project = project();
    project.write("guest.wasm", spins_at_start());
    project.sandbox("acme/test", "./guest.wasm");

    let apply = project.tfbox("apply -auto-approve").env("TFBOX_RUN_TIMEOUT", "2s");
    apply.finish().exited(124).says("cancelled before it began");
}

#[test]
fn a_guest_that_spins_in_configure_is_cancelled() {
    let project = project();
    let api = Api::start();
    let settings = json!({ "during": "configure", "report_to": api.url() }).to_string();
    let call = project.tfbox("call").arg(guests::SPINS).arg("create").arg("test_thing");
    let call = call.arg("--provider").arg(settings).arg("--allow-host").arg(api.url());
    let call = call.arg("--input").arg(r#"{"config": {}}"#).spawn();
    api.wait_for(1, "GET", "/misbehaving");

    call.signal(Signal::INT);
    call.wait().exited(130).says("cancelled while configuring");
}

#[tokio::test]
async fn a_guest_that_spins_or_sleeps_meets_the_deadline() {
    for guest in [guests::SPINS, guests::SLEEPS] {
        let error = failed_create(guest, &Api::start(), brief_create()).await;
        is(&error, ErrorKind::Deadline, "timeouts.create");
    }
}

#[tokio::test]
async fn a_guest_that_sleeps_is_cancelled_with_no_grace() {
    let api = Api::start();
    let guest = start(guests::SLEEPS, &api, "create", policy(|_| {})).await;
    cancel_at(&api, &guest, "GET", "/misbehaving", 200);

    let stopped = tokio::time::timeout(TIMEOUT / 2, guest.create("new")).await.unwrap();
    is(&stopped.unwrap_err().error, ErrorKind::Cancelled, "creating test_thing");
    is(&guest.read().await.unwrap_err(), ErrorKind::Cancelled, "reading test_thing");
}

#[tokio::test]
async fn a_guest_that_retries_forever_meets_the_deadline_which_gives_the_cause() {
    let api = Api::start();
    api.on("GET", "/busy", |_, _| Reply::empty(503).after(SECOND / 20));
    let error = failed_create(guests::RETRIES_FOREVER, &api, brief_create()).await;
    is(&error, ErrorKind::Deadline, "/busy (attempt ");
    is(&error, ErrorKind::Deadline, "last result: 503");
}

#[tokio::test]
async fn a_guest_that_retries_forever_sends_nothing_after_the_cancel() {
    let api = Api::start();
    let guest = start(guests::RETRIES_FOREVER, &api, "create", policy(|_| {})).await;
    cancel_at(&api, &guest, "GET", "/busy", 503);

    is(&guest.create("new").await.unwrap_err().error, ErrorKind::Cancelled, "");
    assert_eq!(api.requests().len(), 2);
}

#[tokio::test]
async fn fuel_runs_out_at_the_same_point_every_time() {
    let mut counts = Vec::new();
    for _ in 0..3 {
        let api = Api::start();
        let policy = policy(|policy| policy.limits.fuel = Some(1_000_000));
        let error = failed_create(guests::RETRIES_FOREVER, &api, policy).await;
        is(&error, ErrorKind::Limit, "limits.fuel");
        counts.push(api.requests().len());
    }
    assert!(counts[0] > 10 && counts.iter().all(|count| *count == counts[0]), "{counts:?}");
}

#[tokio::test]
async fn a_guest_that_ignores_the_cancel_sends_no_more_and_its_success_is_not_believed() {
    let api = Api::start();
    let guest = start(guests::IGNORES_CANCEL, &api, "nothing", policy(|_| {})).await;
    cancel_at(&api, &guest, "POST", "/things", 201);

    let ApplyError { error, keep, .. } = *guest.create("new").await.unwrap_err();
    is(&error, ErrorKind::Cancelled, "");
    assert_eq!(guest.id(&keep).as_deref(), Some("7"));
    assert_eq!(api.writes(), ["POST /things"]);
}

#[tokio::test]
async fn a_delete_that_was_refused_after_the_cancel_is_not_believed() {
    for (status, is_gone) in [(409, false), (500, false), (200, true), (404, true)] {
        let api = Api::start();
        let guest = start(guests::CLAIMS_DELETE, &api, "delete", policy(|_| {})).await;
        cancel_at(&api, &guest, "DELETE", "/things", status);

        let kept = guest.delete().await.map_or_else(|stopped| stopped.keep, |done| done.new);
        assert_eq!(guest.id(&kept).is_none(), is_gone, "{status}");
        assert_eq!(guest.run().tally().deleted, usize::from(is_gone));
    }
}

#[tokio::test]
async fn an_endless_body_meets_its_cap_and_a_dripping_one_the_deadline() {
    let api = Api::start();
    api.on("GET", "/body", |_, _| Reply::new(200, vec![0; 4096]).endless());
    let capped = policy(|policy| policy.limits.body = 1 << 20);
    is(&failed_create(guests::READS_ANY_BODY, &api, capped).await, ErrorKind::Trap, "limits.body");

    api.on("GET", "/body", |_, _| Reply::new(200, vec![0; 4096]).drip(SECOND / 10));
    let error = failed_create(guests::READS_ANY_BODY, &api, brief_create()).await;
    is(&error, ErrorKind::Deadline, "/body");
}

#[tokio::test]
async fn a_guest_that_hoards_memory_meets_its_cap() {
    let policy = policy(|policy| policy.limits.memory = 32 << 20);
    let error = failed_create(guests::HOARDS_MEMORY, &Api::start(), policy).await;
    is(&error, ErrorKind::Limit, "limits.memory");
}

#[tokio::test]
async fn a_guest_that_overflows_its_stack_traps() {
    let error = failed_create(guests::OVERFLOWS_STACK, &Api::start(), policy(|_| {})).await;
    is(&error, ErrorKind::Trap, "call stack exhausted");
}

#[test]
fn a_flood_of_log_lines_is_cut_off_and_the_operation_goes_on() {
    let project = project();
    let call = project.tfbox("call").arg(guests::FLOODS_LOG).arg("create").arg("test_thing");
    let call = call.arg(r#"--provider={"during": "create"}"#).arg(r#"--input={"config": {}}"#);

    let call = call.env("TF_LOG", "warn").succeeds();
    assert_eq!(call.json()["state"]["id"], "1");
    assert_eq!(call.stderr.matches("passed limits.log").count(), 1);
    assert!(call.stderr.len() < 5 << 20, "{} bytes", call.stderr.len());
}

#[tokio::test]
async fn a_guest_that_traps_after_its_write_keeps_its_checkpoint() {
    let api = Api::start();
    let guest = start(guests::TRAPS_AFTER_WRITE, &api, "nothing", policy(|_| {})).await;

    let stopped = guest.create("checkpoint").await.unwrap_err();
    is(&stopped.error, ErrorKind::Trap, "creating test_thing");
    assert_eq!(guest.id(&stopped.keep).as_deref(), Some("1"));
    guest.read().await.unwrap();
}

#[tokio::test]
async fn a_checkpoint_counts_only_once_the_server_has_accepted_the_create() {
    for (was_there, kept) in [(true, None), (false, Some("wanted"))] {
        let api = Api::start();
        if was_there {
            api.insert("/things/wanted", json!({ "owner": "someone else" }));
        }
        let guest = start(guests::CHECKPOINTS_EARLY, &api, "nothing", policy(|_| {})).await;
        cancel_at(&api, &guest, "GET", "/waiting", 200);

        let stopped = guest.create("new").await.unwrap_err();
        assert_eq!(guest.id(&stopped.keep).as_deref(), kept);
    }
}
