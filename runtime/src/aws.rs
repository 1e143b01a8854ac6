//! AWS keys for a program's own requests, found as the engine's `s3` backend finds them.

use std::path::PathBuf;
use std::time::SystemTime;

pub use crate::credentials::aws::Executor;
use crate::credentials::aws::{self, Runner, Settings};

/// The key settings in a backend block. Unset ones come from the standard variables and files.
#[derive(Clone, Default)]
#[allow(missing_docs)]
pub struct Block {
    pub access_key: Option<String>,
    pub secret_key: Option<String>,
    pub token: Option<String>,
    pub profile: Option<String>,
    pub credentials_files: Vec<PathBuf>,
    pub config_files: Vec<PathBuf>,
}

/// A set of AWS keys. The type has no `Debug`, so that it can't be printed by accident.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct Keys {
    pub id: String,
    pub secret: String,
    pub token: Option<String>,
    pub expires: Option<SystemTime>,
}

impl Block {
    fn settings(&self) -> Settings {
        let Self { access_key, secret_key, token, profile, credentials_files, config_files } =
            self.clone();
        Settings {
            access_key,
            secret_key,
            token,
            profile,
            credentials_files,
            config_files,
            unknown: None,
            is_backend: true,
        }
    }

    /// Returns the keys, or a message that says why there are none.
    pub async fn keys(&self, executor: &dyn Executor) -> Result<Keys, String> {
        let keys =
            aws::get(&Default::default(), &self.settings(), Runner::Program(executor)).await?;
        Ok(Keys {
            id: keys.access_key_id().into(),
            secret: keys.secret_access_key().into(),
            token: keys.session_token().map(Into::into),
            expires: keys.expiry(),
        })
    }

    /// Returns the region, endpoints and flags from the environment and the profile, as standard
    /// variables such as `AWS_REGION` and `AWS_ENDPOINT_URL_S3`.
    pub fn variables(&self) -> Vec<(String, String)> {
        aws::program_variables(&self.settings())
    }
}
