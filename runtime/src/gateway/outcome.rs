//! Derives a write's outcome from its reply.

use http::StatusCode;

use super::{Reply, Request, retry};
use crate::journal::WriteOutcome;
use crate::policy::ReplyRule;

pub(super) fn of(
    request: &Request,
    reply: &Reply,
    retry_rules: &[ReplyRule],
    in_use_rules: &[ReplyRule],
) -> WriteOutcome {
    if !request.is_write()
        || retry::asks_again(request, reply, retry_rules)
        || is_in_use(request, reply, in_use_rules)
    {
        return WriteOutcome::Refused;
    }
    match reply.status() {
        StatusCode::NOT_FOUND | StatusCode::GONE => WriteOutcome::Missed,
        // The other redirects ask for the write to be sent elsewhere.
        StatusCode::FOUND | StatusCode::SEE_OTHER => WriteOutcome::Redirected,
        status if status.is_success() => WriteOutcome::Accepted,
        status if matches!(status.as_u16(), 300..=499 | 501 | 505 | 511) => WriteOutcome::Refused,
        // The server failed part of the way, or a proxy forwarded the write and then lost it.
        _ => WriteOutcome::InDoubt,
    }
}

/// Returns whether one of the rules says that the reply means "something still uses it".
pub(super) fn is_in_use(request: &Request, reply: &Reply, rules: &[ReplyRule]) -> bool {
    request.is_write() && rules.iter().any(|rule| retry::matches(rule, request, reply))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gateway::testing::{classified, policy, reply};

    fn outcome(rules: &str, answer: &str) -> WriteOutcome {
        let policy = policy(rules);
        of(&classified("POST /things", ""), &reply(answer), &policy.retry, &policy.blocked)
    }

    #[test]
    fn only_a_reply_that_leaves_the_result_open_puts_a_write_in_doubt() {
        for (expected, statuses) in [
            (WriteOutcome::Accepted, "200 201 202 204"),
            (WriteOutcome::Missed, "404 410"),
            (WriteOutcome::Redirected, "302 303"),
            (WriteOutcome::Refused, "301 307 308 400 401 403 409 422 429 501 505 511"),
            (WriteOutcome::InDoubt, "500 502 503 504"),
        ] {
            for status in statuses.split(' ') {
                assert_eq!(outcome("", status), expected, "{status}");
            }
        }
    }

    #[test]
    fn a_rule_can_say_that_nothing_happened() {
        for key in ["retry", "blocked"] {
            let rules = format!("{key} = [{{ body = 'busy' }}]");
            assert_eq!(outcome(&rules, "500 =busy"), WriteOutcome::Refused);
            assert_eq!(outcome(&rules, "500 =other"), WriteOutcome::InDoubt);
            assert_eq!(outcome(&rules, "200 =busy"), WriteOutcome::Accepted);
        }
    }
}
