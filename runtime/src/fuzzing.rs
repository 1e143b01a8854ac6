//! Entry points into private parsers, for the fuzz targets. These are not a stable interface.

pub use crate::gateway::fuzzing::{Classified, classify};
pub use crate::journal::fuzzing::rewrite_journal;
use crate::policy::{HostGrant, Origin};

/// Returns whether the grant allows a GET of `url`.
pub fn grant_covers(grant: &HostGrant, url: &http::Uri) -> bool {
    Origin::of(url).is_ok_and(|origin| grant.covers(&origin, &http::Method::GET, url.path()))
}
