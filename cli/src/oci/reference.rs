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
    /// The host and the repository, as other tools spell them.
    pub fn name(&self) -> String {
        format!("{}/{}", self.host, self.repository)
    }

    /// Docker's defaults, its own hub and `latest`, would pull what nobody named.
    fn parse(text: &str) -> Result<Self, String> {
        let (host, path) = text
            .split_once('/')
            .filter(|(host, _)| host.contains(['.', ':']) || *host == "localhost")
            .ok_or("it names no registry")?;
        if !path.contains(':') {
            return Err("it has no tag or digest".into());
        }
        let parsed = text.parse::<oci_client::Reference>().map_err(|cause| cause.to_string())?;
        Ok(Self {
            host: host.to_ascii_lowercase(),
            repository: parsed.repository().into(),
            tag: parsed.tag().map(String::from),
            digest: parsed.digest().map(|digest| digest.to_owned().try_into()).transpose()?,
        })
    }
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
    fn nothing_is_left_to_a_default() {
        for text in ["oci://x:1", "oci://team/x:1", "oci://r.test:1/x", "oci://r.test/../x:1", ""] {
            assert!(text.parse::<Reference>().is_err(), "{text}");
        }
    }
}
