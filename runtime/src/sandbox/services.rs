use std::sync::Arc;

use super::Component;
use crate::files::Files;
use crate::gateway::Gateway;

/// What an instance is made from, and all that it can reach. Each configuration of a provider has its own.
pub(crate) struct Services {
    pub(crate) component: Arc<Component>,
    pub(crate) gateway: Gateway,
    pub(crate) files: Arc<Files>,
    /// The variables that the guest sees.
    pub(crate) environment: Vec<(String, String)>,
}
