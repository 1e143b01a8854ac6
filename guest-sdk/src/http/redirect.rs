use super::{Error, ErrorKind, Request, Response, Target, remove_headers};

const SECRET_HEADERS: [&str; 4] = ["authorization", "cookie", "cookie2", "www-authenticate"];
const BODY_HEADERS: [&str; 5] =
    ["content-encoding", "content-language", "content-length", "content-location", "content-type"];

/// Rewrites `request` to follow the redirect in `response`. Returns false if there is no redirect.
pub(super) fn follow(request: &mut Request, response: &Response) -> Result<bool, Error> {
    let (301..=303 | 307 | 308, Some(location)) = (response.status, response.header("location"))
    else {
        return Ok(false);
    };
    let from = Target::of(request)?;
    let next = from.join(location).and_then(|url| Some((Target::parse(&url)?, url)));
    let Some((to, url)) = next else {
        return Err(Error::new(ErrorKind::Redirect, request, "it was redirected to no valid URL"));
    };
    let moves_write = response.status == 301 && request.is_write();
    // A retired server often redirects every path to one page, which may answer 200 to anything.
    if moves_write && !from.may_have_moved_to(&to) {
        let reason = format!("it was redirected to {to}, which may not be the same object");
        return Err(Error::new(ErrorKind::Redirect, request, reason));
    }
    request.url = url;
    if !from.may_share_secrets_with(&to) {
        remove_headers(&mut request.headers, &SECRET_HEADERS);
    }
    if response.status <= 303 && !moves_write {
        if request.method != "HEAD" {
            request.method = "GET".into();
        }
        request.body.clear();
        remove_headers(&mut request.headers, &BODY_HEADERS);
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(status: u16, location: &str) -> Response {
        Response { status, headers: vec![("location".into(), location.into())], body: Vec::new() }
    }

    fn post(url: &str) -> Request {
        let request = Request::new("POST", url).body("{}").header("Content-Type", "text/plain");
        request.header("Authorization", "secret").header("Cookie", "a=b").header("X-Team", "red")
    }

    fn redirected(url: &str, status: u16, location: &str) -> Request {
        let mut request = post(url);
        assert!(follow(&mut request, &reply(status, location)).unwrap());
        request
    }

    #[test]
    fn a_write_is_repeated_unless_it_may_have_been_carried_out() {
        for status in [301, 307, 308] {
            let same = redirected("https://a.test/x/y?q", status, "../z*@/y?q");
            assert_eq!((&*same.method, &*same.url), ("POST", "https://a.test/z*@/y?q"));
            assert_eq!((&same.body[..], same.headers.len()), (&b"{}"[..], 4));
        }
        for status in [302, 303] {
            let get = redirected("https://a.test/x", status, "/y");
            assert_eq!((&*get.method, get.body.len(), get.headers.len()), ("GET", 0, 3));
        }
    }

    #[test]
    fn a_301_makes_a_read_by_post_a_get() {
        let mut read = post("https://a.test/x").read_only();
        assert!(follow(&mut read, &reply(301, "/")).unwrap());
        assert_eq!((&*read.method, read.body.len()), ("GET", 0));
    }

    #[test]
    fn a_301_takes_a_write_only_to_an_address_that_names_the_same_object() {
        for (location, is_followed) in [
            ("https://b.test?v=1", false),
            ("/things/?v=1", false),
            ("/login?v=1", false),
            ("/things/a@1", false),
            ("/things/a@1/?v=1", true),
            ("/v2/Items/A%401?from=old&v=1", true),
            ("//b.test/things/a@1?v=1", true),
        ] {
            let mut write = post("https://a.test/things/a@1?v=1");
            let followed = follow(&mut write, &reply(301, location));
            assert_eq!(followed.is_ok(), is_followed, "{location}");
        }
    }

    #[test]
    fn secrets_stay_with_their_server() {
        for (from, to, kept) in [
            ("https://a.test/", "https://A.test:443/", true),
            ("http://a.test/", "https://a.test/", true),
            ("https://a.test/", "http://a.test/", false),
            ("https://a.test/", "https://a.test:8443/", false),
            ("https://a.test/", "//sub.a.test/", false),
            ("https://a.test/", "https://a.test@b.test/", false),
        ] {
            for status in [301, 308] {
                let count = redirected(from, status, to).headers.len();
                assert_eq!(count, if kept { 4 } else { 2 }, "{to}");
            }
        }
    }

    #[test]
    fn a_failure_after_a_303_means_that_the_write_arrived() {
        for (status, arrived) in [(301, false), (302, true), (303, true), (307, false)] {
            let sent = post("https://a.test/").send_with(|request| match &*request.url {
                "https://a.test/" => Ok(reply(status, "https://b.test/")),
                _ => Err(Error::new(ErrorKind::Denied, request, "denied")),
            });
            let error = sent.unwrap_err();
            assert_eq!((error.kind(), error.may_have_arrived()), (ErrorKind::Denied, arrived));
        }
    }

    #[test]
    fn a_redirect_loop_ends() {
        let error = post("https://a.test/").send_with(|_| Ok(reply(307, "/"))).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Redirect);
    }
}
