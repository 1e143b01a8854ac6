//! The calls of an instance that serves many at once, from their start to their answers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio_util::sync::CancellationToken;

use super::bindings::{Event, Request, Response};
use crate::operation::{Current, Operation};

const AFTER_A_STOP: &str =
    "another operation of this provider was stopped, and this one may have shared its requests.";

pub(super) struct Inbox {
    calls: Mutex<Calls>,
    current: Arc<Current>,
    arrived: Notify,
    /// Set once the instance has retired, and nobody waits for an answer from it.
    pub(super) finished: CancellationToken,
}

#[derive(Default)]
struct Calls {
    last: u64,
    events: Vec<Event>,
    awaited: BTreeMap<u64, oneshot::Sender<Response>>,
    /// The awaited calls that have been told to stop.
    stopping: BTreeSet<u64>,
    /// A call was stopped or has crashed, and may have left a mutex locked or a goroutine running.
    is_tainted: bool,
    is_retired: bool,
}

impl Inbox {
    pub(super) fn new(current: Arc<Current>) -> Arc<Self> {
        let (calls, arrived, finished) = Default::default();
        Arc::new(Self { calls, current, arrived, finished })
    }

    /// Hands the request back if the instance has retired.
    pub(super) fn begin(
        &self,
        operation: &Arc<Operation>,
        request: Request,
    ) -> Result<(u64, oneshot::Receiver<Response>), Box<Request>> {
        let mut calls = self.calls.lock();
        if calls.is_retired {
            return Err(request.into());
        }
        calls.last += 1;
        let (call, (answer, answered)) = (calls.last, oneshot::channel());
        calls.awaited.insert(call, answer);
        self.current.add(call, operation);
        self.send(&mut calls, Event::Begin((call, request)));
        Ok((call, answered))
    }

    /// Tells the guest to stop a call. Its answer is still taken.
    pub(super) fn stop(&self, call: u64) {
        let mut calls = self.calls.lock();
        if calls.awaited.contains_key(&call) && calls.stopping.insert(call) {
            self.current.note_refusal(AFTER_A_STOP);
            self.send(&mut calls, Event::Stop(call));
            calls.is_tainted = true;
            self.retire_if_due(&mut calls);
        }
    }

    /// Stops a call whose answer nobody waits for any longer. Returns false if it was answered.
    pub(super) fn abandon(&self, call: u64) -> bool {
        self.stop(call);
        let mut calls = self.calls.lock();
        let was_awaited = calls.awaited.remove(&call).is_some();
        calls.stopping.remove(&call);
        self.retire_if_due(&mut calls);
        was_awaited
    }

    /// Returns whether the answer was awaited.
    pub(super) fn respond(&self, call: u64, response: Response) -> bool {
        let mut calls = self.calls.lock();
        let Some(answer) = calls.awaited.remove(&call) else { return false };
        if !calls.stopping.remove(&call) {
            self.current.remove(call);
        }
        calls.is_tainted |= matches!(response, Response::Crashed(_));
        self.retire_if_due(&mut calls);
        answer.send(response).is_ok()
    }

    /// Refuses further calls.
    pub(super) fn retire(&self) {
        let mut calls = self.calls.lock();
        calls.is_retired = true;
        self.retire_if_due(&mut calls);
    }

    /// A tainted instance goes on only for the calls that are healthy, since the provider's mutexes
    /// would not reach another instance.
    fn retire_if_due(&self, calls: &mut Calls) {
        if calls.is_tainted && !calls.is_retired && calls.stopping.len() == calls.awaited.len() {
            calls.is_retired = true;
            self.send(calls, Event::Retire);
        }
        if calls.is_retired && calls.awaited.is_empty() {
            self.finished.cancel();
        }
    }

    fn send(&self, calls: &mut Calls, event: Event) {
        calls.events.push(event);
        self.arrived.notify_waiters();
    }

    pub(super) fn is_retired(&self) -> bool {
        self.calls.lock().is_retired
    }

    pub(super) fn is_awaited(&self) -> bool {
        !self.calls.lock().awaited.is_empty()
    }

    /// Returns the events, and how many calls are running.
    pub(super) fn take_events(&self) -> (Vec<Event>, usize) {
        let mut calls = self.calls.lock();
        (std::mem::take(&mut calls.events), calls.awaited.len())
    }

    pub(super) async fn has_events(&self) {
        loop {
            let arrived = self.arrived.notified();
            if !self.calls.lock().events.is_empty() {
                return;
            }
            arrived.await;
        }
    }
}
