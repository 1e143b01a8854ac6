//! When to send a request again, and how long to wait first.

use std::time::{Duration, SystemTime};

use http::{StatusCode, header};

use super::family::is_throttled;
use super::{Failure, Reply, Request, content};
use crate::net::Error as Net;
use crate::operation::{LONGEST_COOL_DOWN, Operation};
use crate::policy::ReplyRule;
use crate::text;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// How often to try when the network fails. It is few, since a wrong port or a missing proxy
/// doesn't mend itself, and the provider may have its own patience.
const NETWORK_TRIES: u32 = 3;

/// The tries of one request so far.
#[derive(Default)]
pub(super) struct Tries {
    all: u32,
    network_failures: u32,
}

impl Tries {
    /// The pause before the next try, or `None` if `outcome` is the guest's to see.
    pub(super) fn pause_after(
        &mut self,
        outcome: &Result<Reply, Failure>,
        operation: &Operation,
        request: &Request,
    ) -> Option<Duration> {
        let ceiling = FIRST_PAUSE.saturating_mul(1 << self.all.min(16)).min(LONGEST_PAUSE);
        let pause = ceiling.mul_f32(0.5 + fastrand::f32() / 2.0);
        self.all += 1;
        let goes_again = match outcome {
            Ok(reply) => {
                let asked = retry_after(reply);
                let cool_downs = operation.context.run.cool_downs();
                match reply.status() {
                    _ if is_throttled(request, reply) => {
                        cool_downs.extend(&request.origin, asked.unwrap_or(FIRST_PAUSE))
                    }
                    StatusCode::SERVICE_UNAVAILABLE if asked.is_some() => {
                        cool_downs.extend(&request.origin, asked?);
                        // A proxy may answer so after it has passed the write on.
                        return (request.is_repeatable || asks_again(operation, request, reply))
                            .then_some(pause);
                    }
                    _ => {
                        return asks_again(operation, request, reply)
                            .then(|| asked.unwrap_or_default().max(pause));
                    }
                }
                true
            }
            Err(Failure::Net(Net::Connect { cause, .. }))
                if cause.kind() == std::io::ErrorKind::TimedOut =>
            {
                false
            }
            Err(Failure::Net(Net::Connect { .. }) | Failure::Unsent(_)) => {
                self.has_network_tries_left()
            }
            Err(Failure::Net(Net::Broken(_)) | Failure::Slow(_)) => {
                request.is_repeatable && self.has_network_tries_left()
            }
            Err(_) => false,
        };
        goes_again.then_some(pause)
    }

    fn has_network_tries_left(&mut self) -> bool {
        self.network_failures += 1;
        self.network_failures < NETWORK_TRIES
    }
}

/// Whether the reply means "nothing happened, send it again", by itself or by a rule.
pub(super) fn asks_again(operation: &Operation, request: &Request, reply: &Reply) -> bool {
    is_throttled(request, reply)
        || operation.context.rules().retry.iter().any(|rule| matches(rule, request, reply))
}

/// A rule with no status matches only failures: a success may well quote its words.
pub(super) fn matches(rule: &ReplyRule, request: &Request, reply: &Reply) -> bool {
    rule.status.map_or(reply.status().as_u16() >= 400, |status| reply.status() == status)
        && request.matches(&rule.request)
        && rule.body.as_ref().is_none_or(|part| content::text(reply).contains(part))
}

/// Waits out `pause` and the host's cool-down, which others may lengthen meanwhile.
pub(super) async fn wait_turn(operation: &Operation, request: &Request, pause: Duration) {
    let cool_downs = operation.context.run.cool_downs();
    let mut pause = pause;
    loop {
        let cool_down = cool_downs.left(&request.origin);
        let activity = match cool_down {
            Some(left) if left > operation.time_left() => {
                operation.give_up(format!(
                    "{} asks for a wait of {}",
                    request.origin,
                    text::duration(left)
                ));
                return std::future::pending().await;
            }
            Some(_) => format!("holding {} back, as the server asked", request.summary),
            None if pause.is_zero() => return,
            None => format!("waiting to send {} again", request.summary),
        };
        let _waiting = operation.wait(activity);
        // Spread out, so that those who waited together aren't throttled together again.
        let spread =
            cool_down.map(|left| left + left.min(LONGEST_PAUSE).mul_f32(fastrand::f32() / 10.0));
        tokio::time::sleep(std::mem::take(&mut pause).max(spread.unwrap_or_default())).await;
    }
}

/// A date is measured against the server's own clock, if it gives it.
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
