use super::{Error, ErrorKind, Request, Response, Target};

const SECRET_HEADERS: [&str; 4] = ["authorization", "cookie", "cookie2", "www-authenticate"];
const BODY_HEADERS: [&str; 5] =
    ["content-encoding", "content-language", "content-length", "content-location", "content-type"];

/// Turns `request` into the one that `response` redirects to, and says whether there is one.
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
    request.url = url;
    if !from.may_share_secrets_with(&to) {
        remove_headers(request, &SECRET_HEADERS);
    }
    if response.status <= 303 {
        if request.method != "HEAD" {
            request.method = "GET".into();
        }
        request.body.clear();
        remove_headers(request, &BODY_HEADERS);
    }
    Ok(true)
}

fn remove_headers(request: &mut Request, names: &[&str]) {
    request.headers.retain(|(name, _)| !names.iter().any(|one| one.eq_ignore_ascii_case(name)));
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
    fn a_307_repeats_the_request_and_a_303_makes_it_a_get() {
        let same = redirected("https://a.test/x/y?q", 307, "../z*@");
        assert_eq!((&*same.method, &*same.url), ("POST", "https://a.test/z*@"));
        assert_eq!((&same.body[..], same.headers.len()), (&b"{}"[..], 4));

        let get = redirected("https://a.test/x", 303, "/y");
        assert_eq!((&*get.method, get.body.len(), get.headers.len()), ("GET", 0, 3));
    }

    #[test]
    fn secrets_stay_with_their_server() {
        for (from, to, kept) in [
            ("https://a.test/", "https://A.test:443/b", true),
            ("http://a.test/", "https://a.test/", true),
            ("https://a.test/", "http://a.test/", false),
            ("https://a.test/", "https://a.test:8443/", false),
            ("https://a.test/", "//sub.a.test/", false),
            ("https://a.test/", "https://a.test@b.test/", false),
        ] {
            assert_eq!(redirected(from, 308, to).headers.len(), if kept { 4 } else { 2 }, "{to}");
        }
    }

    #[test]
    fn a_failure_after_a_303_means_that_the_write_arrived() {
        for (status, arrived) in [(303, true), (307, false)] {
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
