//! A guest's log and printed output.

use super::Operation;
use crate::contract::bindings::tfbox::provider::host::Level;
use crate::text;

const LONGEST_LINE: usize = 16 * 1024;

/// How much of a guest's last output a crash error quotes.
const LAST_WORDS: usize = 1000;

#[derive(Default)]
pub(super) struct GuestLog {
    /// The guest's latest output, which the error quotes if it crashes.
    last_words: String,
    /// The total that counts against `limits.log`.
    bytes: u64,
}

/// Returns the most verbose level that the log shows.
pub(crate) fn log_level() -> Option<Level> {
    use tracing::{Level as Shown, enabled};
    let levels = [
        (Level::Trace, enabled!(Shown::TRACE)),
        (Level::Debug, enabled!(Shown::DEBUG)),
        (Level::Info, enabled!(Shown::INFO)),
        (Level::Warn, enabled!(Shown::WARN)),
        (Level::Error, enabled!(Shown::ERROR)),
    ];
    levels.into_iter().find_map(|(level, is_shown)| is_shown.then_some(level))
}

impl Operation {
    pub(crate) fn log(&self, level: Level, message: &str) {
        if level == Level::Error {
            self.log.lock().last_words = self.masker().mask(message, LAST_WORDS);
        }
        self.emit(level, message);
    }

    pub(crate) fn print(&self, output: &str) {
        {
            let output = self.masker().mask(output, output.len());
            let last_words = &mut self.log.lock().last_words;
            last_words.push_str(&output);
            last_words.drain(
                ..last_words.ceil_char_boundary(last_words.len().saturating_sub(LAST_WORDS)),
            );
        }
        self.emit(Level::Debug, output.trim_end());
    }

    pub(crate) fn last_words(&self) -> Option<String> {
        // Mask again, in case a secret was printed in several parts.
        let last_words = self.masker().mask(self.log.lock().last_words.trim(), LAST_WORDS);
        let last_words = text::paragraphs(&last_words, LAST_WORDS);
        (!last_words.is_empty()).then_some(last_words)
    }

    fn emit(&self, level: Level, message: &str) {
        /// The allowance for the prefix that the log adds to each line.
        const PREFIX: u64 = 64;
        let limit = self.context.policy.limits.log;
        let provider = &self.context.name;
        let mut log = self.log.lock();
        if log.bytes > limit {
            return;
        }
        log.bytes += PREFIX + message.len().min(LONGEST_LINE) as u64;
        let is_over = log.bytes > limit;
        drop(log);
        if is_over {
            return tracing::warn!(
                "{provider}: {} passed limits.log: the rest of its log is dropped",
                self.context.run.hide_sensitive(&self.label.to_string())
            );
        }
        let line = || text::line(&self.masker().mask(message, LONGEST_LINE), LONGEST_LINE);
        match level {
            Level::Trace => tracing::trace!("{provider}: {}", line()),
            Level::Debug => tracing::debug!("{provider}: {}", line()),
            Level::Info => tracing::info!("{provider}: {}", line()),
            Level::Warn => tracing::warn!("{provider}: {}", line()),
            Level::Error => tracing::error!("{provider}: {}", line()),
        }
    }
}
