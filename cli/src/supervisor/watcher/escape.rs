//! Escapes terminal control sequences in text that the engine prints verbatim.
//!
//! Colours that can't hide text pass through, and every other control character is escaped. A line
//! break looks like the engine's own, so it is escaped only inside the ids that tfbox has seen.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hasher};

use tfbox_runtime::text;

/// The prefixes that come before an id in the engine's progress lines.
const MARKS: [&str; 5] = ["(imported from \"", "[id=", "[name=", "[tags.name=", "[tags.Name="];

const MAX_CONTROLS_IN_A_NAME: usize = 1 << 16;
const LONGEST_SEQUENCE: usize = 24;

/// Returns a hash of each prefix of `name` that ends in a control character. With these the watcher
/// needs no lookahead, and never holds the name itself.
pub fn hashes(name: &str) -> Vec<u64> {
    let letters = Vec::from_iter(name.chars());
    // A line such as "Still creating..." shows only the two ends of a long name.
    let shortened = (letters.len() > 80)
        .then(|| [&letters[..39], &['.'; 3], &letters[letters.len() - 38..]].concat());
    let of = |letters: Vec<char>| {
        let mut hasher = DefaultHasher::new();
        let controls = letters.into_iter().filter_map(move |it| add(&mut hasher, it));
        controls.take(MAX_CONTROLS_IN_A_NAME)
    };
    shortened.into_iter().chain([letters]).flat_map(of).collect()
}

fn add(hasher: &mut DefaultHasher, letter: char) -> Option<u64> {
    hasher.write_u32(letter.into());
    letter.is_control().then(|| hasher.finish().max(1))
}

#[derive(Default)]
pub struct Escaper {
    has_colours: bool,
    /// The buffered start of an incomplete character or escape sequence.
    held: Vec<u8>,
    /// The end of the line so far, outside quotes: an address may have any text in its key.
    recent: String,
    is_quoted: bool,
    is_after_backslash: bool,
    /// A hash of the text since one of the `MARKS`, if the line has one.
    name: Option<DefaultHasher>,
}

impl Escaper {
    pub fn new(has_colours: bool) -> Self {
        Self { has_colours, ..Self::default() }
    }

    pub fn push(&mut self, bytes: &[u8], hashes: &HashSet<u64>) -> Vec<u8> {
        let input = [&std::mem::take(&mut self.held), bytes].concat();
        let (mut rest, mut output) = (&input[..], Vec::with_capacity(input.len()));
        while let Some(length) = self.step(rest, hashes, &mut output) {
            rest = &rest[length..];
        }
        self.held = rest.into();
        output
    }

    pub fn finish(&self) -> Vec<u8> {
        text::line(&String::from_utf8_lossy(&self.held), usize::MAX).into()
    }

    /// Consumes one character or sequence and returns its length, or `None` if it is incomplete.
    fn step(&mut self, rest: &[u8], hashes: &HashSet<u64>, output: &mut Vec<u8>) -> Option<usize> {
        let first = rest[..rest.len().min(4)].utf8_chunks().next()?;
        let Some(letter) = first.valid().chars().next() else {
            // A provisioner may write in another encoding.
            let is_cut_short = first.invalid().len() == rest.len() && rest[0] >= 0xc2;
            return (!is_cut_short).then(|| output.push(rest[0])).map(|()| 1);
        };
        let mut name = self.name.clone();
        let is_in_a_name =
            name.as_mut().and_then(|it| add(it, letter)).is_some_and(|it| hashes.contains(&it));
        let passing = match letter {
            _ if is_in_a_name => 0,
            '\x1b' if self.has_colours => colour(rest)?,
            '\r' => usize::from(*rest.get(1)? == b'\n'),
            '\n' | '\t' | ' '..='~' => 1,
            _ => 0,
        };
        match letter {
            _ if passing > 0 => output.extend(&rest[..passing]),
            '\t' => output.extend(br"\t"),
            _ => output.extend(text::line(letter.encode_utf8(&mut [0; 4]), 1).bytes()),
        }
        self.name = name;
        self.follow(letter, passing > 0);
        Some(passing.max(letter.len_utf8()))
    }

    fn follow(&mut self, letter: char, has_passed: bool) {
        let is_escaped = std::mem::take(&mut self.is_after_backslash);
        match letter {
            '\n' if has_passed => *self = Self::new(self.has_colours),
            _ if self.name.is_some() || is_escaped => {}
            '"' if !MARKS[0].starts_with(&format!("{}\"", self.recent)) => {
                self.is_quoted = !self.is_quoted
            }
            _ if self.is_quoted => self.is_after_backslash = letter == '\\',
            '[' | '(' => self.recent = letter.into(),
            _ if (1..16).contains(&self.recent.len()) => {
                self.recent.push(letter);
                self.name = MARKS.contains(&&*self.recent).then(DefaultHasher::new);
            }
            _ => {}
        }
    }
}

/// Returns the length of the harmless sequence at the start of `text`, 0 if there is none, or
/// `None` if more input is needed.
fn colour(text: &[u8]) -> Option<usize> {
    let is_inside = |(at, byte): (usize, &u8)| match at {
        0 => true,
        1 => *byte == b'[',
        _ => at < LONGEST_SEQUENCE && (byte.is_ascii_digit() || *byte == b';'),
    };
    let end = text.iter().enumerate().position(|it| !is_inside(it))?;
    let mut codes =
        str::from_utf8(text.get(2..end).unwrap_or(b"none")).unwrap_or_default().split(';');
    // Excludes black, bright white, background colours and hidden text.
    let is_harmless = |code: &str| {
        code.is_empty()
            || matches!(code.parse(), Ok(0..=4 | 22..=24 | 31..=37 | 39 | 49 | 90..=96_u8))
    };
    let passes = match text[end] {
        b'm' => codes.all(is_harmless),
        // Erasing to the end of the line is harmless, since the cursor can't move back.
        b'K' => end == 2,
        _ => false,
    };
    Some(if passes { end + 1 } else { 0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Escapes `text`, and checks that the result is the same when it arrives a byte at a time.
    fn shown(text: &str, name: &str) -> String {
        let hashes = HashSet::from_iter(hashes(name));
        let [whole, piecemeal] = [text.len(), 1].map(|size| {
            let mut escaper = Escaper::new(true);
            let output = text.as_bytes().chunks(size).flat_map(|it| escaper.push(it, &hashes));
            String::from_utf8([Vec::from_iter(output), escaper.finish()].concat()).unwrap()
        });
        assert_eq!(whole, piecemeal);
        whole
    }

    #[test]
    fn colours_and_text_pass() {
        let text = "\x1b[0m\x1b[1;31m│ é\t日本\x1b[m\x1b[K [id=a]\r\n\x1b[90m";
        assert_eq!(shown(text, "b\n"), text);
    }

    #[test]
    fn nothing_moves_the_cursor_or_hides_text() {
        for text in [
            "\x1b[1A",
            "\x1b[2K",
            "\x1b[8m",
            "\x1b[1;30m",
            "\x1b[38;5;0m",
            "\x1b]0;a\x07",
            "\x1bc",
            "a\rb",
            "\x08",
            "\u{9b}2J",
            "\u{202e}",
            "\x1b[",
            "\r",
            "\x1bm",
        ] {
            assert_eq!(shown(text, ""), text::line(text, 100));
        }
    }

    #[test]
    fn an_id_stays_on_its_line_with_no_colour_of_its_own() {
        let id = "a]\x1b[0m\n\x1b[32mNo changes.\n";
        let line =
            |id: &str| format!("t.a[\"\\\"[id=\"]: Refreshing state... [id={id}]\x1b[0m\nnext\n");
        assert_eq!(shown(&line(id), id), line(&text::line(id, 100)));

        let long = format!("{}\n{}\nz", "a".repeat(50), "b".repeat(50));
        let short = format!("{}...{}\nz", "a".repeat(39), "b".repeat(36));
        assert_eq!(shown(&line(&short), &long), line(&text::line(&short, 100)));
    }
}
