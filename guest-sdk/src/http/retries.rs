use std::time::{Duration, UNIX_EPOCH};

use super::{Error, ErrorKind, Request, Response};
use crate::{Diagnostic, Result, host};

type Outcome = Result<Response, Error>;

/// Retries a request after a network failure, a 429, or a 5xx other than 501. This is for providers
/// that have their own retry settings. A write that may have taken effect is retried only if it is
/// a PUT or DELETE, since those are idempotent.
#[derive(Clone, Copy, Debug, Default)]
pub struct Retries {
    /// The maximum number of retries after the first attempt.
    pub max_retries: u64,
    /// The initial backoff, which doubles with each retry. A `Retry-After` header overrides it.
    pub min_wait: Duration,
    /// The maximum backoff. It doesn't limit a wait that `Retry-After` asks for.
    pub max_wait: Duration,
}

impl Retries {
    /// Calls `attempt` until its outcome is final. `is_read` marks the request as safe to retry
    /// whatever its method, and `what` describes the request in progress messages.
    pub fn send(
        &self,
        request: &Request,
        is_read: bool,
        what: &str,
        attempt: impl Fn(&Request) -> Result<Outcome>,
    ) -> Result<Response> {
        let repeatable = is_read || matches!(&*request.method, "GET" | "HEAD" | "PUT" | "DELETE");
        let mut backoff = self.min_wait;
        for retry in 1..=self.max_retries {
            let outcome = attempt(request)?;
            if !is_worth_retrying(&outcome, repeatable) {
                return finish(outcome, repeatable);
            }
            let (cause, asked) = match &outcome {
                Ok(response) => (format!("{what} got {}", response.status), retry_after(response)),
                Err(error) => (error.to_string(), None),
            };
            let wait = asked.unwrap_or(backoff.min(self.max_wait));
            let (most, seconds) = (self.max_retries, wait.as_secs());
            host::progress(&format!("{cause}; retry {retry} of {most} in {seconds} s"));
            host::sleep(wait);
            backoff = backoff.saturating_mul(2);
        }
        finish(attempt(request)?, repeatable)
    }
}

fn is_worth_retrying(outcome: &Outcome, repeatable: bool) -> bool {
    match outcome {
        // Only a 429 means that nothing was done: a proxy may answer 5xx after forwarding it.
        Ok(Response { status: 429, .. }) => true,
        Ok(Response { status, .. }) => repeatable && *status >= 500 && *status != 501,
        Err(error) => {
            matches!(
                error.kind(),
                ErrorKind::Connect | ErrorKind::TimedOut | ErrorKind::Interrupted
            ) && (repeatable || !error.may_have_arrived())
        }
    }
}

fn finish(outcome: Outcome, repeatable: bool) -> Result<Response> {
    outcome.map_err(|error| match error.may_have_arrived() && !repeatable {
        true => Diagnostic::from(error)
            .detail("The server may have carried it out all the same, so it was not sent again."),
        false => error.into(),
    })
}

fn retry_after(response: &Response) -> Option<Duration> {
    let value = response.header("retry-after").filter(|_| matches!(response.status, 429 | 503))?;
    value.parse().map(Duration::from_secs).ok().or_else(|| {
        let date = httpdate::parse_http_date(value).ok()?.duration_since(UNIX_EPOCH).ok()?;
        Some(date.saturating_sub(host::unix_time()))
    })
}
