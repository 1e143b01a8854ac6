//! Reads a log as a run does, for the fuzz targets.

use super::entry::{Entries, Record};
use super::seal::{self, Seal};
use super::{Held, format, listing, reconcile};

/// Parses `log`, exercises its entries, and returns the log that a run would write in its place. A
/// line that starts with `{` is first given its checksum, which a fuzzer would rarely guess.
pub fn rewrite_journal(log: &[u8]) -> Option<String> {
    let lines = log.split(|byte| *byte == b'\n').map(|line| match line.first() {
        Some(b'{') => [format!("{:08x} ", crc32fast::hash(line)).as_bytes(), line].concat(),
        _ => line.to_vec(),
    });
    let mut entries = Entries::new();
    format::read("log", &Vec::from_iter(lines).join(&b'\n')[..], &mut entries).ok()?;

    for entry in entries.values() {
        let seal = Seal::new(&entry.key, Default::default(), &Default::default());
        for reply in entry.writes.iter().flat_map(|write| &write.reply) {
            seal.open_reply(reply).and_then(|reply| reply.restore());
        }
        if let Some(made) = &entry.made {
            made.snapshot.as_ref().and_then(|it| seal.open_snapshot(it));
            made.sealed_id.as_ref().and_then(|it| seal.open_id(it));
        }
        entry.recipient.as_ref().and_then(|it| seal::seal_id("7", it));
    }
    let held =
        Held::new("api_thing.a".into(), "api_thing".into(), serde_json::json!({ "id": "7" }));
    reconcile::with_state(&mut entries.clone(), &[held]);
    listing::of(&entries);

    let lines = entries.into_values().map(|entry| format::line(&Record::Entry(entry.into())));
    Some(format::header() + &lines.collect::<Result<String, _>>().ok()?)
}
