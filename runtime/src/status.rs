//! What the user is shown about one operation. Nothing here decides how the operation ends.

mod last_reply;

use std::time::Duration;

use parking_lot::Mutex;

pub(crate) use last_reply::{LastReply, MAX_QUOTE};

const MAX_NOTES: usize = 8;

/// What an operation is doing now.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Status {
    /// The operation, such as `creating restapi_object`.
    pub operation: String,
    /// The current activity, such as `waiting for POST https://api.example.com/things`.
    pub activity: String,
    /// Whether the operation is opening a connection, where it stalls if a needed proxy is not set.
    pub is_connecting: bool,
    /// How the latest request failed, if it did.
    pub last_error: Option<String>,
    /// How many times in a row the latest request has been made.
    pub attempt: u32,
    /// The time since the operation started.
    pub elapsed: Duration,
    /// The time until the operation's deadline.
    pub left: Duration,
}

/// Collects an operation's status as it runs, for progress lines and error messages.
#[derive(Default)]
pub(crate) struct StatusTracker(Mutex<Fields>);

#[derive(Default)]
struct Fields {
    /// What the host is waiting for on the guest's behalf.
    activity: Option<String>,
    is_connecting: bool,
    /// What the guest says that it is waiting for.
    progress: Option<String>,
    last_request: Option<String>,
    attempt: u32,
    last_result: Option<RequestResult>,
    /// This may be the reply to an earlier request than the last.
    last_reply: Option<LastReply>,
    in_use_by: Option<String>,
    /// What the user should know if the operation fails, and the guest can't tell them.
    notes: Vec<String>,
    /// How to settle what a create may have left behind.
    doubt: Option<String>,
}

enum RequestResult {
    Reply { text: String, is_error: bool },
    Failure(String),
}

/// Shows an activity in the status until it is dropped.
pub(crate) struct Waiting<'a>(&'a StatusTracker);

impl StatusTracker {
    pub(crate) fn wait(&self, activity: String) -> Waiting<'_> {
        self.0.lock().activity = Some(activity);
        Waiting(self)
    }

    pub(crate) fn wait_to_connect(&self, peer: &str) -> Waiting<'_> {
        self.0.lock().is_connecting = true;
        self.wait(format!("connecting to {peer}"))
    }

    pub(crate) fn set_progress(&self, progress: String) {
        self.0.lock().progress = Some(progress);
    }

    pub(crate) fn requested(&self, summary: &str) {
        let mut it = self.0.lock();
        if it.last_request.as_deref() == Some(summary) {
            it.attempt = it.attempt.saturating_add(1);
        } else {
            (it.last_request, it.attempt, it.last_result) = (Some(summary.into()), 1, None);
        }
    }

    pub(crate) fn answered(&self, text: String, reply: LastReply) {
        let mut it = self.0.lock();
        it.last_result = Some(RequestResult::Reply { text, is_error: reply.is_error() });
        it.last_reply = Some(reply);
    }

    pub(crate) fn failed(&self, why: String) {
        self.0.lock().last_result = Some(RequestResult::Failure(why));
    }

    pub(crate) fn refused_as_in_use(&self, by: &str) {
        self.failed(format!("still in use: {by}"));
        self.0.lock().in_use_by = Some(by.into());
    }

    pub(crate) fn note(&self, note: String) {
        let notes = &mut self.0.lock().notes;
        if notes.len() < MAX_NOTES && !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub(crate) fn set_doubt(&self, advice: String) {
        self.0.lock().doubt = Some(advice);
    }

    /// Returns the notes, and then the advice on a create in doubt or else the `doubtful` writes.
    pub(crate) fn notes(&self, doubtful: &[String]) -> Vec<String> {
        let it = self.0.lock();
        let describe =
            |write| format!("a write left and no reply says what came of it:\n  in doubt: {write}");
        let doubts = match &it.doubt {
            Some(advice) => vec![advice.clone()],
            None => doubtful.iter().take(MAX_NOTES).map(describe).collect(),
        };
        let mut notes = it.notes.clone();
        for doubt in doubts {
            if !notes.contains(&doubt) {
                notes.push(doubt);
            }
        }
        notes
    }

    pub(crate) fn snapshot(&self, operation: String, elapsed: Duration, left: Duration) -> Status {
        let it = self.0.lock();
        let activity = it.activity.clone().or_else(|| it.progress.clone());
        let activity = activity.unwrap_or_else(|| match &it.last_request {
            Some(request) => format!("busy after {request}"),
            None => "busy, with no request made".into(),
        });
        let last_error = match &it.last_result {
            Some(RequestResult::Reply { text, is_error: true } | RequestResult::Failure(text)) => {
                Some(text.clone())
            }
            _ => None,
        };
        let Fields { is_connecting, attempt, .. } = *it;
        Status { operation, activity, is_connecting, last_error, attempt, elapsed, left }
    }

    /// Returns indented lines with the last request, its result, and what the server last said.
    /// `quote` makes the server's words safe to show.
    pub(crate) fn last_exchange(&self, quote: impl FnOnce(&str) -> String) -> String {
        let it = self.0.lock();
        let Some(request) = &it.last_request else { return "\n  last request: none".into() };
        let mut lines = format!("\n  last request: {request}");
        if it.attempt > 1 {
            lines += &format!(" (attempt {})", it.attempt);
        }
        lines += "\n  last result: ";
        lines += match &it.last_result {
            Some(RequestResult::Reply { text, .. } | RequestResult::Failure(text)) => text,
            None => "no reply",
        };
        let Some(reply) = &it.last_reply else { return lines };
        let message = quote(&reply.message());
        match it.last_result {
            _ if message.is_empty() => lines,
            Some(RequestResult::Reply { .. }) => format!("{lines}\n  the server said: {message}"),
            _ => format!("{lines}\n  before that, the server said: {}: {message}", reply.status),
        }
    }

    /// Returns indented lines with what the operation was waiting for when its time ran out.
    pub(crate) fn waits(&self) -> String {
        let it = self.0.lock();
        let statuses = [&it.activity, &it.progress].into_iter().flatten();
        let mut lines = String::from_iter(statuses.map(|it| format!("\n  last status: {it}")));
        lines.extend(
            it.in_use_by.iter().map(|by| format!("\n  last refused as still in use: {by}")),
        );
        lines
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let mut it = self.0.0.lock();
        (it.activity, it.is_connecting) = (None, false);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(status: &StatusTracker, code: u16, body: &'static str) {
        let reply = http::Response::builder().status(code).body(body.into()).unwrap();
        status.answered(reply.status().to_string(), LastReply::of(&reply));
    }

    #[test]
    fn an_earlier_reply_is_not_passed_off_as_the_last_requests() {
        let status = StatusTracker::default();
        status.requested("GET /a");
        answer(&status, 503, "down");
        status.requested("GET /a");
        assert_eq!(
            status.last_exchange(str::to_owned),
            "\n  last request: GET /a (attempt 2)\n  last result: 503 Service Unavailable\
             \n  the server said: down"
        );
        status.requested("GET /b");
        assert!(status.last_exchange(str::to_owned).contains("no reply\n  before that"));
        status.failed("503 bytes were lost".into());
        assert!(status.last_exchange(str::to_owned).contains("before that, the server said: 503"));
    }

    #[test]
    fn a_wait_shows_until_it_is_dropped() {
        let status = StatusTracker::default();
        let now = || status.snapshot(String::new(), Duration::ZERO, Duration::ZERO);
        status.requested("GET /a");
        let waiting = status.wait_to_connect("a.test");
        assert_eq!((&*now().activity, now().is_connecting), ("connecting to a.test", true));
        drop(waiting);
        assert_eq!((&*now().activity, now().is_connecting), ("busy after GET /a", false));
    }

    #[test]
    fn advice_on_a_create_replaces_the_list_of_writes_in_doubt() {
        let (status, writes) = (StatusTracker::default(), ["POST /a".to_owned()]);
        assert!(status.notes(&writes)[0].ends_with("in doubt: POST /a"));
        status.set_doubt("look on the server".into());
        assert_eq!(status.notes(&writes), ["look on the server"]);
    }
}
