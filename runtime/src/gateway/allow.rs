//! Checks a request against `allow_hosts`.

use super::{Failure, Request};
use crate::mask::Masker;
use crate::policy::{HostGrant, PathPattern};

pub(super) fn check(
    request: &Request,
    grants: &[HostGrant],
    masker: Masker,
) -> Result<(), Failure> {
    let Request { origin, target, .. } = request;
    let is_granted =
        |method: &_| grants.iter().any(|grant| grant.covers(origin, method, target.path()));
    let Some(method) = request.methods().into_iter().find(|method| !is_granted(method)) else {
        return Ok(());
    };
    // If the host already has a narrow grant, the suggested grant is narrow too.
    let is_narrowed = grants.iter().any(|grant| grant.covers_origin(origin));
    let (asked, entry) = if is_narrowed {
        let path = request.path_pattern(masker);
        let first_segment = path.split('/').find(|segment| !segment.is_empty());
        // No grant can name `.` or `..`, so a path that starts with one needs the whole host.
        let first_segment =
            first_segment.filter(|it| it.parse::<PathPattern>().is_ok()).unwrap_or_default();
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
        entry,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gateway::testing::{KnownSecrets, policy, request};

    /// Returns the line that would allow the request, if `line` doesn't.
    fn denial(description: &str, line: &str) -> Option<String> {
        match check(
            &request(description),
            &policy(line).allow_hosts,
            KnownSecrets::default().masker(),
        ) {
            Err(Failure::Ungranted { line, .. }) => Some(line),
            verdict => verdict.map(|()| None).unwrap(),
        }
    }

    #[test]
    fn the_line_in_a_denial_allows_the_request_and_keeps_a_narrow_grant_narrow() {
        let narrow = "allow_hosts = [{ host = 'https://api.test/a', methods = ['GET'] }]";
        let line = denial("PUT /b/1", narrow).unwrap();
        assert_eq!([denial("PUT /b/1", &line), denial("GET /a", &line)], [None, None]);
        assert!(denial("PUT /a", &line).is_some() && denial("DELETE /b/1", &line).is_some());
        assert_eq!(denial("PUT /./b", &denial("PUT /./b", narrow).unwrap()), None);
        assert_eq!(denial("PUT /b/1", "").unwrap(), r#"allow_hosts = ["https://api.test"]"#);
    }

    #[test]
    fn a_method_override_needs_a_grant_too() {
        let line = "allow_hosts = [{ host = 'https://api.test', methods = ['POST'] }]";
        assert!(denial("POST /a X-HTTP-Method-Override:DELETE", line).is_some());
    }
}
