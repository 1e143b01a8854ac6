use std::sync::Arc;

use super::Component;
use crate::files::Files;
use crate::gateway::Gateway;
use crate::programs::Programs;
use crate::sockets::Sockets;

/// An instance's component and everything it can access. Each provider configuration has its own.
pub(crate) struct Services {
    pub(crate) component: Arc<Component>,
    pub(crate) gateway: Gateway,
    pub(crate) files: Arc<Files>,
    pub(crate) sockets: Arc<Sockets>,
    pub(crate) programs: Arc<Programs>,
    /// The environment variables that the guest sees.
    pub(crate) environment: Vec<(String, String)>,
}
