use std::sync::Arc;

use super::Component;
use crate::files::Files;
use crate::gateway::Gateway;

/// An instance's component and everything it can access. Each provider configuration has its own.
pub(crate) struct Services {
    pub(crate) component: Arc<Component>,
    pub(crate) gateway: Gateway,
    pub(crate) files: Arc<Files>,
    /// The environment variables that the guest sees.
    pub(crate) environment: Vec<(String, String)>,
}
