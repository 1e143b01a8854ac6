//! Tracks redirected writes. Most clients follow the redirect with a GET, whose success can hide
//! that the write never arrived.

use http::Method;

use super::evidence;
use crate::policy::Origin;

const MAX_REDIRECTS: usize = 32;

/// A redirected write that has not been sent to its new location.
#[derive(Clone, Debug)]
pub(crate) struct Redirect {
    /// The write's method and URL, masked.
    pub(crate) summary: String,
    pub(crate) status: u16,
    /// The redirect's target, masked.
    pub(crate) location: String,
    pub(crate) method: Method,
    /// The write's path, query and body, as [`super::Exchange`] has them.
    pub(crate) sent: String,
    /// The write's own origin and path. `to` has those of the redirect's target.
    pub(crate) from: (Origin, String),
    pub(crate) to: Option<(Origin, String)>,
}

#[derive(Default)]
pub(crate) struct Redirects(Vec<Redirect>);

impl Redirects {
    /// Forgets the redirects that an answered write with this method and path has followed.
    pub(crate) fn arrived(&mut self, method: &Method, path: &str) {
        self.0.retain(|it| {
            let mut places = it.to.iter().chain([&it.from]);
            it.method != method || places.all(|(_, place)| place != path)
        });
    }

    pub(crate) fn add(&mut self, redirect: Redirect) {
        // Such a 303 points to what a POST made, or to the status of work that is still going on.
        let is_done = redirect.status == 303
            && redirect.method != Method::DELETE
            && redirect.place().is_some_and(|to| is_inside(to, &redirect.from.1));
        if !is_done && self.0.len() < MAX_REDIRECTS {
            self.0.push(redirect);
        }
    }

    /// Returns a write that certainly didn't arrive, or else one that may not have.
    pub(crate) fn worst(&self) -> Option<&Redirect> {
        self.0.iter().min_by_key(|it| it.may_have_arrived())
    }
}

impl Redirect {
    /// Servers answer 302 and 303 after carrying a write out, and also to ask for a login.
    pub(crate) fn may_have_arrived(&self) -> bool {
        matches!(self.status, 302 | 303)
    }

    /// Whether the write itself named the object, which means that the server didn't pick the name.
    pub(crate) fn was_about(&self, name: &str) -> bool {
        evidence::mentions(&self.sent, name)
    }

    /// Whether the redirect points to the written object, to a part of it or to its collection, as
    /// it does after a completed write. A redirect that only adds a slash is correcting the URL.
    pub(crate) fn leads_to_result(&self) -> bool {
        let from = &self.from.1;
        let collection = from.trim_end_matches('/').rsplit_once('/').map(|(it, _)| it);
        let collection = collection.filter(|it| !it.is_empty());
        self.place().is_some_and(|to| {
            to == from || is_inside(to, from) || Some(to.trim_end_matches('/')) == collection
        })
    }

    /// Returns the target's path, if the target is on the same server.
    fn place(&self) -> Option<&str> {
        self.to.as_ref().filter(|(origin, _)| *origin == self.from.0).map(|(_, path)| &**path)
    }
}

fn is_inside(inner: &str, outer: &str) -> bool {
    let outer = outer.trim_end_matches('/');
    let rest = inner.strip_prefix(outer).filter(|_| !outer.is_empty());
    rest.is_some_and(|rest| rest.len() > 1 && rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(status: u16, to: &str) -> Redirects {
        let origin = Origin::of(&"https://a.test".parse().unwrap()).unwrap();
        let mut redirects = Redirects::default();
        redirects.add(Redirect {
            summary: String::new(),
            status,
            location: String::new(),
            method: Method::PUT,
            sent: String::new(),
            from: (origin.clone(), "/app/things/1".into()),
            to: Some((origin, to.into())),
        });
        redirects
    }

    #[test]
    fn only_the_same_method_at_the_new_place_delivers_a_write() {
        let mut redirects = after(301, "/v2/things/1");
        redirects.arrived(&Method::PUT, "/tags");
        redirects.arrived(&Method::POST, "/v2/things/1");
        assert!(redirects.worst().is_some_and(|it| !it.may_have_arrived()));
        redirects.arrived(&Method::PUT, "/v2/things/1");
        assert!(redirects.worst().is_none());
    }

    #[test]
    fn only_a_303_into_the_object_is_taken_on_trust() {
        assert!(after(303, "/app/things/1/status").worst().is_none());
        for (status, to, is_result) in [
            (302, "/app/things/1/status", true),
            (303, "/app/things/1", true),
            (303, "/app/things/", true),
            (303, "/app/things/1/", false),
            (303, "/app/things/12", false),
            (303, "/app/", false),
            (303, "/login", false),
        ] {
            let redirect = after(status, to).worst().cloned().unwrap();
            assert!(redirect.may_have_arrived() && redirect.leads_to_result() == is_result, "{to}");
        }
    }
}
