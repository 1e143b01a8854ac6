use std::fmt;

use bytesize::{ByteSize, GIB, KIB, MIB};
use serde::{Deserialize, Deserializer, de};

/// Caps on what a provider uses. Sizes are in bytes.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Limits {
    /// The memory of one instance. 512 MiB unless set.
    #[serde(deserialize_with = "size")]
    pub memory: u64,
    /// Roughly the instructions that one operation may run. Off unless set.
    pub fuel: Option<u64>,
    /// The HTTP bodies that the host holds for one instance at one time. 128 MiB unless set.
    #[serde(deserialize_with = "size")]
    pub body: u64,
    /// The headers of one request or reply. 128 KiB unless set.
    #[serde(deserialize_with = "size")]
    pub headers: u64,
    /// One encoded value, such as a resource's state. 128 MiB unless set.
    #[serde(deserialize_with = "size")]
    pub value: u64,
    /// The log output of one operation; the rest is dropped. 4 MiB unless set.
    #[serde(deserialize_with = "size")]
    pub log: u64,
    /// The bytes that one operation may write to files. 1 GiB unless set.
    #[serde(deserialize_with = "size")]
    pub written: u64,
    /// The files and listings that all instances together have open. 128 unless set.
    pub files: u32,
    /// The requests that one instance has open. 32 unless set.
    pub requests: u32,
    /// The handles, such as streams and headers, that one instance holds. 1,024 unless set.
    pub handles: u32,
    /// The elements of one instance's tables. 1,000,000 unless set.
    pub table_elements: u32,
    /// The instances of one configured provider; further operations wait. 256 unless set.
    pub instances: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory: 512 * MIB,
            fuel: None,
            body: 128 * MIB,
            headers: 128 * KIB,
            value: 128 * MIB,
            log: 4 * MIB,
            written: GIB,
            files: 128,
            requests: 32,
            handles: 1024,
            table_elements: 1_000_000,
            instances: 256,
        }
    }
}

fn size<'de, D: Deserializer<'de>>(input: D) -> Result<u64, D::Error> {
    struct Visitor;

    impl de::Visitor<'_> for Visitor {
        type Value = u64;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(r#"a size, such as "256MiB", or a number of bytes"#)
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<u64, E> {
            let size = text.trim().parse::<ByteSize>().map(|size| size.0);
            size.map_err(|_| E::invalid_value(de::Unexpected::Str(text), &self))
        }

        fn visit_u64<E: de::Error>(self, bytes: u64) -> Result<u64, E> {
            Ok(bytes)
        }

        fn visit_i64<E: de::Error>(self, bytes: i64) -> Result<u64, E> {
            bytes.try_into().map_err(|_| E::invalid_value(de::Unexpected::Signed(bytes), &self))
        }
    }

    input.deserialize_any(Visitor)
}
