use std::fmt;

use bytesize::{ByteSize, GIB, KIB, MIB};
use serde::{Deserialize, Deserializer, de};

const MEMORY: u64 = 512 * MIB;
const SHARED_MEMORY: u64 = 2 * GIB;

/// Caps on what a provider uses. Sizes are in bytes. An instance that serves many operations at
/// once gets `body`, `requests` and `handles` for each of them.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(remote = "Self", default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Limits {
    /// The memory of one instance. Unless it is set, it is 512 MiB, or 2 GiB for an instance that
    /// serves many operations at once.
    #[serde(skip)]
    pub memory: u64,
    #[serde(rename = "memory", deserialize_with = "size")]
    pub(crate) given_memory: Option<u64>,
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
    /// The size of one instance's private home and temporary folder together. 1 GiB unless set.
    #[serde(deserialize_with = "size")]
    pub temporary: u64,
    /// The sockets that all instances together have open. 256 unless set.
    pub sockets: u32,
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
            memory: MEMORY,
            given_memory: None,
            fuel: None,
            body: 128 * MIB,
            headers: 128 * KIB,
            value: 128 * MIB,
            log: 4 * MIB,
            written: GIB,
            temporary: GIB,
            sockets: 256,
            files: 128,
            requests: 32,
            handles: 1024,
            table_elements: 1_000_000,
            instances: 256,
        }
    }
}

impl Limits {
    /// Returns the memory of an instance that serves many operations at once.
    pub(crate) fn shared_memory(&self) -> u64 {
        let is_set = self.given_memory.is_some() || self.memory != MEMORY;
        if is_set { self.memory } else { SHARED_MEMORY }
    }
}

impl<'de> Deserialize<'de> for Limits {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let given = Self::deserialize(input)?;
        Ok(Self { memory: given.given_memory.unwrap_or(MEMORY), ..given })
    }
}

fn size<'de, D: Deserializer<'de>, T: From<u64>>(input: D) -> Result<T, D::Error> {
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

    input.deserialize_any(Visitor).map(T::from)
}
