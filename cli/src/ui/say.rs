//! tfbox's own messages. They go to standard error, and write errors are ignored, since a closed
//! terminal must not keep state from being saved.

use std::fmt::Display;
use std::io::{IsTerminal, Write, stderr, stdin, stdout};
use std::sync::{LazyLock, OnceLock};

use indicatif::MultiProgress;
use tfbox_runtime::{Run, text};

/// The active progress indicators. Messages are printed above them, so that the two don't mix.
pub static SPINNERS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

static RUN: OnceLock<Run> = OnceLock::new();

/// Redacts the run's sensitive values from every later message.
pub fn hide_sensitive_of(run: &Run) {
    RUN.get_or_init(|| run.clone());
}

/// Returns `text` with each sensitive value replaced by `***`.
fn hidden(text: &str) -> String {
    RUN.get().map_or(text.into(), |run| run.hide_sensitive(text))
}

pub fn note(message: impl Display) {
    write("", &message.to_string());
}

pub fn warning(message: impl Display) {
    write("\x1b[33m", &format!("warning: {message}"));
}

pub fn error(message: impl Display) {
    write("\x1b[31m", &format!("error: {message}"));
}

/// Prints a status message, which is dimmed on a terminal.
pub fn status(message: impl Display) {
    write("\x1b[2m", &message.to_string());
}

/// Prints a question, and returns the user's answer, or an empty string at the end of the input.
pub fn ask(question: &str) -> std::io::Result<String> {
    let _ = write!(stderr(), "  {} ", text::line(question, 2000));
    let mut line = String::new();
    stdin().read_line(&mut line)?;
    if !stdin().is_terminal() || line.is_empty() {
        let _ = writeln!(stderr());
    }
    Ok(line.trim().into())
}

/// Prints a command's result, in lines that may quote a provider.
pub fn lines(lines: &[String]) -> anyhow::Result<()> {
    result(Vec::from_iter(lines.iter().map(|line| text::line(line, 5000))).join("\n"))
}

/// Prints a command's result as JSON. Only control characters in ASCII are escaped by default, and a
/// terminal acts on others too.
pub fn json(value: &serde_json::Value) -> anyhow::Result<()> {
    let escape = |it: char| match it {
        '\0'..='~' => it.to_string(),
        _ => it.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
    };
    result(String::from_iter(format!("{value:#}").chars().map(escape)))
}

/// Prints a command's result on standard output. A broken pipe is not an error.
pub fn result(text: impl Display) -> anyhow::Result<()> {
    match writeln!(stdout(), "{text}") {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Prints a message. Messages quote files and state, so control characters are escaped and
/// continuation lines are indented.
fn write(colour: &str, message: &str) {
    let message = hidden(message);
    let lines: Vec<_> = message.trim_end().lines().map(|line| text::line(line, 2000)).collect();
    let message = lines.join("\n  ");
    let is_plain = colour.is_empty()
        || !stderr().is_terminal()
        || std::env::var_os("NO_COLOR").is_some()
        || std::env::args_os().any(|argument| argument == "-no-color");
    let line = if is_plain {
        format!("tfbox: {message}\n")
    } else {
        format!("{colour}tfbox: {message}\x1b[0m\n")
    };
    SPINNERS.suspend(|| drop(stderr().write_all(line.as_bytes())));
}
