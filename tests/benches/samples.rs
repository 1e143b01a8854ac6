//! Repeated measurements of one thing, and the tables that show them.

use std::time::Duration;

/// One or more measurements, sorted.
pub struct Samples(Vec<f64>);

impl Samples {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut values = Vec::from_iter(values);
        assert!(!values.is_empty(), "nothing was measured");
        values.sort_by(f64::total_cmp);
        Self(values)
    }

    pub fn milliseconds(times: impl IntoIterator<Item = Duration>) -> Self {
        Self::of(times.into_iter().map(|time| time.as_secs_f64() * 1e3))
    }

    /// Returns the quantile at `fraction`, where 0 is the minimum and 1 is the maximum.
    pub fn at(&self, fraction: f64) -> f64 {
        self.0[((self.0.len() - 1) as f64 * fraction).ceil() as usize]
    }

    pub fn median(&self) -> f64 {
        self.at(0.5)
    }

    /// The median, and the range.
    pub fn with_range(&self) -> String {
        let [least, median, most] = [0.0, 0.5, 1.0].map(|fraction| rounded(self.at(fraction)));
        format!("{median} ({least} to {most})")
    }

    /// The median, and p99.
    pub fn with_tail(&self) -> String {
        format!("{}, {}", rounded(self.median()), rounded(self.at(0.99)))
    }
}

pub fn rounded(value: f64) -> String {
    let decimals = [10.0, 1.0].iter().filter(|bound| value.abs() < **bound).count();
    format!("{value:.decimals$}")
}

pub fn start_table(title: &str, columns: &[&str]) {
    println!("\n{title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}
