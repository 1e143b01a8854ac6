//! Cancels each operation at each of its requests, and checks what happened to the object.

use anyhow::{Result, ensure};
use tfbox_runtime::contract::Object;
use tfbox_runtime::journal::Pending;
use tfbox_runtime::value::Value;

use super::harness::{Harness, Trial};
use super::report::{Hint, Report, Verdict};
use super::resource::Resource;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operation {
    Read,
    Update,
    Delete,
    Create,
}

/// `steady` is a run that these checks never cancel, used for setup and for checking the result.
pub async fn check(
    it: &mut Resource<'_>,
    harness: &Harness,
    steady: &Trial,
    max_requests: usize,
    report: &mut Report,
) {
    // Create is tested last, since an object in doubt may conflict with later creates.
    for operation in [Operation::Read, Operation::Update, Operation::Delete, Operation::Create] {
        if operation == Operation::Update && it.updated.is_none() {
            continue;
        }
        for number in 1.. {
            let verb = format!("{operation:?}").to_lowercase();
            let mut name = format!("{} cancel at request {number} of {verb}", it.address);
            if number > max_requests {
                report.line(&name, Verdict::Needs(Hint::MoreCancels));
                break;
            }
            let round = Round { harness, steady, operation, journal: name.clone() };
            let verdict = round.play(it, number, &mut name).await;
            let Some(verdict) = verdict.transpose() else { break };
            if !report.check(&name, verdict) || !it.leftovers.is_empty() {
                return;
            }
        }
    }
}

struct Round<'a> {
    harness: &'a Harness,
    steady: &'a Trial,
    operation: Operation,
    journal: String,
}

impl Round<'_> {
    /// Cancels the operation at request `number`, and appends that request to `name`. Returns
    /// `None` if the operation sends fewer requests.
    async fn play(
        &self,
        it: &mut Resource<'_>,
        number: usize,
        name: &mut String,
    ) -> Result<Option<Verdict>> {
        if self.operation != Operation::Create {
            it.create(self.steady).await?;
        }
        let before = it.object.clone();
        let trial = self.harness.start(&self.journal).await?;
        trial.cancel_at(number);
        let result = match self.operation {
            Operation::Read => it.refresh(&trial).await,
            Operation::Update => it.change(&trial, &it.updated.clone().unwrap_or_default()).await,
            Operation::Delete => it.change(&trial, &Value::Null).await,
            Operation::Create => it.create(&trial).await,
        };
        let pending = trial.close().await?;
        note_leftovers(it, &pending);
        let Some((request, later)) = trial.cancelled_at() else {
            result?;
            it.delete(self.steady).await?;
            return Ok(None);
        };
        *name += &format!(" ({request})");
        ensure!(later == 0, "{later} more requests left after the cancel");
        let outcome = match self.operation {
            Operation::Create if !it.object.exists() => self.recover(it, &pending).await?,
            _ => self.follow_up(it, before, result.is_ok()).await?,
        };
        it.delete(self.steady).await?;
        let text = format!("nothing sent afterwards; {outcome}");
        Ok(Some(if it.leftovers.is_empty() { Verdict::Pass(text) } else { Verdict::Warn(text) }))
    }

    /// Does what the next run would do with the saved state.
    async fn follow_up(
        &self,
        it: &mut Resource<'_>,
        before: Object,
        has_finished: bool,
    ) -> Result<&'static str> {
        if self.operation == Operation::Delete {
            if !it.object.exists() {
                it.confirm_gone(self.steady, before).await?;
                return Ok("the object is deleted");
            }
            it.object = it.read(self.steady, &it.object).await?;
            it.delete(self.steady).await?;
            return Ok("the object is in state, and the next run removes it");
        }
        it.refresh(self.steady).await?;
        if let Some(updated) = it.updated.clone().filter(|_| self.operation == Operation::Update) {
            it.change(self.steady, &updated).await?;
            let change = it.pending_change(self.steady, &it.object, &updated).await?;
            ensure!(change.is_none(), "the next apply doesn't finish the update");
        }
        Ok(match (self.operation, has_finished) {
            (Operation::Create, false) => "the object is in state, as tainted",
            (Operation::Update, false) => "the object is in state, and the next run updates it",
            _ => "the object is in state",
        })
    }

    /// Reruns a create that left nothing in state.
    async fn recover(&self, it: &mut Resource<'_>, pending: &[Pending]) -> Result<&'static str> {
        const IN_DOUBT: &str = "the create is named as in doubt";
        if pending.is_empty() {
            return Ok("no write was accepted");
        }
        if pending.iter().any(|entry| entry.in_doubt) {
            return Ok(IN_DOUBT);
        }
        let next = self.harness.start(&self.journal).await?;
        let result = it.create(&next).await;
        let left = next.close().await?;
        if result.is_err() && left.iter().any(|entry| entry.in_doubt) {
            return Ok(IN_DOUBT);
        }
        result?;
        ensure!(
            next.run.tally().taken_over == 1,
            "the next run made another object, and didn't take this one over"
        );
        it.leftovers.clear();
        it.refresh(self.steady).await?;
        Ok("the object is recoverable: the next run took it over")
    }
}

fn note_leftovers(it: &mut Resource<'_>, pending: &[Pending]) {
    if !it.object.exists() {
        it.leftovers.extend(pending.iter().map(describe));
    }
}

pub fn describe(entry: &Pending) -> String {
    format!("whatever {} made while {}", entry.request, entry.operation)
}
