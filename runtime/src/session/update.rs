//! An update, from start to finish.

use tfbox_value::msgpack;

use super::arrival::{self, Sign};
use super::change::{Change, Ending, done};
use super::messages;
use crate::Error;
use crate::contract::Object;
use crate::ledger::Redirect;

pub(super) async fn run(change: &Change<'_>, has_new_timeouts: bool) -> Ending {
    let answer = if has_new_timeouts && changes_nothing_else(change) {
        // The provider never sees the host's `timeouts` block, so it has nothing to do.
        change.operation.supervise(async { Ok(done(change.request.planned.clone())) }).await
    } else {
        change.carry_out().await
    };
    let mut ending = change.judge(answer);

    if let Some(redirect) = change.redirect_to_confirm(&ending) {
        let has_arrived = has_arrived(change, &redirect, ending.object.as_ref()).await;
        if let Some(error) = messages::unless_arrived(change, &redirect, has_arrived) {
            ending = Ending { object: None, answer: Err(error) };
        }
    }

    change.settle_writes(&ending);
    if let Some(recording) = change.operation.recording.get().filter(|_| ending.is_success()) {
        recording.forget();
    }
    ending
}

fn changes_nothing_else(change: &Change<'_>) -> bool {
    let decode = |value| msgpack::decode(value, &change.resource.state).ok();
    decode(&change.request.prior)
        .is_some_and(|it| Some(it) == decode(&change.request.planned.state))
}

/// A provider's read echoes whatever it doesn't refresh. So a read that starts from the `new`
/// object can only show what did not change, and one from the prior object only what did.
async fn has_arrived(
    change: &Change<'_>,
    redirect: &Redirect,
    new: Option<&Object>,
) -> Result<bool, Error> {
    let prior = change.prior();
    let (before, planned) = (change.decode(&prior), change.decode(&change.request.planned));
    let mut signs = Vec::new();
    for (start, reliable) in [(new.unwrap_or(&prior), Sign::Unmade), (&prior, Sign::Made)] {
        let Some(found) = change.look_up(start).await?.object else { return Ok(false) };
        signs.extend(arrival::of_update(&before, &planned, &change.decode(&found), reliable));
        if signs.contains(&Sign::Unmade) || signs.contains(&Sign::Made) {
            return Ok(!signs.contains(&Sign::Unmade));
        }
    }
    // What remains is a change that no read shows, such as a new password.
    Ok(redirect.leads_to_result() && !signs.contains(&Sign::Missing))
}
