//! CloudFront's resources, and the calls that both need.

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

/// A summary of each of the account's distributions.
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

/// Repeats a read and the write that depends on it, until nobody else has written in between.
fn unraced<T>(mut attempt: impl FnMut() -> Answer<T>) -> Answer<T> {
    let settled = wait::until(|| -> Result<_> {
        Ok(match attempt() {
            // The second comes for a while after a distribution is shown as disabled and deployed.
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
