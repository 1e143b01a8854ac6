//! Retries a delete that the server refuses because something still uses the object.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Operation, Verb};
use crate::contract::bindings::tfbox::provider::host::Outlook;
use crate::observer::{ObjectId, Observer, STILL_IN_USE};
use crate::{Error, ErrorKind, text};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// How long after the run's last other change a server may still be catching up with it.
const SETTLING: Duration = Duration::from_secs(5);

/// How long a cloud may go on refusing after what used the object has let go of it, as IAM does.
const PASSING: Duration = Duration::from_secs(10);

/// The object being deleted, and the observer that knows the rest of the plan.
pub(crate) struct Deleting {
    pub(crate) object: ObjectId,
    pub(crate) observer: Arc<dyn Observer>,
}

#[derive(Default)]
pub(super) struct InUse {
    refusals: u32,
    /// When the run last stopped making changes that might free the object.
    idle_since: Option<Instant>,
    /// The observer ended the delete, because the plan has it in the wrong order.
    is_out_of_order: bool,
    /// The latest refusal that was left for the provider to deal with.
    passed_on: Option<String>,
}

impl InUse {
    /// Records a refusal, and returns for how long each has come while the run was idle.
    fn time_idle(&mut self, is_idle: bool) -> Duration {
        self.idle_since = is_idle.then(|| self.idle_since.unwrap_or_else(Instant::now));
        self.idle_since.map(|since| since.elapsed()).unwrap_or_default()
    }
}

impl Operation {
    /// Returns when the delete is worth trying again, and ends the operation if it never will be.
    pub(crate) async fn still_in_use(&self, by: &str, outlook: Outlook) {
        let by = self.quote_refusal(by);
        let has_hope = outlook != Outlook::Staying || self.context.run.has_a_change_under_way(self);
        self.status.refused_as_in_use(&by);
        self.ledger.lock().answered(None);
        self.ledger.lock().set_stalled(outlook != Outlook::Leaving);
        let (refusals, idle) = {
            let mut it = self.in_use.lock();
            it.refusals = it.refusals.saturating_add(1);
            (it.refusals - 1, it.time_idle(!has_hope))
        };

        if outlook != Outlook::Leaving
            && let Some(error) = self.check_order(&by).await
        {
            return self.end_with(error).await;
        }
        if idle >= SETTLING {
            let advice = "Nothing else in this run is changing, so waiting can't help. Remove or \
                          change what uses it, and apply again.";
            return self.end_with(self.stays_in_use(&by, advice)).await;
        }
        let ceiling = if has_hope { LONGEST_PAUSE } else { SETTLING / 4 };
        self.stand_aside(FIRST_PAUSE.saturating_mul(1 << refusals.min(8)).min(ceiling)).await;
    }

    /// Notes a refusal that the provider is to get, since it may pass, or the provider may know how to
    /// free the object. The operation ends only for a repair, once the refusals have gone on while
    /// nothing else was changing.
    pub(crate) async fn refused_as_in_use(&self, by: &str) {
        let by = self.quote_refusal(by);
        self.ledger.lock().set_stalled(true);
        let is_idle = !self.context.run.has_a_change_under_way(self);
        let has_lasted = {
            let mut it = self.in_use.lock();
            it.passed_on = Some(by.clone());
            it.time_idle(is_idle) >= PASSING
        };
        if has_lasted
            && self.deleting.get().is_some_and(|it| it.observer.repairs_order())
            && let Some(error) = self.check_order(&by).await
        {
            self.end_with(error).await;
        }
    }

    /// Call this when a later write gets any other answer.
    pub(crate) fn forget_refusal(&self) {
        self.in_use.lock().passed_on = None;
    }

    /// Returns the error for a delete that its provider has given up, if the plan's order explains it.
    pub(crate) async fn explain_failed_delete(&self) -> Option<Error> {
        let by = self.in_use.lock().passed_on.take()?;
        self.stop.unless_stopping(self.check_order(&by)).await?
    }

    async fn check_order(&self, by: &str) -> Option<Error> {
        let Deleting { object, observer } = self.deleting.get()?;
        let advice = observer.refused(object).await?;
        self.in_use.lock().is_out_of_order = true;
        Some(self.stays_in_use(by, &advice))
    }

    pub(crate) fn was_out_of_order(&self) -> bool {
        self.in_use.lock().is_out_of_order
    }

    /// Returns whether this operation may yet free an object that another one is deleting.
    pub(super) fn is_changing_things(&self) -> bool {
        matches!(self.label.verb, Verb::Create | Verb::Update | Verb::Delete)
            && !self.ledger.lock().is_stalled()
    }

    fn quote_refusal(&self, by: &str) -> String {
        text::line(&self.masker().mask(by, 2000), 500)
    }

    fn stays_in_use(&self, by: &str, advice: &str) -> Error {
        let detail =
            format!("The server refused, and the object stays in state:\n  {by}\n\n{advice}");
        Error::new(ErrorKind::InUse, format!("{STILL_IN_USE}: {}", self.label), detail)
    }

    async fn end_with(&self, error: Error) {
        self.stop.fail(error);
        std::future::pending().await
    }

    /// Releases the locks and the write turn while it waits, since the change that frees the object
    /// may need them.
    async fn stand_aside(&self, pause: Duration) {
        let locks = self.context.locks.joined_by(self.id);
        self.context.locks.leave_all(self.id);
        let had_turn = self.turn.lock().take().is_some();
        {
            let _waiting = self.status.wait("waiting until nothing uses it".into());
            self.sleep(pause).await;
        }
        if had_turn {
            self.take_turn_to_write().await;
        }
        for name in locks {
            if let Err(refusal) = self.lock(&name).await {
                self.stop.fail(Error::host("take a lock again", refusal));
                return std::future::pending().await;
            }
        }
    }
}
