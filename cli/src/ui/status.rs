//! Reports why operations are waiting, which the engine's own progress lines don't say.
//!
//! The engine writes to the same terminal from another process, which would garble a line that is
//! redrawn in place. So this prints whole lines, and few of them.

use std::collections::HashSet;
use std::convert::Infallible;
use std::io::{IsTerminal, stderr};
use std::time::{Duration, Instant};

use tfbox_runtime::{Run, Status, text};

use super::say;

const TICK: Duration = Duration::from_millis(250);
/// How long an operation waits before it is reported.
const SLOW: Duration = Duration::from_millis(900);
/// The minimum time between reports. `REMINDER` applies instead if there is no new problem.
const PAUSE: Duration = Duration::from_secs(1);
const REMINDER: Duration = Duration::from_secs(10);
const MAX_LINES: usize = 3;

pub async fn show(run: &Run) -> Infallible {
    let mut reporter = Reporter::default();
    loop {
        tokio::time::sleep(TICK).await;
        if !run.is_cancelled() {
            reporter
                .lines(run.statuses(), Instant::now())
                .iter()
                .for_each(|line| say::status(fit(line)));
        }
    }
}

#[derive(Default)]
struct Reporter {
    last_report: Option<Instant>,
    told: HashSet<String>,
}

impl Reporter {
    fn lines(&mut self, mut waiting: Vec<Status>, now: Instant) -> Vec<String> {
        waiting.retain(|status| status.elapsed >= SLOW);
        let is_news =
            |status: &Status| trouble(status).is_some_and(|trouble| !self.told.contains(trouble));
        let pause = if waiting.iter().any(is_news) { PAUSE } else { REMINDER };
        if waiting.is_empty() || self.last_report.is_some_and(|last| now - last < pause) {
            return Vec::new();
        }
        waiting.sort_by_key(|status| (!is_news(status), trouble(status).is_none()));
        self.last_report = Some(now);
        self.told = waiting.iter().filter_map(trouble).map(Into::into).collect();

        let mut groups: Vec<(&Status, usize)> = Vec::new();
        for status in &waiting {
            let is_alike = |other: &Status| {
                (&other.activity, &other.last_error) == (&status.activity, &status.last_error)
            };
            match groups.iter_mut().take(MAX_LINES).find(|(first, _)| is_alike(first)) {
                Some((_, others)) => *others += 1,
                None => groups.push((status, 0)),
            }
        }
        let mut lines: Vec<_> =
            groups.iter().take(MAX_LINES).map(|(status, others)| line(status, *others)).collect();
        if groups.len() > MAX_LINES {
            lines.push(format!("and {} more waiting", groups.len() - MAX_LINES));
        }
        lines
    }
}

fn trouble(status: &Status) -> Option<&str> {
    status.last_error.as_deref().or(status.is_connecting.then_some(&status.activity))
}

fn line(status: &Status, others: usize) -> String {
    let mut line = status.operation.clone();
    if others > 0 {
        line += &format!(" (and {others} more)");
    }
    line += &format!(": {}", status.activity);
    if let Some(error) = &status.last_error {
        line += &format!("; last error: {error}");
    }
    if status.attempt > 0 {
        line += &format!("; attempt {}", status.attempt);
    }
    line + &format!("; {} left", text::duration(status.left))
}

/// Splits a line between its parts if the terminal is too narrow, so that no word is broken.
fn fit(line: &str) -> String {
    let width = rustix::termios::tcgetwinsize(stderr()).map_or(0, |size| usize::from(size.ws_col));
    let is_too_wide =
        stderr().is_terminal() && width > 0 && "tfbox: ".len() + line.chars().count() > width;
    if is_too_wide {
        let line = line.replacen("; last error", "\nlast error", 1);
        line.replacen("; attempt", "\nattempt", 1).replacen(": ", ":\n", 1)
    } else {
        line.into()
    }
}
