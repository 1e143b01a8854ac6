use bytes::Bytes;
use futures_util::future::BoxFuture;

use crate::status::StatusTracker;

/// Fetches credentials on behalf of one operation. The gateway implements this trait, so that this
/// module doesn't depend on the gateway.
pub(crate) trait Transport: Sync {
    /// Sends a request. `is_nearby` marks a request to a service on this machine, such as a cloud's
    /// metadata service. An error is a message for the user.
    fn send(
        &self,
        request: http::Request<Bytes>,
        is_nearby: bool,
    ) -> BoxFuture<'_, Result<http::Response<Bytes>, String>>;

    /// Returns the status in which waits are shown.
    fn status(&self) -> &StatusTracker;
}
