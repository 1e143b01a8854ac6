//! Recognises state files and saved plans by their first bytes, since they can have any name.

use std::io::{self, Read};

const HEAD: u64 = 4096;

/// JSON counts as state or a plan if both keys of one of these pairs are near its start.
const TELLING_KEYS: [[&str; 2]; 4] = [
    ["\"lineage\"", "\"serial\""],
    // State whose keys were sorted.
    ["\"lineage\"", "\"outputs\""],
    // The output of `show -json` for a state or a plan.
    ["\"format_version\"", "\"terraform_version\""],
    // A state or a plan that OpenTofu encrypted.
    ["\"meta\"", "\"encrypted_data\""],
];

pub(super) fn is_state_or_plan(file: impl Read) -> io::Result<bool> {
    let mut head = Vec::new();
    file.take(HEAD).read_to_end(&mut head)?;
    // A plan is a zip archive, whose first member's name is at this offset.
    if head.starts_with(b"PK\x03\x04") {
        return Ok(head.get(26..28) == Some(&[6, 0]) && head.get(30..36) == Some(b"tfplan"));
    }
    let (text, ..) = encoding_rs::UTF_8.decode(&head);
    Ok(text.trim_start().starts_with('{')
        && TELLING_KEYS.iter().any(|keys| keys.iter().all(|key| text.contains(key))))
}
