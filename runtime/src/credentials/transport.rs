use bytes::Bytes;
use futures_util::future::BoxFuture;

use crate::operation::Operation;

/// Sends the requests that get a credential. The gateway does that, and it is above this module.
pub(crate) trait Transport: Sync {
    /// A request that `is_nearby` is for a service of the machine's own. An error is a message.
    fn send<'a>(
        &'a self,
        operation: &'a Operation,
        request: http::Request<Bytes>,
        is_nearby: bool,
    ) -> BoxFuture<'a, Result<http::Response<Bytes>, String>>;
}
