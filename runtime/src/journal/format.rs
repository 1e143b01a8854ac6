//! The log format: a header, then one record per line, each prefixed with its CRC-32.

use std::io::{self, BufRead};

use super::entry::{Entries, Record};

const NAME: &str = "tfbox-journal";
/// Version 2 added `Made::ownership` and `Standing::Unreadable`, version 3 `Entry::key`, and version
/// 4 `Write::lookups`. Older logs can be read without migration.
const VERSION: u32 = 4;

pub(super) fn header() -> String {
    format!("{NAME} {VERSION}\n")
}

pub(super) fn line(record: &Record) -> io::Result<String> {
    let json = serde_json::to_string(record)?;
    Ok(format!("{:08x} {json}\n", crc32fast::hash(json.as_bytes())))
}

/// Applies a log's records to `entries`. A torn tail is ignored: a crash leaves one, and no write
/// was sent that relied on it. Damage before an intact record is an error: it may hide a write.
pub(super) fn read(name: &str, log: impl BufRead, entries: &mut Entries) -> io::Result<()> {
    let problem = |what: String| io::Error::other(format!("{name} {what}"));
    let mut first_damaged = None;
    for (line, number) in log.split(b'\n').zip(1..) {
        let line = line?;
        let text = str::from_utf8(&line).unwrap_or_default();
        match (text.split_once(' '), first_damaged) {
            (Some((NAME, version)), _) if number == 1 => {
                if version.parse().is_ok_and(|version: u32| version > VERSION) {
                    return Err(problem(format!(
                        "has format version {version}, which a later tfbox wrote"
                    )));
                }
            }
            (Some((checksum, json)), None) if is_intact(checksum, json) => {
                serde_json::from_str::<Record>(json)?.apply(entries);
            }
            (Some((checksum, json)), Some(damaged)) if is_intact(checksum, json) => {
                return Err(problem(format!(
                    "is damaged in line {damaged}. Check what it was about on the server, then delete that line"
                )));
            }
            _ => first_damaged = first_damaged.or(Some(number)),
        }
    }
    Ok(())
}

fn is_intact(checksum: &str, json: &str) -> bool {
    !json.is_empty() && u32::from_str_radix(checksum, 16) == Ok(crc32fast::hash(json.as_bytes()))
}
