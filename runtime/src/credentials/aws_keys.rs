//! Finds AWS keys in the variables, a credentials file, or a `credential_process` command's output.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use configparser::ini::Ini;
use serde::Deserialize;

use crate::operation::Operation;
use crate::policy::credentials::{AWS_VARIABLES, Aws, Source};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Keys {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<String>,
}

pub(super) async fn get(aws: &Aws, operation: &Operation) -> Result<Credentials, String> {
    let [id, ..] = AWS_VARIABLES;
    let keys = match &aws.keys {
        Some(command @ Source::Command(_)) => serde_json::from_str(&command.read(operation).await?)
            .map_err(|_| {
                format!("{command} printed no JSON with AccessKeyId and SecretAccessKey")
            })?,
        Some(file) => from_file(file, aws, operation).await?,
        None if aws.prefers_variables() && variable(id).is_some() => {
            from_variables(operation).await?
        }
        None => {
            let file = Aws::usual_file().ok_or("there is no home folder to find AWS keys in")?;
            from_file(&Source::File(file), aws, operation).await.map_err(|problem| {
                match aws.prefers_variables() {
                    true => format!("the variable {id} is not set, and {problem}"),
                    false => problem,
                }
            })?
        }
    };
    let Keys { access_key_id, secret_access_key, session_token, expiration } = keys;
    let session_token = session_token.filter(|token| !token.is_empty());
    let is_word = |text: &String| !text.is_empty() && text.bytes().all(|it| it.is_ascii_graphic());
    if ![&access_key_id, &secret_access_key].into_iter().chain(&session_token).all(is_word) {
        return Err("one of the AWS keys is empty, or holds a character that no key does".into());
    }
    let expiry = expiration.as_deref().map(time).transpose()?;
    Ok(Credentials::new(access_key_id, secret_access_key, session_token, expiry, "tfbox"))
}

pub(super) fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

async fn from_variables(operation: &Operation) -> Result<Keys, String> {
    let [id, secret, token] = AWS_VARIABLES.map(|name| Source::Variable(name.into()));
    Ok(Keys {
        access_key_id: id.read(operation).await?,
        secret_access_key: secret.read(operation).await?,
        session_token: token.read(operation).await.ok(),
        expiration: None,
    })
}

/// A profile's own `credential_process` is not run, since only the policy may name a command.
async fn from_file(file: &Source, aws: &Aws, operation: &Operation) -> Result<Keys, String> {
    let profile = aws.profile.clone().or_else(|| variable("AWS_PROFILE"));
    let profile = profile.as_deref().unwrap_or("default");
    let mut profiles = Ini::new_cs().read(file.read(operation).await?).ok().unwrap_or_default();
    let mut settings =
        profiles.remove(profile).ok_or_else(|| format!("{file} has no profile [{profile}]"))?;
    let mut setting = |name: &str| {
        let lacking = || format!("the profile [{profile}] in {file} has no {name}");
        settings.remove(name).flatten().ok_or_else(lacking)
    };
    Ok(Keys {
        access_key_id: setting("aws_access_key_id")?,
        secret_access_key: setting("aws_secret_access_key")?,
        session_token: setting("aws_session_token").ok(),
        expiration: None,
    })
}

fn time(text: &str) -> Result<SystemTime, String> {
    use aws_smithy_types::date_time::{DateTime, Format};

    let time = DateTime::from_str(text, Format::DateTimeWithOffset).ok();
    time.and_then(|time| time.try_into().ok())
        .ok_or_else(|| "the Expiration of the AWS keys is not an RFC 3339 time".into())
}
