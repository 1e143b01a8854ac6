//! AWS keys as their sources spell them.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_smithy_types::date_time::{DateTime, Format};
use serde::Deserialize;

use crate::operation::Operation;
use crate::policy::credentials::{AWS_VARIABLES, Source};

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

pub(super) async fn from_variables(operation: &Operation) -> Result<Credentials, String> {
    let [id, secret, token] = AWS_VARIABLES.map(|name| Source::Variable(name.into()));
    let keys = Keys {
        access_key_id: id.read(operation).await?,
        secret_access_key: secret.read(operation).await?,
        session_token: token.read(operation).await.ok(),
        expiration: None,
    };
    keys.checked()
}

pub(super) async fn from_command(
    command: &Source,
    operation: &Operation,
) -> Result<Credentials, String> {
    from_json(command.read(operation).await?.as_bytes(), &format!("{command} printed"))
}

/// `origin` starts the error's sentence.
pub(super) fn from_json(json: &[u8], origin: &str) -> Result<Credentials, String> {
    serde_json::from_slice::<Keys>(json)
        .map_err(|_| format!("{origin} no JSON with AccessKeyId and SecretAccessKey"))?
        .checked()
}

fn time(text: &str) -> Result<SystemTime, String> {
    let time = DateTime::from_str(text, Format::DateTimeWithOffset).ok();
    time.and_then(|time| time.try_into().ok())
        .ok_or_else(|| "the Expiration of the AWS keys is not an RFC 3339 time".into())
}
