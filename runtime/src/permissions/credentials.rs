use super::{Permission, RiskKind};
use crate::policy::credentials::{Kind, Source};
use crate::policy::{Credential, HostGrant};

pub(super) fn describe(credential: &Credential) -> Permission {
    let what = match &credential.kind {
        Kind::Header { name, .. } if name == http::header::AUTHORIZATION => "a token".into(),
        Kind::Header { name, .. } => format!("the header {name}"),
        Kind::Basic { .. } => "a user name and password".into(),
        Kind::OAuth2(client) => format!("an OAuth token of {}", client.token_url),
        Kind::Login { .. } => "a secret for its login".into(),
        Kind::Aws(aws) => match &aws.profile {
            Some(profile) => format!("the AWS keys of your profile {profile}"),
            None => "your AWS keys".into(),
        },
        Kind::Azure(_) => "your Azure login".into(),
    };
    let sources = credential.sources();
    let secret = sources.iter().filter(|it| !matches!(it, Source::Given(_)));
    let from = Vec::from_iter(secret.map(ToString::to_string)).join(" and ");
    let what = if from.is_empty() { what } else { format!("{what}, from {from}") };
    let hosts = Vec::from_iter(credential.hosts.iter().map(HostGrant::pattern)).join(", ");
    let is_for_anyone = credential.hosts.iter().any(|it| it.wildcard() == Some(""));
    Permission::new(
        "credentials",
        &what,
        format!("act at {hosts} with {what}, which it never sees"),
    )
    .risking_if(
        is_for_anyone,
        RiskKind::Wide,
        "Every host that the provider may reach gets the credential.",
    )
    .risking_if(
        credential.hosts.iter().any(HostGrant::crosses_a_network_in_the_clear),
        RiskKind::Secret,
        "Over http://, the network can read the credential.",
    )
    .risking_if(
        sources.iter().any(|it| matches!(it, Source::Command(_))),
        RiskKind::Program,
        "The command runs outside the sandbox.",
    )
}
