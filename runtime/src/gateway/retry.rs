//! Decides when to retry a request, and how long to wait first.

use std::time::{Duration, SystemTime};

use http::{StatusCode, header};

use super::family::{is_busy, is_throttled};
use super::{Failure, Reply, Request, content};
use crate::net::Error as Net;
use crate::operation::{CoolDowns, LONGEST_COOL_DOWN, Stop};
use crate::policy::ReplyRule;
use crate::status::StatusTracker;
use crate::text;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// This is small, since a wrong port or a missing proxy doesn't fix itself, and the provider may
/// retry too.
const MAX_NETWORK_FAILURES: u32 = 3;

/// The attempts of one request so far.
#[derive(Default)]
pub(super) struct Attempts {
    all: u32,
    network_failures: u32,
}

impl Attempts {
    /// Returns the pause before the next attempt, or `None` if the guest is to get `result`. A
    /// reply that asks all clients to wait also extends its host's cool-down.
    pub(super) fn pause_after(
        &mut self,
        result: &Result<Reply, Failure>,
        request: &Request,
        rules: &[ReplyRule],
        cool_downs: &CoolDowns,
    ) -> Option<Duration> {
        let ceiling = FIRST_PAUSE.saturating_mul(1 << self.all.min(16)).min(LONGEST_PAUSE);
        let pause = ceiling.mul_f32(0.5 + fastrand::f32() / 2.0);
        self.all += 1;
        let reply = match result {
            Ok(reply) => reply,
            Err(failure) => return self.retries_after(failure, request).then_some(pause),
        };
        match retry_after(reply) {
            asked if is_throttled(request, reply) => {
                cool_downs.extend(&request.origin, asked.unwrap_or(FIRST_PAUSE));
                Some(pause)
            }
            Some(asked) if reply.status() == StatusCode::SERVICE_UNAVAILABLE => {
                cool_downs.extend(&request.origin, asked);
                // A proxy may give this answer after it has forwarded the write.
                (request.is_repeatable || asks_again(request, reply, rules)).then_some(pause)
            }
            asked => {
                asks_again(request, reply, rules).then(|| asked.unwrap_or_default().max(pause))
            }
        }
    }

    fn retries_after(&mut self, failure: &Failure, request: &Request) -> bool {
        let may_help = match failure {
            Failure::Net(Net::Connect { cause, .. }) => {
                cause.kind() != std::io::ErrorKind::TimedOut
            }
            Failure::Unsent(_) => true,
            Failure::Net(Net::Broken(_)) | Failure::Slow(_) => request.is_repeatable,
            _ => false,
        };
        self.network_failures += u32::from(may_help);
        may_help && self.network_failures < MAX_NETWORK_FAILURES
    }
}

/// Returns whether the reply means "nothing happened, send it again", by itself or by a rule.
pub(super) fn asks_again(request: &Request, reply: &Reply, rules: &[ReplyRule]) -> bool {
    is_throttled(request, reply)
        || is_busy(request, reply)
        || rules.iter().any(|rule| matches(rule, request, reply))
}

/// A rule with no status matches only errors, since a success may contain the same text.
pub(super) fn matches(rule: &ReplyRule, request: &Request, reply: &Reply) -> bool {
    rule.status.map_or(reply.status().as_u16() >= 400, |status| reply.status() == status)
        && request.matches(&rule.request)
        && rule.body.as_ref().is_none_or(|part| content::text(reply).contains(part))
}

/// Waits out `pause` and the host's cool-down, which other operations may extend meanwhile. Returns
/// the reason to give up if the cool-down outlasts the deadline.
pub(super) async fn wait_turn(
    request: &Request,
    mut pause: Duration,
    cool_downs: &CoolDowns,
    stop: &Stop,
    status: &StatusTracker,
) -> Result<(), String> {
    loop {
        let cool_down = cool_downs.left(&request.origin);
        let activity = match cool_down {
            Some(left) if left > stop.time_left() => {
                return Err(format!(
                    "{} asks for a wait of {}",
                    request.origin,
                    text::duration(left)
                ));
            }
            Some(_) => format!("holding {} back, as the server asked", request.summary),
            None if pause.is_zero() => return Ok(()),
            None => format!("waiting to send {} again", request.summary),
        };
        let _waiting = status.wait(activity);
        // Jitter keeps the requests that waited together from being throttled together again.
        let spread =
            cool_down.map(|left| left + left.min(LONGEST_PAUSE).mul_f32(fastrand::f32() / 10.0));
        tokio::time::sleep(std::mem::take(&mut pause).max(spread.unwrap_or_default())).await;
    }
}

/// Parses `Retry-After`. A date is measured against the reply's `Date` header, if it has one.
fn retry_after(reply: &Reply) -> Option<Duration> {
    let text = |name| Some(reply.headers().get(name)?.to_str().ok()?.trim());
    let asked = text(header::RETRY_AFTER)?;
    if let Ok(seconds) = asked.parse::<f64>() {
        return Duration::try_from_secs_f64(seconds.min(LONGEST_COOL_DOWN.as_secs_f64())).ok();
    }
    let now = text(header::DATE).and_then(|date| httpdate::parse_http_date(date).ok());
    Some(
        httpdate::parse_http_date(asked)
            .ok()?
            .duration_since(now.unwrap_or_else(SystemTime::now))
            .unwrap_or_default(),
    )
}

#[cfg(test)]
mod tests;
