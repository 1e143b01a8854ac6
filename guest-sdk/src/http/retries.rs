use std::time::{Duration, UNIX_EPOCH};

use super::{Error, ErrorKind, Request, Response};
use crate::{Diagnostic, Result, host};

type Outcome = Result<Response, Error>;

/// Sends a request again after a failed exchange, a 429, or a 5xx other than 501, for a provider
/// whose users set that themselves. A write that may have happened is not sent again.
#[derive(Clone, Copy, Debug, Default)]
pub struct Retries {
    /// How many times, after the first.
    pub max_retries: u64,
    /// The first wait, which then doubles. A `Retry-After` takes its place.
    pub min_wait: Duration,
    /// The longest wait.
    pub max_wait: Duration,
}

impl Retries {
    /// Calls `attempt` until its outcome is final. `is_read` says that the request is safe to
    /// repeat whatever its method, and `what` names it to the user.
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
        // Only a 429 says that nothing was done: a gateway may answer 5xx after passing it on.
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
