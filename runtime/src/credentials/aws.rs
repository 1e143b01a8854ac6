//! Looks for AWS keys where AWS's SDKs do, and in their order.

mod block;
mod keys;
mod machine;
mod profiles;
mod roles;
mod sts;

use std::path::PathBuf;

use aws_credential_types::Credentials;

pub(super) use block::Settings;
pub(crate) use block::{BlockKeys, take_block_keys};
pub(crate) use profiles::{Profiles, SharedFiles};

use crate::operation::Operation;
use crate::policy::credentials::{AWS_VARIABLES, Aws, Source};

const WEB_TOKEN_FILE: &str = "AWS_WEB_IDENTITY_TOKEN_FILE";

pub(super) async fn get(
    aws: &Aws,
    block: &Settings,
    operation: &Operation,
) -> Result<Credentials, String> {
    if let Some(keys) = block.keys()? {
        return Ok(keys);
    }
    let mut files = block.shared_files();
    let named = block.profile.as_ref().or(aws.profile.as_ref());
    let mut only_file = None;
    match &aws.keys {
        Some(command @ Source::Command(_)) if block.is_empty() => {
            return keys::from_command(command, operation).await;
        }
        Some(file @ Source::File(path)) if block.files().next().is_none() => {
            // Unlike the usual files, this one must be there.
            file.read(operation).await?;
            files = SharedFiles { config: Vec::new(), credentials: vec![path.clone()] };
            only_file = Some(file);
        }
        _ => {}
    }

    let mut tried = Vec::new();
    if named.is_none() && only_file.is_none() {
        let [id, ..] = AWS_VARIABLES;
        if variable(id).is_some() {
            return keys::from_variables(operation).await;
        }
        if let Some(token_file) = variable(WEB_TOKEN_FILE) {
            let role = sts::Role::from_variables(aws)?;
            return role.assume_with_token(token_file.into(), operation).await;
        }
        tried.extend([id, WEB_TOKEN_FILE].map(|name| format!("the variable {name} is not set")));
    }

    let profiles = Profiles::read(&files)?;
    let chosen = named.cloned().or_else(|| variable("AWS_PROFILE"));
    let name = chosen.as_deref().unwrap_or("default");
    let lack = match profiles.get(name) {
        Ok(_) => match roles::follow(&profiles, name, aws, operation).await? {
            Some(keys) => return Ok(keys),
            None => format!("the profile [{name}] in {files} has no aws_access_key_id"),
        },
        // A misspelt name must not end in the machine's own role.
        Err(lack) if name != "default" => return Err(lack),
        Err(lack) => lack,
    };
    if only_file.is_some() {
        return Err(lack);
    }
    tried.push(lack);

    if let Some(keys) = machine::container(operation).await? {
        return Ok(keys);
    }
    tried.push(machine::NO_CONTAINER.into());
    machine::instance(operation)
        .await
        .map_err(|problem| format!("no AWS keys were found: {}; {problem}", tried.join("; ")))
}

/// The user's own files that [`get`] may read, but for those that a profile names.
pub(crate) fn usual_files() -> Vec<PathBuf> {
    let SharedFiles { config, credentials } = SharedFiles::usual();
    let tokens = [WEB_TOKEN_FILE, machine::TOKEN_FILE].into_iter().filter_map(variable);
    credentials.into_iter().chain(config).chain(tokens.map(PathBuf::from)).collect()
}

pub(super) fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

pub(super) fn usual_region() -> Option<String> {
    variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION"))
}

/// A shell would have expanded a leading `~`, and AWS's tools do too.
fn expanded(path: &str) -> PathBuf {
    let in_home = path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    in_home.unwrap_or_else(|| path.into())
}
