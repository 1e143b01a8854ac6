//! Progress for long tasks: one line in a log, plus a spinner or a bar on a terminal.

use std::fmt::Display;
use std::time::Duration;

use indicatif::{DecimalBytes, ProgressBar, ProgressStyle};
use tfbox_runtime::text;

use super::say::{self, SPINNERS};

/// A progress indicator, which is shown until it is dropped.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn start(work: impl Display) -> Self {
        Self::new(work, ProgressBar::new_spinner(), "  {spinner} {elapsed} {wide_msg}")
    }

    pub fn of_bytes(work: impl Display, size: u64) -> Self {
        let work = format!("{work} ({})", DecimalBytes(size));
        let template = "  {bar:30} {decimal_bytes} of {decimal_total_bytes}, {elapsed}";
        Self::new(work, ProgressBar::new(size), template)
    }

    fn new(work: impl Display, bar: ProgressBar, template: &str) -> Self {
        say::note(work);
        let style = ProgressStyle::with_template(template);
        let spinner = SPINNERS.add(bar);
        spinner.set_style(style.expect("the template is valid"));
        spinner.enable_steady_tick(Duration::from_millis(100));
        Self(spinner)
    }
}

impl tfbox_oci::Transfer for Progress {
    fn set_position(&self, bytes: u64) {
        self.0.set_position(bytes);
    }
}

impl tfbox_port::Step for Progress {
    fn show(&self, package: &str) {
        self.0.set_message(text::line(package, 200));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

/// Hides every indicator, including those of cancelled work that is still running.
pub fn clear() {
    let _ = SPINNERS.clear();
    SPINNERS.set_draw_target(indicatif::ProgressDrawTarget::hidden());
}
