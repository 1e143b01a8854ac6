//! From a profile to its keys, through any chain of roles.

use aws_credential_types::Credentials;

use super::keys::{self, Keys};
use super::machine;
use super::profiles::{Profile, Profiles};
use super::sts::Role;
use crate::operation::Operation;
use crate::policy::credentials::Aws;

/// `None` if the profile says nothing about keys.
pub(super) async fn follow(
    profiles: &Profiles,
    name: &str,
    aws: &Aws,
    operation: &Operation,
) -> Result<Option<Credentials>, String> {
    let mut name = name.to_owned();
    let mut roles: Vec<(String, Role)> = Vec::new();
    let mut keys = loop {
        let profile = profiles.get(&name)?;
        // A source's own keys end the chain, which lets a profile be its own source.
        let ends_chain = !roles.is_empty() && profile.get("aws_access_key_id").is_some();
        let Some(role) = Role::of(profile, aws).filter(|_| !ends_chain) else {
            match own_keys(profile, &name, operation).await? {
                Some(keys) => break keys,
                None if roles.is_empty() => return Ok(None),
                None => return Err(format!("the source_profile [{name}] has no keys")),
            }
        };
        if roles.iter().any(|(earlier, _)| *earlier == name) {
            return Err(format!("the source_profile settings of [{name}] form a loop"));
        }
        if let Some(token_file) = profile.token_file() {
            break role.assume_with_token(token_file, operation).await?;
        }
        if profile.get("mfa_serial").is_some() {
            return Err(needs_the_cli(&name, "asks for an MFA code"));
        }
        roles.push((name.clone(), role));
        match (profile.get("source_profile"), profile.get("credential_source")) {
            (Some(source), None) => name = source,
            (None, Some(source)) => break named_source(&source, operation).await?,
            _ => {
                return Err(format!(
                    "the profile [{name}] has a role_arn, so it needs exactly one of \
                     source_profile and credential_source"
                ));
            }
        }
    };
    for (_, role) in roles.iter().rev() {
        keys = role.assume(&keys, operation).await?;
    }
    Ok(Some(keys))
}

async fn own_keys(
    profile: &Profile,
    name: &str,
    operation: &Operation,
) -> Result<Option<Credentials>, String> {
    if let Some(access_key_id) = profile.get("aws_access_key_id") {
        let secret_access_key = profile
            .get("aws_secret_access_key")
            .ok_or_else(|| format!("the profile [{name}] has no aws_secret_access_key"))?;
        let session_token = profile.get("aws_session_token");
        let keys = Keys { access_key_id, secret_access_key, session_token, expiration: None };
        return keys.checked().map(Some);
    }
    if let Some(process) = &profile.process {
        return keys::from_command(process.as_ref()?, operation).await.map(Some);
    }
    if ["sso_session", "sso_start_url", "login_session"].iter().any(|it| profile.get(it).is_some())
    {
        return Err(needs_the_cli(name, "uses single sign-on"));
    }
    Ok(None)
}

async fn named_source(source: &str, operation: &Operation) -> Result<Credentials, String> {
    match source.to_lowercase().as_str() {
        "environment" => keys::from_variables(operation).await,
        "ecscontainer" => machine::container(operation).await?.ok_or(machine::NO_CONTAINER.into()),
        "ec2instancemetadata" => machine::instance(operation).await,
        _ => {
            Err("credential_source must be Environment, EcsContainer or Ec2InstanceMetadata".into())
        }
    }
}

fn needs_the_cli(name: &str, reason: &str) -> String {
    format!(
        "the profile [{name}] {reason}, which tfbox leaves to the AWS CLI. In a file that \
         TFBOX_CONFIG names, give the credential \
         aws = {{ command = [\"aws\", \"configure\", \"export-credentials\", \"--profile\", {name:?}] }} \
         and name no profile in the provider block"
    )
}
