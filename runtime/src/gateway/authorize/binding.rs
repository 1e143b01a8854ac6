//! Selects the policy's credentials that may be sent to a request's destination.

use crate::credentials::{self, CredentialCache, Signing};
use crate::gateway::{Gateway, Request};
use crate::policy::HostGrant;
use crate::policy::credentials::{Aws, Kind};

/// Sets the request's fields that depend on the credentials bound to its destination.
pub(in crate::gateway) fn describe(gateway: &Gateway, request: &mut Request) {
    let bound = bound(gateway, request);
    request.find_aws_service(aws_settings(&bound));
    request.credential_headers = bound
        .iter()
        .filter(|it| !matches!(it.rule.kind, Kind::Login { .. }))
        .map(|it| it.rule.header().clone())
        .collect();
    request.is_to_named_token_url = gateway.token_urls.iter().any(|urls| urls.has(request));
}

/// Returns the credentials that may be sent with the request, in the policy's order.
pub(super) fn bound<'a>(gateway: &'a Gateway, request: &Request) -> Vec<&'a CredentialCache> {
    let of_block = |cache| gateway.block_keys.as_ref()?.in_place_of(cache);
    let caches = gateway.credentials.iter().map(|it| of_block(it).unwrap_or(it));
    caches.filter(|cache| request.is_within(&cache.rule.hosts)).collect()
}

pub(super) fn aws_settings<'a>(bound: &[&'a CredentialCache]) -> Option<&'a Aws> {
    bound.iter().find_map(|cache| match &cache.rule.kind {
        Kind::Aws(aws) => Some(aws),
        _ => None,
    })
}

impl Request {
    /// Sets `aws_service`. `aws` is the AWS credential that is bound to the request, if any.
    pub(in crate::gateway) fn find_aws_service(&mut self, aws: Option<&Aws>) {
        if self.origin.is_aws() || aws.is_some() && !self.origin.is_an_aws_customers() {
            let service = Signing::of(self.parts()).service(aws.unwrap_or(&Aws::default()));
            self.aws_service = Some(service.unwrap_or_default());
        }
    }

    pub(super) fn is_within(&self, hosts: &[HostGrant]) -> bool {
        let covers =
            |method| hosts.iter().any(|host| host.covers(&self.origin, method, self.target.path()));
        !hosts.is_empty() && self.methods().iter().all(covers)
    }

    pub(super) fn parts(&self) -> credentials::Parts<'_> {
        (&self.method, &self.origin, &self.target, &self.headers)
    }
}
