//! Runs the Go program in `port/checker`, which type-checks in seconds what takes minutes to compile.

use std::path::{Path, PathBuf};

use anyhow::Result;
use include_dir::{Dir, include_dir};

use super::go::Go;
use super::overlay::Overlay;
use super::packages::{Failure, Packages};
use super::tool;

pub static SOURCE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/checker");

pub struct Checker<'a> {
    go: &'a Go<'a>,
    folder: PathBuf,
}

impl<'a> Checker<'a> {
    pub async fn build(go: &'a Go<'a>, scratch: &Path) -> Result<Self> {
        let folder = tool::build(go, "checker", &SOURCE, scratch).await?.with_file_name("");
        Ok(Self { go, folder })
    }

    pub async fn failures(
        &self,
        packages: &Packages,
        overlay: &Overlay<'_>,
    ) -> Result<Vec<Failure>> {
        Ok(serde_json::from_str(&self.run("check", packages, overlay, &[]).await?)?)
    }

    /// Returns a Go file with the names that `package` has on Linux and lacks on WebAssembly.
    pub async fn missing_names(
        &self,
        package: &str,
        packages: &Packages,
        overlay: &Overlay<'_>,
    ) -> Result<String> {
        let linux = self.folder.join("linux.json");
        std::fs::write(
            &linux,
            Packages::list_for_linux(self.go, "amd64", &["-deps", package]).await?.json(),
        )?;
        self.run("declare", packages, overlay, &[&linux, Path::new(package)]).await
    }

    async fn run(
        &self,
        verb: &str,
        packages: &Packages,
        overlay: &Overlay<'_>,
        more: &[&Path],
    ) -> Result<String> {
        let listing = self.folder.join("listing.json");
        std::fs::write(&listing, packages.json())?;
        let mut checker = tokio::process::Command::new(self.folder.join("checker"));
        checker.arg(verb).arg(overlay.file()?).arg(listing).args(more);
        self.go.output_of(checker, "tfbox's type checker").await
    }
}
