use super::{Failure, Request};
use crate::operation::Operation;
use crate::policy::HostGrant;

pub(super) fn check(operation: &Operation, request: &Request) -> Result<(), Failure> {
    let grants = &operation.context.policy.allow_hosts;
    let Request { origin, target, .. } = request;
    let is_granted =
        |method: &_| grants.iter().any(|grant| grant.covers(origin, method, target.path()));
    let Some(method) = request.methods().into_iter().find(|method| !is_granted(method)) else {
        return Ok(());
    };
    // Where the host is granted in part, the suggestion keeps that care.
    let is_narrowed = grants.iter().any(|grant| grant.covers_origin(origin));
    let (asked, entry) = if is_narrowed {
        let path = request.path_pattern(operation);
        let first_segment = path.split('/').find(|segment| !segment.is_empty()).unwrap_or_default();
        let host = format!("{origin}/{}", crate::text::line(first_segment, 100));
        (
            request.summary.clone(),
            format!("{{ host = {host:?}, methods = [{:?}] }}", method.as_str()),
        )
    } else {
        (origin.to_string(), format!("\"{origin}\""))
    };
    Err(Failure::Ungranted {
        asked: format!("a request to {asked}"),
        line: HostGrant::line_with(grants, &entry),
    })
}
