//! Finds the engines and native providers that `scripts/setup` installs.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::{Project, TOOLS, tool};

/// Each native provider's public namespace and type.
const NATIVE_PROVIDERS: [(&str, &str); 4] = [
    ("mastercard", "restapi"),
    ("hashicorp", "http"),
    ("hashicorp", "local"),
    ("hashicorp", "random"),
];

/// A program that tfbox drives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// Terraform.
    Terraform,
    /// OpenTofu.
    Tofu,
}

impl Engine {
    /// The name of the engine's command.
    pub fn name(self) -> &'static str {
        match self {
            Self::Terraform => "terraform",
            Self::Tofu => "tofu",
        }
    }

    /// The engine's default registry, for provider addresses that name none.
    pub fn registry(self) -> &'static str {
        match self {
            Self::Terraform => "registry.terraform.io",
            Self::Tofu => "registry.opentofu.org",
        }
    }

    /// The engine's executable: the project's own copy, or else the one on PATH.
    pub fn path(self) -> PathBuf {
        tool("engines", self.name())
    }
}

impl Project {
    /// Makes tfbox run the oldest supported release of the engine: Terraform 1.5 or OpenTofu 1.9.
    pub fn with_oldest_engine(self) -> Self {
        let name = self.engine().name();
        let oldest = Path::new(TOOLS).join("oldest-engines/bin").join(name);
        assert!(oldest.is_file(), "the oldest {name} is not installed: run scripts/setup");
        let link = self.outside("bin").join(name);
        fs::remove_file(&link).unwrap();
        symlink(oldest, link).unwrap();
        self
    }

    /// Adds a native provider that `scripts/setup` installed to the mirror, as `source`. The
    /// packages install every provider under `hashicorp`. Using the public address instead lets
    /// tfbox and the plain engine share one configuration and one state.
    pub fn mirror_installed(&self, name: &str, source: &str) {
        let installed =
            Path::new(TOOLS).join("engines/plugins/registry.terraform.io/hashicorp").join(name);
        assert!(
            installed.is_dir(),
            "the native {name} provider is not installed: run scripts/setup"
        );
        link_tree(&installed, &self.outside("mirror").join(self.engine().registry()).join(source));
    }

    pub(crate) fn fill_mirror(&self) {
        for (namespace, name) in NATIVE_PROVIDERS {
            self.mirror_installed(name, &format!("{namespace}/{name}"));
        }
    }
}

/// Links files and not folders, since the engine doesn't follow a link to a folder in a mirror.
fn link_tree(source: &Path, copy: &Path) {
    if !source.is_dir() {
        return symlink(source, copy).unwrap();
    }
    fs::create_dir_all(copy).unwrap();
    for entry in fs::read_dir(source).unwrap() {
        let name = entry.unwrap().file_name();
        link_tree(&source.join(&name), &copy.join(&name));
    }
}
