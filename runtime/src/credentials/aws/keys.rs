//! Parses AWS keys from environment variables and from a command's output.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_smithy_types::date_time::{DateTime, Format};
use serde::Deserialize;

use super::{Runner, variable};
use crate::policy::credentials::{AWS_OLD_VARIABLES, AWS_VARIABLES, Source};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Keys {
    pub(super) access_key_id: String,
    pub(super) secret_access_key: String,
    #[serde(alias = "Token")]
    pub(super) session_token: Option<String>,
    pub(super) expiration: Option<String>,
}

impl Keys {
    pub(super) fn checked(self) -> Result<Credentials, String> {
        let Self { access_key_id, secret_access_key, session_token, expiration } = self;
        let session_token = session_token.filter(|token| !token.is_empty());
        let is_word = |it: &String| !it.is_empty() && it.bytes().all(|it| it.is_ascii_graphic());
        if ![&access_key_id, &secret_access_key].into_iter().chain(&session_token).all(is_word) {
            return Err(
                "one of the AWS keys is empty, or holds a character that no key does".into()
            );
        }
        let expiry = expiration.as_deref().map(time).transpose()?;
        Ok(Credentials::new(access_key_id, secret_access_key, session_token, expiry, "tfbox"))
    }
}

/// Returns `None` if no variable holds an access key id.
pub(super) fn from_variables() -> Option<Result<Credentials, String>> {
    let ([id, secret, token], [old_id, old_secret]) = (AWS_VARIABLES, AWS_OLD_VARIABLES);
    let access_key_id = variable(id).or_else(|| variable(old_id))?;
    let Some(secret_access_key) = variable(secret).or_else(|| variable(old_secret)) else {
        return Some(Err(format!("the variable {secret} is not set")));
    };
    Some(
        Keys { access_key_id, secret_access_key, session_token: variable(token), expiration: None }
            .checked(),
    )
}

pub(super) async fn from_command(
    command: &Source,
    runner: Runner<'_>,
) -> Result<Credentials, String> {
    serde_json::from_str::<Keys>(&runner.read(command).await?)
        .map_err(|_| format!("{command} printed no JSON with AccessKeyId and SecretAccessKey"))?
        .checked()
}

fn time(text: &str) -> Result<SystemTime, String> {
    let time = DateTime::from_str(text, Format::DateTimeWithOffset).ok();
    time.and_then(|time| time.try_into().ok())
        .ok_or_else(|| "the Expiration of the AWS keys is not an RFC 3339 time".into())
}
