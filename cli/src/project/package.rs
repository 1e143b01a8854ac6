//! A sandboxed provider's package in a filesystem mirror: one script, which starts tfbox.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use tfbox_engine::Address;
use tfbox_engine::modules::Locked;
use walkdir::WalkDir;

/// Users' lock files hold this script's hash, so changing any byte of it breaks them.
const LAUNCHER: &str = include_str!("package/launcher.sh");

const PLATFORMS: [&str; 4] = ["darwin_amd64", "darwin_arm64", "linux_amd64", "linux_arm64"];

pub struct Package {
    pub source: Address,
    pub version: String,
}

/// Returns the launcher's file name. It omits the version, so that every version has the same hash.
fn file_name(source: &Address) -> String {
    format!("terraform-provider-{}", source.type_name)
}

fn launcher(source: &Address) -> String {
    LAUNCHER.replace("@SOURCE@", &source.short().to_string())
}

/// Returns whether a lock file's entry rules out a mirror's package, and so names the native one.
pub fn is_native(locked: &Locked) -> bool {
    locked.excludes(&Package::hash(&locked.source))
}

impl Package {
    /// Returns the package's hash for `.terraform.lock.hcl`, which is the same for every version.
    pub fn hash(source: &Address) -> String {
        let listing = format!("{:x}  {}\n", Sha256::digest(launcher(source)), file_name(source));
        format!("h1:{}", BASE64_STANDARD.encode(Sha256::digest(listing)))
    }

    /// Refuses a mirror that holds another package of this provider, since the engine could run it.
    pub fn refuse_rivals(&self, mirror: &Path) -> Result<()> {
        let launcher = launcher(&self.source);
        let folders = self.source.spellings().into_iter().map(|source| mirror.join(source));
        for entry in folders.filter(|folder| folder.exists()).flat_map(WalkDir::new) {
            let entry = entry?;
            let is_launcher = entry.metadata()?.len() == launcher.len() as u64
                && fs::read(entry.path()).is_ok_and(|bytes| bytes == launcher.as_bytes());
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            ensure!(
                entry.file_type().is_dir() || is_launcher || is_hidden,
                "{} is not tfbox's, and the engine could run it outside the sandbox. Remove it, or choose another folder.",
                entry.path().display()
            );
        }
        Ok(())
    }

    /// Writes the package, and keeps other versions, which other configurations may have locked.
    pub fn write(&self, mirror: &Path) -> Result<()> {
        for source in self.source.spellings() {
            for platform in PLATFORMS {
                let folder = mirror.join(&source).join(&self.version).join(platform);
                self.write_launcher(mirror, &folder)
                    .with_context(|| format!("can't write to {}", folder.display()))?;
            }
        }
        Ok(())
    }

    /// Replaces the launcher atomically, since an engine may be running it. The temporary file is
    /// outside `folder`, because the engine hashes every file there.
    fn write_launcher(&self, mirror: &Path, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        let mut file = NamedTempFile::new_in(mirror)?;
        file.write_all(launcher(&self.source).as_bytes())?;
        file.as_file().set_permissions(Permissions::from_mode(0o755))?;
        file.persist(folder.join(file_name(&self.source)))?;
        Ok(())
    }
}
