use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Deserializer, de};

use super::ParseError;

const DEFAULT: Duration = Duration::from_secs(20 * 60);

/// Deadlines. Each covers a whole operation with its retries, but not the time that it is queued.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(remote = "Self", default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Timeouts {
    /// The timeout for an operation that has no other. Unless it is set, it is 20 minutes or the
    /// provider's own default, whichever is longer.
    #[serde(skip)]
    pub default: Duration,
    #[serde(rename = "default", deserialize_with = "positive")]
    given_default: Option<Duration>,
    /// The timeout for a create.
    #[serde(deserialize_with = "positive")]
    pub create: Option<Duration>,
    /// The timeout for a refresh, an import or a data source.
    #[serde(deserialize_with = "positive")]
    pub read: Option<Duration>,
    /// The timeout for an update.
    #[serde(deserialize_with = "positive")]
    pub update: Option<Duration>,
    /// The timeout for a delete.
    #[serde(deserialize_with = "positive")]
    pub delete: Option<Duration>,
    /// The timeout for one attempt at an HTTP request, from sending it to the end of its reply.
    #[serde(deserialize_with = "positive")]
    pub request: Option<Duration>,
    /// How long a cancelled operation may wait for the reply to a write. 5 seconds unless set.
    #[serde(deserialize_with = "duration")]
    pub grace: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self {
            default: DEFAULT,
            given_default: None,
            create: None,
            read: None,
            update: None,
            delete: None,
            request: None,
            grace: Duration::from_secs(5),
        }
    }
}

impl Timeouts {
    pub(crate) fn is_default_set(&self) -> bool {
        self.given_default.is_some() || self.default != DEFAULT
    }
}

impl<'de> Deserialize<'de> for Timeouts {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let given = Self::deserialize(input)?;
        Ok(Self { default: given.given_default.unwrap_or(DEFAULT), ..given })
    }
}

/// Parses a duration in the policy's syntax, such as `90s`, `20m` or `1h30m`.
pub fn parse_duration(text: &str) -> Result<Duration, ParseError> {
    humantime::parse_duration(text.trim())
        .map_err(|_| ParseError(format!("{text:?} is not {EXPECTED}")))
}

const EXPECTED: &str = r#"a duration with a unit, such as "90s", "20m" or "1h30m""#;

fn positive<'de, D: Deserializer<'de>, T: From<Duration>>(input: D) -> Result<T, D::Error> {
    match duration(input)? {
        Duration::ZERO => Err(de::Error::custom("a time-out must be longer than zero")),
        duration => Ok(duration.into()),
    }
}

fn duration<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    struct Visitor;

    impl de::Visitor<'_> for Visitor {
        type Value = Duration;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(EXPECTED)
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<Duration, E> {
            parse_duration(text).map_err(E::custom)
        }

        /// Zero is the one number that needs no unit.
        fn visit_i64<E: de::Error>(self, number: i64) -> Result<Duration, E> {
            self.visit_str(&number.to_string())
        }
    }

    input.deserialize_any(Visitor)
}
