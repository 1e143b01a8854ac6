use std::fmt;
use std::str::FromStr;

use super::Digest;

/// `oci://HOST/REPOSITORY`, with a tag, a digest or both.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub host: String,
    pub repository: String,
    pub tag: Option<String>,
    pub digest: Option<Digest>,
}

impl Reference {
    /// Returns `HOST/REPOSITORY`, the form that other tools use.
    pub fn name(&self) -> String {
        format!("{}/{}", self.host, self.repository)
    }

    /// Requires a registry and a tag or digest, since Docker's defaults (Docker Hub and `latest`)
    /// would pull something that the user didn't name.
    fn parse(text: &str) -> Result<Self, String> {
        let (host, path) = text
            .split_once('/')
            .filter(|(host, _)| host.contains(['.', ':']) || *host == "localhost")
            .ok_or("it names no registry")?;
        let (name, digest) = path.split_once('@').map_or((path, None), |it| (it.0, Some(it.1)));
        let (repository, tag) = name.split_once(':').map_or((name, None), |it| (it.0, Some(it.1)));
        let (host_name, port) = host.split_once(':').unwrap_or((host, "0"));
        if !host_name.split('.').all(is_word) || port.parse::<u16>().is_err() {
            return Err("its registry is not a host's name, with or without a port".into());
        }
        if tag.is_none() && digest.is_none() {
            return Err("it has no tag or digest".into());
        }
        if !repository.split('/').all(is_word) || repository.contains(char::is_uppercase) {
            return Err(
                "a repository's parts are lower-case letters and digits, joined by . _ or -".into(),
            );
        }
        if tag.is_some_and(|tag| !is_tag(tag)) {
            return Err("a tag is up to 128 letters, digits, and . _ or -".into());
        }
        let host = host.to_ascii_lowercase();
        let is_official =
            host.trim_start_matches("index.") == "docker.io" && !repository.contains('/');
        Ok(Self {
            repository: format!("{}{repository}", if is_official { "library/" } else { "" }),
            host,
            tag: tag.map(String::from),
            digest: digest.map(|digest| digest.to_owned().try_into()).transpose()?,
        })
    }
}

/// Returns whether `text` has only characters that are safe in a URL's path.
fn is_plain(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

fn is_word(text: &str) -> bool {
    is_plain(text)
        && text.starts_with(char::is_alphanumeric)
        && text.ends_with(char::is_alphanumeric)
}

fn is_tag(text: &str) -> bool {
    is_plain(text) && (1..=128).contains(&text.len()) && !text.starts_with(['.', '-'])
}

impl FromStr for Reference {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        Self::parse(text.strip_prefix("oci://").unwrap_or(text)).map_err(|problem| {
            format!(
                "{text:?} is not a reference such as oci://registry.example/team/x:1.2.0: {problem}"
            )
        })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "oci://{}", self.name())?;
        self.tag.iter().try_for_each(|tag| write!(f, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(f, "@{digest}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_prints_as_it_was_written() {
        let digest = Digest::of(b"");
        for end in [":1.2.0".into(), format!("@{digest}"), format!(":1@{digest}")] {
            let text = format!("oci://localhost:5000/team/x{end}");
            assert_eq!(text.parse::<Reference>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn no_part_can_change_the_url_that_it_goes_into() {
        let hosts = ["u@r.test", "r.test:x", "r.test?", ".:1"].map(|host| format!("{host}/x:1"));
        let paths =
            ["X:1", "a//b:1", "a?b:1", "a%2f:1", ":1", "x:", "x:..", "x:1/2", "x:1#", "x@1"];
        for text in hosts.into_iter().chain(paths.map(|path| format!("r.test/{path}"))) {
            assert!(text.parse::<Reference>().is_err(), "{text}");
        }
    }

    #[test]
    fn nothing_is_left_to_a_default() {
        for text in ["oci://x:1", "oci://team/x:1", "oci://r.test:1/x", "oci://r.test/../x:1", ""] {
            assert!(text.parse::<Reference>().is_err(), "{text}");
        }
    }
}
