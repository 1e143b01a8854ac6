//! CloudFront's resources, and the API calls that they share.

mod distribution;
mod edit;
mod function;

use tfbox_sdk::Result;
use tfbox_sdk::http::escape;

pub use self::distribution::Distribution;
pub use self::function::Function;
use crate::Aws;
use crate::client::Answer;
use crate::wait::{self, Status};
use crate::xml::Xml;

/// Lists a summary of every distribution in the account.
fn distributions(aws: &Aws) -> Answer<Vec<Xml>> {
    let (mut summaries, mut target) = (Vec::new(), "distribution".to_owned());
    loop {
        let (page, _) = aws.cloudfront("ListDistributions", "GET", &target).fetch()?;
        summaries.extend_from_slice(page.items("Items"));
        if !page.flag("IsTruncated") {
            return Ok(summaries);
        }
        target = format!("distribution?Marker={}", escape(&page.text("NextMarker")));
    }
}

/// Retries a read-modify-write until no concurrent write conflicts with it.
fn unraced<T>(mut attempt: impl FnMut() -> Answer<T>) -> Answer<T> {
    let settled = wait::until(|| -> Result<_> {
        Ok(match attempt() {
            // CloudFront keeps returning `DistributionNotDisabled` for a while after it shows the
            // distribution as disabled and deployed.
            Err(error)
                if matches!(&*error.code, "PreconditionFailed" | "DistributionNotDisabled") =>
            {
                Status::Waiting(error.message)
            }
            answer => Status::Ready(answer),
        })
    });
    settled?
}
