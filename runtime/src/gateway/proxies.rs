//! The proxy variables, read as the native providers that users have set them for do: `ALL_PROXY`
//! means nothing, and an entry of `NO_PROXY` may have a port.

use hyper_util::client::proxy::matcher::{Intercept, Matcher};

use crate::policy::Origin;

pub(super) struct Proxies {
    http: String,
    https: String,
    exempt: String,
}

impl Proxies {
    pub(super) fn from_environment() -> Self {
        let [http, https, exempt] = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"].map(|name| {
            let spellings = [name.to_owned(), name.to_lowercase()].into_iter();
            spellings
                .filter_map(|name| std::env::var(name).ok())
                .find(|value| !value.is_empty())
                .unwrap_or_default()
        });
        Self { http, https, exempt }
    }

    pub(super) fn for_origin(&self, origin: &Origin) -> Option<Intercept> {
        let port = format!(":{}", origin.port);
        let exempt = self.exempt.split(',').map(str::trim).map(|entry| {
            let host = entry.strip_suffix(&port).unwrap_or(entry).trim_matches(['[', ']']);
            host.strip_prefix("*.").map_or(host.into(), |parent| format!(".{parent}"))
        });
        let matcher = Matcher::builder()
            .http(&self.http)
            .https(&self.https)
            .no(exempt.collect::<Vec<_>>().join(","));
        matcher.build().intercept(&origin.to_string().parse().ok()?)
    }
}
