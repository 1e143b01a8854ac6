//! Finds one secret in plain, percent-encoded or JSON-escaped form, ignoring ASCII case.
//!
//! Encoders differ in which characters they escape, so each character may take either form.

use std::ops::Range;

/// The comparisons allowed for each byte searched. Only a text made to be slow needs more.
const WORK_PER_BYTE: usize = 16;

/// Reads one character from the start of a text, and returns the rest.
type Spelling = fn(char, &[u8]) -> Option<&[u8]>;

/// Calls `found` for each match. Returns the number of comparisons, or `None` if it gave up.
pub(super) fn find(
    secret: &str,
    text: &[u8],
    limit: usize,
    found: &mut impl FnMut(Range<usize>),
) -> Option<usize> {
    let Some(first) = secret.bytes().next() else { return Some(0) };
    let searched = &text[..limit.min(text.len())];
    let starts =
        memchr::memchr2_iter(first.to_ascii_lowercase(), first.to_ascii_uppercase(), searched);
    let allowed = WORK_PER_BYTE * (searched.len() + secret.len().min(text.len()));
    let mut work_left = allowed;
    for start in starts.chain(memchr::memchr2_iter(b'%', b'\\', searched)) {
        for spelling in [plain as Spelling, percent_encoded, json_escaped] {
            let rest = secret.chars().try_fold(&text[start..], |rest, character| {
                work_left = work_left.saturating_sub(1);
                spelling(character, rest)
            });
            if let Some(rest) = rest {
                found(start..text.len() - rest.len());
            }
        }
        if work_left == 0 {
            return None;
        }
    }
    Some(allowed - work_left)
}

fn plain(character: char, text: &[u8]) -> Option<&[u8]> {
    let (start, rest) = text.split_at_checked(character.len_utf8())?;
    start.eq_ignore_ascii_case(character.encode_utf8(&mut [0; 4]).as_bytes()).then_some(rest)
}

fn percent_encoded(character: char, text: &[u8]) -> Option<&[u8]> {
    match text {
        [b'%', ..] => (character.encode_utf8(&mut [0; 4]).bytes())
            .try_fold(text, |rest, byte| hex(byte.into(), 2, rest.strip_prefix(b"%")?)),
        [b'+', rest @ ..] if character == ' ' => Some(rest),
        _ => plain(character, text),
    }
}

fn json_escaped(character: char, text: &[u8]) -> Option<&[u8]> {
    match (character, text) {
        (_, [b'\\', b'u', ..]) => (character.encode_utf16(&mut [0; 2]).iter())
            .try_fold(text, |rest, unit| hex((*unit).into(), 4, rest.strip_prefix(b"\\u")?)),
        ('\n', [b'\\', b'n', rest @ ..])
        | ('\r', [b'\\', b'r', rest @ ..])
        | ('\t', [b'\\', b't', rest @ ..]) => Some(rest),
        ('"' | '/' | '\\', [b'\\', rest @ ..]) => plain(character, rest),
        _ => plain(character, text),
    }
}

fn hex(wanted: u32, length: usize, text: &[u8]) -> Option<&[u8]> {
    let (digits, rest) = text.split_at_checked(length)?;
    let number =
        digits.iter().try_fold(0, |sum, digit| Some(sum * 16 + char::from(*digit).to_digit(16)?));
    (number? == wanted).then_some(rest)
}
