//! Reads users' text files, and makes text from a guest or a server safe to display.

use std::path::Path;
use std::time::Duration;

/// Reads a text file, with or without a byte order mark.
pub fn read(path: &Path) -> std::io::Result<String> {
    Ok(decode(&std::fs::read(path)?))
}

/// Decodes a text file's bytes, as [`read`] does.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// Returns `text` as one line, truncated after `limit` characters. Characters that could move the
/// cursor or reorder the text are escaped.
pub fn line(text: &str, limit: usize) -> String {
    let mut characters = text.chars();
    let mut line = String::new();
    for character in characters.by_ref().take(limit) {
        match character {
            '\t' => line.push(' '),
            _ if character.is_control() || reorders(character) => {
                line.extend(character.escape_default())
            }
            _ => line.push(character),
        }
    }
    if characters.next().is_some() {
        line.push('…');
    }
    line
}

/// Returns the first `limit` bytes of `text`, with each run of white space collapsed to one space.
pub(crate) fn flowed(text: &str, limit: usize) -> String {
    text[..text.floor_char_boundary(limit)].split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Like [`line`], but keeps line breaks. The engine may wrap the text anywhere, so every `tfbox:`
/// is escaped to keep it from passing as one of tfbox's own lines.
pub(crate) fn paragraphs(text: &str, limit: usize) -> String {
    let kept = &text[..text.floor_char_boundary(limit)];
    let lines: Vec<_> = kept.lines().map(|text| line(text, limit)).collect();
    let ellipsis = if kept.len() < text.len() { "…" } else { "" };
    lines.join("\n").replace("tfbox:", "tfbox\\:") + ellipsis
}

/// Quotes `text` as a TOML string, in which nothing can move the cursor or hide other text.
pub fn quoted(text: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        ' '..='~' => character.into(),
        _ if character.is_alphanumeric() => character.into(),
        '\0'..='\u{ffff}' => format!("\\u{:04X}", u32::from(character)),
        _ => format!("\\U{:08X}", u32::from(character)),
    };
    format!("\"{}\"", String::from_iter(text.chars().map(escape)))
}

/// Returns whether `character` is a line separator or a bidirectional override.
fn reorders(character: char) -> bool {
    matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Formats a duration for people, such as `250ms`, `1.5s` or `19m 58s`.
pub fn duration(duration: Duration) -> String {
    match duration.as_millis() {
        millis @ ..1000 => format!("{millis}ms"),
        millis @ ..10_000 if millis % 1000 >= 100 => {
            format!("{}.{}s", millis / 1000, millis % 1000 / 100)
        }
        _ => humantime::format_duration(Duration::from_secs(duration.as_secs())).to_string(),
    }
}
