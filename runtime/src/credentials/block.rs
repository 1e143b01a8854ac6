//! The credentials in a `provider` block, which the host removes before the guest sees the block.

use std::path::Path;

use super::{CredentialCache, aws, azure};
use crate::operation::ProviderContext;
use crate::{Error, ErrorKind};

/// The credentials that one `provider` block uses in place of the provider's usual ones.
pub(crate) struct BlockKeys {
    /// Replacements for the provider's caches whose credentials take AWS keys from the block.
    caches: Vec<CredentialCache>,
    pub(crate) azure: Option<azure::Login>,
    /// The block including its keys, so that the journal can distinguish different accounts'
    /// creates.
    pub(crate) configuration: Vec<u8>,
    /// The environment of the block's instances, including its profile's region and endpoints.
    pub(crate) environment: Vec<(String, String)>,
}

impl BlockKeys {
    /// Sets the attributes in `config` that a credential reads to null, and hides the files that they
    /// name. Returns `None` if none of them was set.
    pub(crate) fn take(
        context: &ProviderContext,
        all: &[CredentialCache],
        root_module: &Path,
        config: &mut Vec<u8>,
    ) -> Result<Option<Self>, Error> {
        let (policy, hidden) = (&context.policy, context.run.hidden_files());
        let caches = Vec::from_iter(all.iter().filter(|it| it.rule.reads_provider_block()));
        if caches.is_empty() && policy.azure().is_none() {
            return Ok(None);
        }
        let unreadable = |what, cause| {
            let summary = format!("The {what} in provider {}'s block can't be read", context.name);
            Error::new(ErrorKind::Policy, summary, cause)
        };
        let configuration = config.clone();
        let aws = match caches.is_empty() {
            true => Ok(None),
            false => aws::Settings::take(root_module, hidden, config),
        };
        let aws = aws.map_err(|cause| unreadable("AWS keys", cause))?;
        let azure = policy.azure().map_or(Ok(None), |_| azure::take_login(policy, hidden, config));
        let azure = azure.map_err(|cause| unreadable("Azure login", cause))?;
        if aws.is_none() && azure.is_none() {
            return Ok(None);
        }
        let caches = caches.iter().filter_map(|it| Some(it.for_block(aws.clone()?))).collect();
        let environment = super::environment(policy, aws.as_ref(), azure.as_ref());
        Ok(Some(Self { caches, azure, configuration, environment }))
    }

    pub(crate) fn in_place_of(&self, usual: &CredentialCache) -> Option<&CredentialCache> {
        self.caches.iter().find(|cache| cache.rule == usual.rule)
    }
}
