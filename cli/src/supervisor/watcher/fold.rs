//! Deduplicates the error that a cancelled engine prints for each instance that it never started.

/// The first words of the engine's error and of a sandboxed provider's. Their repeats add nothing.
const SUMMARIES: [&str; 2] = ["Error: execution halted", "Error: Cancelled before "];

#[derive(Default)]
pub struct Repeats {
    /// A buffered line that may begin an error. `partial` buffers an incomplete line.
    opening: Vec<u8>,
    partial: Vec<u8>,
    is_in_a_repeat: bool,
    /// Whether more lines of an error follow. Without colours, errors have no frame and only
    /// tfbox's has several lines.
    has_lines_to_come: bool,
    has_shown: [bool; SUMMARIES.len()],
}

impl Repeats {
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut output = Vec::with_capacity(bytes.len());
        for part in bytes.split_inclusive(|it| *it == b'\n') {
            self.partial.extend(part);
            if part.ends_with(b"\n") {
                let line = std::mem::take(&mut self.partial);
                self.take(line, &mut output);
            }
        }
        output
    }

    fn take(&mut self, line: Vec<u8>, output: &mut Vec<u8>) {
        let text = without_colours(&line);
        let summary = SUMMARIES.iter().position(|it| text.trim_start_matches("│ ").starts_with(it));
        let is_last = text == "The run was cancelled.";
        let is_detail = text.starts_with(['│', '╵'])
            || self.has_lines_to_come && (is_last || text.starts_with(' '));
        self.has_lines_to_come = summary.map_or(self.has_lines_to_come && !is_last, |it| it == 1);
        if summary.is_some_and(|it| std::mem::replace(&mut self.has_shown[it], true))
            || self.is_in_a_repeat && is_detail && summary.is_none()
        {
            self.opening.clear();
            self.is_in_a_repeat = text != "╵";
        } else if text.is_empty() || text == "╷" {
            let earlier = std::mem::replace(&mut self.opening, line);
            output.extend(earlier.into_iter().filter(|_| !self.is_in_a_repeat));
            self.is_in_a_repeat &= text.is_empty();
        } else {
            self.is_in_a_repeat = false;
            output.append(&mut self.opening);
            output.extend(line);
        }
    }

    pub fn is_holding(&self) -> bool {
        !self.partial.is_empty() || !self.opening.is_empty() && !self.is_in_a_repeat
    }

    pub fn flush(&mut self) -> Vec<u8> {
        [std::mem::take(&mut self.opening), std::mem::take(&mut self.partial)].concat()
    }
}

/// Only the start of a line matters.
fn without_colours(line: &[u8]) -> String {
    let line = String::from_utf8_lossy(&line[..line.len().min(200)]);
    let mut parts = line.trim_end_matches('\n').split('\x1b');
    let first = parts.next().into_iter();
    first.chain(parts.map(|it| it.split_once('m').map_or("", |(_, rest)| rest))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folded(text: &str) -> String {
        let mut repeats = Repeats::default();
        String::from_utf8([repeats.push(text.as_bytes()), repeats.flush()].concat()).unwrap()
    }

    #[test]
    fn a_tests_lines_after_a_repeat_stay() {
        let unstarted =
            "\nError: Cancelled before creating a\n\n  with a.b\n\nThe run was cancelled.\n";
        for error in ["\nError: execution halted\n", unstarted] {
            assert_eq!(
                folded(&[error, error, "  run b\n"].concat()),
                [error, "  run b\n"].concat()
            );
        }
    }

    #[test]
    fn only_the_repeats_go() {
        let boxed = |summary| {
            format!(
                "\x1b[31m╷\x1b[0m\n\x1b[31m│\x1b[0m \x1b[1mError: {summary}\n│ \n│   with a.b\n╵\n"
            )
        };
        let plain = |summary| match summary {
            "execution halted" => format!("\nError: {summary}\n"),
            _ => format!("\nError: {summary}\n\n  with a.b\n\nThe run was cancelled.\n"),
        };
        for block in [&boxed as &dyn Fn(&'static str) -> String, &plain] {
            let [halted, unstarted, other] =
                ["execution halted", "Cancelled before creating a", "other"].map(block);
            let text =
                [&*halted, &halted, &unstarted, &unstarted, &halted, &other, &other, "Last: "];
            assert_eq!(
                folded(&text.concat()),
                [&*halted, &unstarted, &other, &other, "Last: "].concat()
            );
        }
    }
}
