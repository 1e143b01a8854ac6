//! The two file data sources and the `direxists` function.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tfbox_sdk::fs::{self, ErrorKind};
use tfbox_sdk::{DataSource, Diagnostic, Function, Model, Result};

use crate::Local;
use crate::checksums::with_checksums;

with_checksums! {
    /// A file that exists.
    struct Lookup<const SENSITIVE: bool> {
        /// The file to read.
        filename: String,
        /// Its content as text, with U+FFFD for whatever isn't UTF-8.
        #[tf(computed, sensitive = SENSITIVE)]
        content: String,
        /// Its content, in Base64.
        #[tf(computed, sensitive = SENSITIVE)]
        content_base64: String,
    }
}

impl<const SENSITIVE: bool> DataSource for Lookup<SENSITIVE> {
    type Provider = Local;
    const NAME: &str = if SENSITIVE { "local_sensitive_file" } else { "local_file" };

    fn read(mut self, _: &Local) -> Result<Self> {
        let content = fs::read(&self.filename)?;
        self.set_checksums(&content);
        self.content = String::from_utf8_lossy(&content).into_owned();
        self.content_base64 = BASE64_STANDARD.encode(content);
        Ok(self)
    }
}

/// Whether a folder exists. It is an error if something else has its name.
#[derive(Model)]
pub struct DirExists {
    /// The folder.
    path: String,
}

impl Function for DirExists {
    type Output = bool;
    const NAME: &str = "direxists";

    fn call(self) -> Result<bool> {
        let path = if self.path.is_empty() { "." } else { &self.path };
        match fs::is_folder(path) {
            Ok(true) => Ok(true),
            Ok(false) => Err(Diagnostic::error(format!("{path:?} is not a directory")).at("path")),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            Err(error) => Err(Diagnostic::from(error).at("path")),
        }
    }
}
