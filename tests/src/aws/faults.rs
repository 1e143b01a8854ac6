//! The faults that the proxy injects into calls to moto, and into moto's answers.

use std::collections::HashMap;

use super::{Answer, Call, attributes, dependencies};
use crate::Reply;

type Hook = Box<dyn FnMut(&Call) -> Reply + Send>;

const NEXT_PAGE: &str = "second-page";

#[derive(Default)]
pub(super) struct Faults {
    /// The hook for each action, with the number of calls that it has left to answer.
    pub hooks: HashMap<String, (usize, Hook)>,
    pub dropped: Vec<String>,
    /// The actions that have already been throttled once, if throttling is on.
    pub throttled: Option<Vec<String>>,
    pub paginates: bool,
    pub boots_slowly: bool,
    pub tokens: HashMap<String, Answer>,
}

impl Faults {
    pub fn answer(&mut self, mut call: Call) -> Reply {
        let action = call.action();
        if !call.is_signed() {
            return call.refusal(403, "AuthFailure", "the request is not signed");
        }
        if let Some((left @ 1.., hook)) = self.hooks.get_mut(&action) {
            *left -= 1;
            return hook(&call);
        }
        if let Some(throttled) = self.throttled.as_mut().filter(|it| !it.contains(&action)) {
            throttled.push(action);
            return match call.service() {
                "ec2" => call.refusal(503, "RequestLimitExceeded", "Request limit exceeded."),
                "logs" => call.refusal(400, "ThrottlingException", "Rate exceeded"),
                _ => call.refusal(400, "Throttling", "Rate exceeded"),
            };
        }
        if let Some(page) = self.paginates.then(|| first_page(&mut call)).flatten() {
            return Reply::new(200, page);
        }
        if let Some(refusal) =
            dependencies::refusal(&call).or_else(|| attributes::enforce(&mut call))
        {
            return refusal;
        }
        let mut answer = match call.field("ClientToken") {
            Some(token) => self.tokens.entry(token).or_insert_with(|| call.forward()).clone(),
            None => call.forward(),
        };
        if let Some(place) = self.dropped.iter().position(|it| *it == action) {
            self.dropped.remove(place);
            return Reply::disconnect();
        }
        if self.boots_slowly {
            answer.body =
                answer.body.replace(">running<", ">pending<").replace(">InService<", ">Pending<");
        }
        answer.reply()
    }
}

/// Returns an empty page for a listing with no page token. Otherwise strips the token, which moto
/// didn't issue.
fn first_page(call: &mut Call) -> Option<String> {
    let action = call.action();
    let is_listing = action.starts_with("Describe") && !action.contains("Attribute");
    if !is_listing || ["DescribeTags", "DescribeScalingActivities"].contains(&&*action) {
        return None;
    }
    if call.body.contains(NEXT_PAGE) {
        for token in ["&NextToken=@", "&Marker=@", r#","nextToken":"@""#] {
            call.body = call.body.replace(&token.replace('@', NEXT_PAGE), "");
        }
        return None;
    }
    let element = |name: &str, inside: &str| format!("<{name}>{inside}</{name}>");
    let result = |token| element(&format!("{action}Result"), &element(token, NEXT_PAGE));
    let inside = match call.service() {
        "logs" => return Some(format!(r#"{{"logGroups":[],"nextToken":"{NEXT_PAGE}"}}"#)),
        "ec2" => element("nextToken", NEXT_PAGE),
        "autoscaling" => result("NextToken"),
        _ => result("NextMarker"),
    };
    Some(element(&format!("{action}Response"), &inside))
}
