//! Stores a record in a plan file, in a place that the engine ignores: the zip archive's comment,
//! or an extra member of the JSON object that wraps an encrypted OpenTofu plan.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

/// Starts a zip's end-of-central-directory record, whose last two bytes are the comment's length.
const END_SIGNATURE: &[u8] = b"PK\x05\x06";
const END_LENGTH: usize = 22;

/// The JSON object that holds the record, in either kind of plan file.
#[derive(Deserialize)]
struct Carrier {
    tfbox: Option<Value>,
}

/// Adds `record`, which is JSON, in a single write. Returns false if the plan is still incomplete,
/// or already has a record.
pub fn add_record(path: &Path, record: &str) -> Result<bool> {
    let (mut file, mut plan) = (File::options().read(true).write(true).open(path)?, Vec::new());
    file.read_to_end(&mut plan)?;
    let (offset, tail) = if comment(&plan).is_some_and(<[u8]>::is_empty) {
        let comment = format!("{{\"tfbox\":{record}}}");
        let length = u16::try_from(comment.len()).context("the record is over 64 KiB")?;
        (plan.len() - 2, [&length.to_le_bytes(), comment.as_bytes()].concat())
    } else if let Ok(Carrier { tfbox: None }) = serde_json::from_slice(&plan) {
        (plan.trim_ascii_end().len() - 1, format!(",\"tfbox\":{record}}}").into())
    } else {
        return Ok(false);
    };
    file.write_all_at(&tail, offset as u64)?;
    Ok(true)
}

pub fn record(plan: &[u8]) -> Option<Value> {
    serde_json::from_slice::<Carrier>(comment(plan).unwrap_or(plan)).ok()?.tfbox
}

/// Returns the zip comment, or `None` if `plan` is not a complete archive.
fn comment(plan: &[u8]) -> Option<&[u8]> {
    let end = plan.windows(END_SIGNATURE.len()).rposition(|it| it == END_SIGNATURE)?;
    let (record, comment) = plan[end..].split_at_checked(END_LENGTH)?;
    record.ends_with(&u16::try_from(comment.len()).ok()?.to_le_bytes()).then_some(comment)
}
