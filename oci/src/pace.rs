//! The stall timeout that applies to every wait for a registry.

use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tfbox_runtime::policy::parse_duration;
use tfbox_runtime::text;

use crate::report::Meter;
use crate::variable;

const VARIABLE: &str = "TFBOX_REGISTRY_TIMEOUT";

/// Fewer bytes than this in one period is a stall, so that a trickle can't keep a transfer alive.
const LEAST_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy)]
pub struct Pace(Duration);

impl Pace {
    pub fn from_environment() -> Result<Self> {
        let set = variable(VARIABLE).map(|text| parse_duration(&text.to_string_lossy()));
        Ok(Self(set.transpose().context(VARIABLE)?.unwrap_or(Duration::from_secs(30))))
    }

    /// Runs `work`, and times out after any period in which `meter` shows too little progress.
    pub async fn keep<T>(
        self,
        peer: &str,
        meter: &Meter,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let mut work = pin!(work);
        loop {
            let before = meter.position();
            if let Ok(result) = tokio::time::timeout(self.0, &mut work).await {
                return result;
            }
            ensure!(
                meter.position().abs_diff(before) >= LEAST_BYTES,
                "timed out: {peer} stalled for {}. To wait longer, set {VARIABLE}",
                text::duration(self.0)
            );
        }
    }
}
