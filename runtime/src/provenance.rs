//! What a port was built from. It is the last section of the component, so that two ports with the
//! same code share their compiled form.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use wasm_encoder::{CustomSection, Section};
use wasmparser::{BinaryReader, CustomSectionReader};

const SECTION: &str = "tfbox-provenance";
const FORMAT_VERSION: u32 = 1;
const HEADER_BYTES: usize = 8;

/// The inputs of a port's build. The component itself says so, and only building it again proves it.
/// Its text is untrusted: see [`crate::text`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    /// The repository's URL.
    pub repository: Option<String>,
    /// The commit, if the source was exactly that.
    pub commit: Option<String>,
    /// The import path of the main package.
    pub package: String,
    /// The provider's release.
    pub version: Option<String>,
    /// The version of Go.
    pub go: String,
    /// The version of tfbox.
    pub tfbox: String,
    /// Go's build tags.
    pub tags: Option<String>,
    /// The packages that had stubs from the user.
    pub stubs: BTreeSet<String>,
    /// The types that a slice was cut for. A whole provider has none.
    pub types: Option<BTreeSet<String>>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format_version: u32,
    #[serde(flatten)]
    provenance: Provenance,
}

impl Provenance {
    /// Adds this to the end of a component.
    pub fn append_to(self, wasm: &mut Vec<u8>) -> serde_json::Result<()> {
        let json =
            serde_json::to_vec(&Stored { format_version: FORMAT_VERSION, provenance: self })?;
        CustomSection { name: SECTION.into(), data: json.into() }.append_to(wasm);
        Ok(())
    }

    /// Returns a component without its provenance, and the provenance if it has any.
    pub fn split(wasm: &[u8]) -> (&[u8], Option<Self>) {
        let found = last_section(wasm).and_then(|(start, content)| {
            let section = CustomSectionReader::new(BinaryReader::new(content, 0)).ok();
            let json = section.filter(|it| it.name() == SECTION)?.data();
            let stored: Stored = serde_json::from_slice(json).ok()?;
            (stored.format_version == FORMAT_VERSION).then_some((start, stored.provenance))
        });
        match found {
            Some((start, provenance)) => (&wasm[..start], Some(provenance)),
            None => (wasm, None),
        }
    }
}

/// Returns the start and the content of the last section, if that is a custom one.
fn last_section(wasm: &[u8]) -> Option<(usize, &[u8])> {
    let mut reader = BinaryReader::new(wasm, 0);
    reader.read_bytes(HEADER_BYTES).ok()?;
    loop {
        let (start, id) = (reader.current_position(), reader.read_u8().ok()?);
        let size = reader.read_var_u32().ok()?;
        let content = reader.read_bytes(size as usize).ok()?;
        if reader.eof() {
            return (id == 0).then_some((start, content));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Provenance;

    const COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0\0\x03\x01ab";

    #[test]
    fn it_is_read_back_whatever_its_size() {
        for count in [0, 1, 5000] {
            let types = Some((0..count).map(|n| format!("aws_{n}")).collect());
            let provenance = Provenance { types, ..Provenance::default() };
            let mut wasm = COMPONENT.to_vec();
            provenance.clone().append_to(&mut wasm).unwrap();

            assert!(wasmparser::Parser::new(0).parse_all(&wasm).all(|it| it.is_ok()));
            assert_eq!(Provenance::split(&wasm), (COMPONENT, Some(provenance)));
        }
    }

    #[test]
    fn a_component_that_is_cut_short_has_none() {
        let mut wasm = COMPONENT.to_vec();
        Provenance::default().append_to(&mut wasm).unwrap();
        for end in 0..wasm.len() {
            assert_eq!(Provenance::split(&wasm[..end]), (&wasm[..end], None));
        }
    }
}
