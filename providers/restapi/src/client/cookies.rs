//! A cookie jar that all instances share.

use cookie::Cookie;
use tfbox_sdk::host::{self, Level, shared};
use tfbox_sdk::http::{Error, Request, Response};

const KEY: &str = "cookies";

/// Sends one request with its matching cookies, and stores the cookies that the response sets.
pub fn exchange(request: &Request) -> Result<Response, Error> {
    let site = Site::of(&request.url);
    let now = host::unix_time().as_secs() as i64;
    let mut pairs = Jar::load(shared::get(KEY).as_deref()).pairs_for(&site, now);
    let response = if pairs.is_empty() {
        request.send_once()?
    } else {
        let own = request.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("cookie"));
        pairs.splice(..0, own.map(|(_, value)| value.clone()));
        request.clone().header("cookie", pairs.join("; ")).send_once()?
    };
    if response.header("set-cookie").is_some() {
        let stored = shared::update(KEY, |stored| {
            let mut jar = Jar::load(stored);
            for (_, line) in response.headers.iter().filter(|(name, _)| name == "set-cookie") {
                jar.set(line, &site, now);
            }
            jar.save()
        });
        // The response may confirm a write, so return it even if its cookies can't be stored.
        if let Err(why) = stored {
            host::log(Level::Warn, &why.to_string());
        }
    }
    Ok(response)
}

/// The parts of a URL that decide which cookies it gets.
struct Site {
    is_https: bool,
    host: String,
    path: String,
}

impl Site {
    fn of(url: &str) -> Self {
        let url = url.split(['?', '#']).next().unwrap_or_default();
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let host = authority.rsplit('@').next().unwrap_or_default();
        let host = host.rsplit_once(':').filter(|_| !host.ends_with(']')).map_or(host, |it| it.0);
        Self {
            is_https: scheme.eq_ignore_ascii_case("https"),
            host: host.to_ascii_lowercase(),
            path: format!("/{path}"),
        }
    }

    fn is_within(&self, domain: &str) -> bool {
        let is_address = self.host.ends_with(|last: char| last.is_ascii_digit() || last == ']');
        self.host == domain || (!is_address && self.host.ends_with(&format!(".{domain}")))
    }

    fn is_under(&self, path: &str) -> bool {
        let rest = self.path.strip_prefix(path);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || path.ends_with('/'))
    }

    fn folder(&self) -> &str {
        self.path.rsplit_once('/').map(|it| it.0).filter(|path| !path.is_empty()).unwrap_or("/")
    }
}

struct Kept {
    name: String,
    value: String,
    domain: String,
    path: String,
    is_host_only: bool,
    is_secure: bool,
    /// The expiry time, in seconds since the Unix epoch.
    expires: i64,
}

struct Jar(Vec<Kept>);

impl Jar {
    fn load(stored: Option<&[u8]>) -> Self {
        let parse = |line: &str| {
            let [name, value, domain, host_only, secure, expires, path] =
                line.splitn(7, ';').collect::<Vec<_>>().try_into().ok()?;
            Some(Kept {
                name: name.into(),
                value: value.into(),
                domain: domain.into(),
                path: path.into(),
                is_host_only: host_only.parse().ok()?,
                is_secure: secure.parse().ok()?,
                expires: expires.parse().ok()?,
            })
        };
        Self(
            String::from_utf8_lossy(stored.unwrap_or_default()).lines().filter_map(parse).collect(),
        )
    }

    /// Serializes the jar. The path comes last because it is the only field that can contain `;`.
    fn save(&self) -> Vec<u8> {
        let line = |Kept { name, value, domain, path, is_host_only, is_secure, expires }: &Kept| {
            format!("{name};{value};{domain};{is_host_only};{is_secure};{expires};{path}\n")
        };
        self.0.iter().map(line).collect::<String>().into_bytes()
    }

    fn set(&mut self, header: &str, site: &Site, now: i64) {
        let Ok(cookie) = Cookie::parse(header) else { return };
        let domain = cookie.domain().map(str::to_ascii_lowercase);
        if domain.as_ref().is_some_and(|domain| !site.is_within(domain)) {
            return;
        }
        let by_age = cookie.max_age().map(|age| now.saturating_add(age.whole_seconds()));
        let by_date = cookie.expires_datetime().map(|date| date.unix_timestamp());
        let new = Kept {
            name: cookie.name().into(),
            value: cookie.value().into(),
            is_host_only: domain.is_none(),
            domain: domain.unwrap_or_else(|| site.host.clone()),
            path: cookie
                .path()
                .filter(|path| path.starts_with('/'))
                .unwrap_or(site.folder())
                .into(),
            is_secure: cookie.secure() == Some(true),
            expires: by_age.or(by_date).unwrap_or(i64::MAX),
        };
        let is_same =
            |old: &Kept| (&old.name, &old.domain, &old.path) == (&new.name, &new.domain, &new.path);
        if let Some(at) = self.0.iter().position(is_same) {
            self.0[at] = new;
        } else {
            // Longer paths go first, and then older cookies.
            self.0.insert(self.0.partition_point(|old| old.path.len() >= new.path.len()), new);
        }
        self.0.retain(|kept| kept.expires > now);
    }

    fn pairs_for(&self, site: &Site, now: i64) -> Vec<String> {
        let applies = |kept: &&Kept| {
            (site.host == kept.domain || (!kept.is_host_only && site.is_within(&kept.domain)))
                && site.is_under(&kept.path)
                && (site.is_https || !kept.is_secure)
                && kept.expires > now
        };
        self.0.iter().filter(applies).map(|kept| format!("{}={}", kept.name, kept.value)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cookie_goes_only_where_and_while_it_applies() {
        let mut jar = Jar::load(None);
        for header in [
            "host=old; Path=/",
            "host=1; Path=/",
            "wide=2; Domain=.Example.test; Path=/",
            "folder=3",
            "secure=4; Path=/; Secure; Max-Age=60",
            "foreign=5; Domain=other.test; Path=/",
            "past=6; Path=/; Expires=Thu, 01 Jan 1970 00:00:10 GMT",
        ] {
            jar.set(header, &Site::of("https://api.example.test:8443/v1/login?next=/a/b"), 100);
        }
        let jar = Jar::load(Some(&jar.save()));
        for (url, now, expected) in [
            ("https://api.example.test/v1/things", 100, "folder=3 host=1 wide=2 secure=4"),
            ("https://api.example.test/v10", 160, "host=1 wide=2"),
            ("http://api.example.test", 100, "host=1 wide=2"),
            ("https://sub.api.example.test/v1", 100, "wide=2"),
            ("https://api.example.test@other.test/", 100, ""),
        ] {
            assert_eq!(jar.pairs_for(&Site::of(url), now).join(" "), expected, "{url}");
        }
    }
}
