use url::Host;

use super::{Permission, RiskKind};
use crate::net;
use crate::policy::{HostGrant, Policy, address_of};

/// The names under which clouds serve a machine's credentials.
const METADATA_NAMES: [&str; 7] = [
    "instance-data",
    "instance-data.ec2.internal",
    "metadata",
    "metadata.goog",
    "metadata.google.internal",
    "metadata.platformequinix.com",
    "metadata.tencentyun.com",
];

const DOCKER_PORTS: [u16; 2] = [2375, 2376];

pub(super) fn describe(policy: &Policy, grant: &HostGrant) -> Permission {
    let pattern = grant.pattern();
    let private = if grant.says_private() { ", even at a private address" } else { "" };
    let meaning = match Vec::from_iter(grant.methods().iter().map(|it| it.as_str())).join(", ") {
        _ if !grant.is_for_http() => format!("open a socket to {pattern}{private}"),
        methods if methods.is_empty() => format!("send requests to {pattern}{private}"),
        methods => format!("send {methods} requests to {pattern}{private}"),
    };
    let mut of_credentials = policy.credentials.iter().flat_map(|it| &it.hosts);
    let gets_a_credential = grant.wildcard().is_none()
        && !of_credentials.clone().any(|it| it.wildcard().is_none() && it.includes(grant))
        && of_credentials.any(|it| it.wildcard().is_some() && it.shares_a_host_with(grant));
    let is_docker = grant.port().is_some_and(|it| DOCKER_PORTS.contains(&it));
    Permission::new("allow_hosts", pattern, meaning)
        .risking_if(
            grant.host().is_some_and(is_metadata),
            RiskKind::Metadata,
            "A cloud's metadata service hands out the machine's own credentials at such an address.",
        )
        .risking_if(
            gets_a_credential,
            RiskKind::Secret,
            "A wildcard in a credential's `hosts` covers it, so this server gets that credential.",
        )
        .risking_if(
            grant.is_for_http()
                && policy.credentials.iter().any(|it| it.is_implied && !it.hosts.contains(grant)),
            RiskKind::Secret,
            "The table names no credential, so this server gets requests signed with your AWS keys.",
        )
        .risking_if(
            !grant.is_for_http(),
            RiskKind::PlanWrite,
            "tfbox can't read what is sent to a socket, so the provider could write there in a plan.",
        )
        .risking_if(
            grant.unix_socket().is_some() || is_docker,
            RiskKind::Program,
            "A local service, such as Docker, may run programs for whoever connects to it.",
        )
        .risking_if(
            grant.wildcard().is_some(),
            RiskKind::Wide,
            match grant.wildcard().unwrap_or_default() {
                "" => "The provider can send what it knows to anyone.".into(),
                end => format!("That is every name that ends in {end}, whoever runs it."),
            },
        )
        .risking_if(
            grant.port().is_none() && grant.unix_socket().is_none(),
            RiskKind::Wide,
            "That is every port.",
        )
}

fn is_metadata(host: &Host) -> bool {
    match host {
        Host::Domain(name) => METADATA_NAMES.contains(&name.as_str()),
        _ => address_of(host).is_some_and(net::is_link_local),
    }
}
