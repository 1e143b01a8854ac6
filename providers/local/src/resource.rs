//! `local_file` and `local_sensitive_file`, as resources.

use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use base64::{Engine, alphabet};
use tfbox_sdk::fs::{self, ErrorKind, File};
use tfbox_sdk::value::Value;
use tfbox_sdk::{Diagnostic, Partial, Resource, Result, checkpoint};

use crate::Local;
use crate::checksums::{self, with_checksums};
use crate::permission::Permission;

with_checksums! {
    /// A file that is written again whenever it is missing or its content differs.
    struct Plain {
        /// Where to write it. Missing folders are made, and a file that is there is overwritten.
        #[tf(replace)]
        filename: String,
        /// Its content, as text.
        #[tf(replace)]
        content: Option<String>,
        /// Its content, as text that the engine doesn't show.
        #[tf(replace, sensitive, deprecated = "Use a local_sensitive_file resource.")]
        sensitive_content: Option<String>,
        /// Its content, in Base64.
        #[tf(replace)]
        content_base64: Option<String>,
        /// A file to copy its content from.
        #[tf(replace)]
        source: Option<String>,
        /// Its mode in octal, before the umask.
        #[tf(replace, default = Permission::new(0o777))]
        file_permission: Permission,
        /// The mode of the folders that are made for it, before the umask.
        #[tf(replace, default = Permission::new(0o777))]
        directory_permission: Permission,
    }
}

with_checksums! {
    /// A file whose content the engine doesn't show, and that by default only its owner can read.
    struct Sensitive {
        /// Where to write it. Missing folders are made, and a file that is there is overwritten.
        #[tf(replace)]
        filename: String,
        /// Its content, as text.
        #[tf(replace, sensitive)]
        content: Option<String>,
        /// Its content, in Base64.
        #[tf(replace, sensitive)]
        content_base64: Option<String>,
        /// A file to copy its content from.
        #[tf(replace)]
        source: Option<String>,
        /// Its mode in octal, before the umask.
        #[tf(replace, default = Permission::new(0o700))]
        file_permission: Permission,
        /// The mode of the folders that are made for it, before the umask.
        #[tf(replace, default = Permission::new(0o700))]
        directory_permission: Permission,
    }
}

/// Implements `Resource` for a file model. The two models differ only in their schemas. `$text`
/// lists the attributes that hold content as text.
macro_rules! resource {
    ($model:ident, $name:literal, $($text:ident),+) => {
        impl Resource for $model {
            type Provider = Local;
            const NAME: &str = $name;

            fn validate(config: &Partial) -> Result<()> {
                require_one(config, &[$(stringify!($text),)+ "content_base64", "source"])
            }

            fn create(mut self, _: &Local) -> Result<Self> {
                let text = None$(.or(self.$text.as_deref()))+;
                let content = content(text, self.content_base64.as_deref(), self.source.as_deref())?;
                self.set_checksums(&content);
                let (mode, folder_mode) = (self.file_permission.mode, self.directory_permission.mode);
                let mut file = File::create(&self.filename, mode, folder_mode)?;
                checkpoint(&self)?;
                file.write(&content)?;
                Ok(self)
            }

            fn read(self, _: &Local) -> Result<Option<Self>> {
                match fs::read(&self.filename) {
                    Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
                    content => Ok((checksums::id(&content?) == self.id).then_some(self)),
                }
            }

            /// Every change replaces the file, so the engine never calls this.
            fn update(self, _: Self, local: &Local) -> Result<Self> {
                self.create(local)
            }

            fn delete(self, _: &Local) -> Result<()> {
                match fs::remove(&self.filename) {
                    Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
                    removed => Ok(removed?),
                }
            }
        }
    };
}

resource!(Plain, "local_file", content, sensitive_content);
resource!(Sensitive, "local_sensitive_file", content);

fn require_one(config: &Partial, names: &[&str]) -> Result<()> {
    let values: Vec<_> = names.iter().filter_map(|name| config.value().get(name)).collect();
    let set = values.iter().filter(|value| matches!(value, Value::String(_))).count();
    if set == 1 || set == 0 && values.contains(&&Value::Unknown) {
        return Ok(());
    }
    Err(Diagnostic::error("Invalid Attribute Combination")
        .detail(format!("Set exactly one of `{}`.", names.join("`, `"))))
}

fn content(text: Option<&str>, base64: Option<&str>, source: Option<&str>) -> Result<Vec<u8>> {
    // Decode as leniently as Go does, which includes skipping line breaks.
    const DECODER: GeneralPurpose = GeneralPurpose::new(
        &alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    match (base64, source) {
        // The decoder's own error would quote a byte of what may be a secret.
        (Some(base64), _) => DECODER
            .decode(base64.replace(['\r', '\n'], ""))
            .map_err(|_| Diagnostic::error("`content_base64` is not Base64").at("content_base64")),
        (_, Some(source)) => fs::read(source).map_err(|why| Diagnostic::from(why).at("source")),
        _ => Ok(text.unwrap_or_default().into()),
    }
}
