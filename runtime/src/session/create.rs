//! A create, from start to finish. The journal makes it happen once, however often it is run.

use std::sync::Arc;
use std::time::Duration;

use super::change::{Change, Ending, Lookup, done};
use super::disposition::{self, Disposition, Ended, ReadBack};
use super::siblings::Kind;
use super::{arrival, messages, planned};
use crate::contract::{ApplyRequest, ApplyResponse, Object};
use crate::journal::{Earlier, Ownership, Recording};
use crate::ledger::Redirect;
use crate::observer::{Action, ObjectId};
use crate::{Error, catalog, text};

/// Only a wrong configuration makes the read of a new object fail, so it is given little time.
const READ_BACK_TIMEOUT: Duration = Duration::from_secs(5);

/// A new object may take a while to become visible, so it is read after each of these pauses.
const READ_BACK_PAUSES_MS: [u64; 7] = [0, 250, 500, 1000, 2000, 4000, 8000];

/// A new object that a read did not find.
#[derive(Default)]
struct Miss {
    /// The request that missed, if the read was the host's own.
    request: Option<String>,
}

pub(super) async fn run(change: &Change<'_>) -> Ending {
    let mut ending = change.judge(carry_out(change).await);
    if let Some(error) = check_result(change, &ending).await {
        ending.answer = Err(error);
    }
    change.settle_writes(&ending);
    ending.object = close_entry(change, ending.object.take(), Ended::of(&ending.answer));

    if let Some((observer, new)) = change.observer.zip(ending.object.as_ref()) {
        let place = change.place(new, Action::Create).await;
        observer.created(&ObjectId::of(&change.request.type_name, &new.state), place);
    }
    ending
}

/// Calls the provider, unless the object that an interrupted run made can be taken over.
async fn carry_out(change: &Change<'_>) -> Result<ApplyResponse, Error> {
    change.wait_for_turn().await?;
    let planned = planned::without_timeouts(&change.request.planned.state);
    let identity = [change.pool.whole_configuration(), &planned];
    if let Some((recording, earlier)) = change.begin_entry(Some(identity)).await?
        && !matches!(earlier, Earlier::Nothing)
    {
        if let Some(response) = take_over(change, recording, &earlier).await? {
            return Ok(response);
        }
        if recording.is_unreadable() {
            return Err(messages::unreadable(change, earlier.object(), None));
        }
        recording.forget();
        change.operation.ledger.lock().start_afresh();
        change.operation.status.note(messages::made_again(change, earlier.object()));
    }
    change.call_provider(change.request.clone()).await
}

/// Continues what an interrupted run began. Returns `None` if the object that it made is gone.
async fn take_over(
    change: &Change<'_>,
    recording: &Recording,
    earlier: &Earlier,
) -> Result<Option<ApplyResponse>, Error> {
    let can_resume = change.operation.context.capabilities().resume_create;
    match earlier {
        Earlier::Nothing => Ok(None),
        Earlier::Doubt => Err(messages::in_doubt(recording, "")),
        Earlier::Writes => replay(change, recording).await,
        Earlier::Object { object, finished } => match find(change, recording, object).await? {
            Some(found) if *finished || can_resume => {
                resume(change, recording, found, !finished).await.map(Some)
            }
            Some(_) => replay(change, recording).await,
            None => Ok(None),
        },
        Earlier::Id(id) => match find(change, recording, &planned::with_id(change, id)).await? {
            Some(found) => resume(change, recording, found, can_resume).await.map(Some),
            None => {
                recording.contest();
                let reason =
                    format!("No object has the id {} that was given.", text::line(id, 200));
                Err(messages::in_doubt(recording, &reason))
            }
        },
    }
}

/// Runs the create again, while the gateway answers its writes from the journal. Returns `None` if
/// the object that those writes made is gone.
async fn replay(
    change: &Change<'_>,
    recording: &Recording,
) -> Result<Option<ApplyResponse>, Error> {
    let (ledger, limits) = (&change.operation.ledger, &change.operation.context.policy.limits);
    let answer = change.call_provider(change.request.clone()).await;
    let reported = answer.as_ref().ok().and_then(|response| {
        let mut new = response.new.clone();
        (change.resource.make_storable(&mut new, limits).is_ok() && new.exists()).then_some(new)
    });
    let Some(object) = reported.or_else(|| ledger.lock().checkpoint().cloned()) else {
        return answer.map(Some);
    };

    // Until the object is found, a failure must taint nothing.
    ledger.lock().set_disowned(true);
    claim(recording, &object)?;
    let was_replayed = ledger.lock().was_replayed();
    if was_replayed && find(change, recording, &object).await?.is_none() {
        return Ok(None);
    }
    ledger.lock().set_disowned(false);
    ledger.lock().inherit(was_replayed.then(|| recording.inherited()));
    answer.map(Some)
}

/// Makes `found` this create's object, and has the provider finish it if it `has_work_left`.
async fn resume(
    change: &Change<'_>,
    recording: &Recording,
    found: Object,
    has_work_left: bool,
) -> Result<ApplyResponse, Error> {
    claim(recording, &found)?;
    recording.skip_earlier_writes();
    change.operation.ledger.lock().inherit(Some(recording.inherited()));
    change.operation.ledger.lock().set_checkpoint(found.clone());
    if has_work_left {
        let request = ApplyRequest { resume: Some(found), ..(*change.request).clone() };
        return change.call_provider(Arc::new(request)).await;
    }
    let state = planned::completed_by(change, &found);
    // What the provider read may be a normalised form of what it planned.
    Ok(ApplyResponse { legacy_type_system: true, ..done(Object { state, ..found }) })
}

fn claim(recording: &Recording, object: &Object) -> Result<(), Error> {
    match recording.take_over(object) {
        true => Ok(()),
        false => Err(messages::in_doubt(recording, "State may hold that object already.")),
    }
}

/// Reads an interrupted run's object, since the journal alone is never proof that it exists.
async fn find(
    change: &Change<'_>,
    recording: &Recording,
    object: &Object,
) -> Result<Option<Object>, Error> {
    let found = change.read(change.operation, object.clone()).await;
    let found = found.map_err(|error| messages::failed_to_find(error, recording))?;
    if found.is_some() {
        recording.set_unreadable(false);
    }
    Ok(found)
}

/// Checks the new object itself, and returns any error that overrules the provider's answer.
async fn check_result(change: &Change<'_>, ending: &Ending) -> Option<Error> {
    let object = ending.object.as_ref()?;
    if let Some(error) = departure_from_plan(change, ending, object) {
        return Some(error);
    }
    if let Some(redirect) = change.redirect_to_confirm(ending) {
        let has_arrived = has_arrived(change, &redirect, object).await;
        return messages::unless_arrived(change, &redirect, has_arrived);
    }
    let miss = read_back(change, object, Ended::of(&ending.answer)).await?;
    let error = messages::unreadable(change, Some(object), miss.request.as_deref());
    Some(messages::with_cause(change, error, ending))
}

/// The engine taints an object that differs from its plan, as an existing one with its name might.
fn departure_from_plan(change: &Change<'_>, ending: &Ending, new: &Object) -> Option<Error> {
    ending.answer.as_ref().ok().filter(|it| ending.is_success() && !it.legacy_type_system)?;
    if !disposition::may_be_older(new, &change.operation.ledger.lock()) {
        return None;
    }
    let name =
        planned::first_difference(&change.decode(&change.request.planned), &change.decode(new))?;
    Some(change.operation.bad_response(format!("the new object's {name} is not what was planned")))
}

async fn has_arrived(
    change: &Change<'_>,
    redirect: &Redirect,
    new: &Object,
) -> Result<bool, Error> {
    let Some(found) = change.look_up(new).await?.object else { return Ok(false) };
    // If the configuration chose the name, the read may have found an older object with that name.
    let is_named_by_user = redirect.was_about(&catalog::name_of(&new.state).unwrap_or_default());
    let planned = change.decode(&change.request.planned);
    Ok(!is_named_by_user || arrival::is_as_created(&planned, &change.decode(&found)))
}

/// Returns the lookup that missed, if the next refresh would drop the new object from state.
async fn read_back(change: &Change<'_>, object: &Object, ended: Ended) -> Option<Miss> {
    let (operation, recording) = (change.operation, change.operation.recording.get()?);
    let need = disposition::read_back(object, ended, &operation.ledger.lock());
    match need {
        ReadBack::Unnecessary => return None,
        ReadBack::AlreadyMissed => return Some(Miss::default()),
        ReadBack::Once => {
            return change
                .look_up(object)
                .await
                .ok()
                .filter(|it| it.object.is_none())
                .map(|it| Miss { request: it.request });
        }
        ReadBack::UntilItShows(ownership) => recording.made(object, true, ownership),
    }
    let (siblings, kind) = (&change.pool.siblings, kind_of(change, object));
    if kind.is_some_and(|kind| siblings.are_readable(kind)) {
        return None;
    }
    operation.progress("waiting for the new object to show");
    let mut miss = Miss::default();
    for pause in READ_BACK_PAUSES_MS.map(Duration::from_millis) {
        let _ = tokio::time::timeout(pause, operation.stop.cancelled()).await;
        let read = tokio::time::timeout(READ_BACK_TIMEOUT, change.look_up(object)).await;
        let is_found = matches!(read, Ok(Ok(Lookup { object: Some(_), .. })));
        kind.into_iter().for_each(|kind| siblings.add(kind, is_found));
        match read {
            Ok(Ok(Lookup { object: None, request })) => {
                // This is recorded at once, so that a crash during the wait adds no object either.
                recording.set_unreadable(true);
                miss = Miss { request };
            }
            Ok(Err(_)) if operation.stop.is_cancelled() => break,
            // A read that fails drops nothing from state, and the next refresh reports it.
            _ => {
                recording.set_unreadable(false);
                break;
            }
        }
    }
    recording.is_unreadable().then_some(miss)
}

fn kind_of(change: &Change<'_>, object: &Object) -> Option<Kind> {
    let (planned, id) = (change.decode(&change.request.planned), catalog::name_of(&object.state)?);
    let ledger = change.operation.ledger.lock();
    Kind::of(&change.request.type_name, &planned, &id, ledger.evidence().only_write()?)
}

/// Tells the journal what the create made, and returns the object if state is to keep it.
fn close_entry(change: &Change<'_>, object: Option<Object>, ended: Ended) -> Option<Object> {
    let (operation, recording) = (change.operation, change.operation.recording.get());
    let ledger = operation.ledger.lock();
    let ownership = object.as_ref().map_or(Ownership::Unrelated, |it| ledger.ownership(it));
    let Some(object) = object.filter(|_| disposition::is_its_object(ended, ownership)) else {
        let recording = recording?;
        let doubt = disposition::without_object(ended, &ledger, recording.has_unrepeated_writes())?;
        recording.failed();
        if doubt.is_unreadable {
            recording.set_unreadable(true);
        }
        // The error for an unreadable object has already said how to settle the entry.
        if ended != Ended::Unreadable {
            operation.status.set_doubt(recording.doubt(doubt.write));
        }
        return None;
    };

    if let Some(recording) = recording {
        ledger.evidence().read_by_rule().iter().for_each(|request| recording.took_effect(request));
        recording.made(&object, ended == Ended::Succeeded, ownership.max(Ownership::Unproven));
    }
    match (disposition::of_object(ended, ownership, &ledger, recording.is_some()), recording) {
        (Disposition::KeepInState, _) => return Some(object),
        (Disposition::Unreadable, Some(recording)) => recording.set_unreadable(true),
        (Disposition::Contested(request), Some(recording)) => {
            recording.contest();
            operation.status.set_doubt(recording.doubt(request));
        }
        _ => operation.status.set_doubt(messages::unfinished(change, &object, ledger.evidence())),
    }
    None
}
