//! Finds Go, and makes it available to a project.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use crate::{BUILD_TIMEOUT, Project, Run, tool};

/// The module that holds the tests' Go providers.
pub const GO_PROVIDERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/go");

/// The output of `go env` in the real environment, where `scripts/setup` downloaded the modules.
static SETTINGS: LazyLock<Value> = LazyLock::new(|| {
    let go = tool("go", "go");
    let output = Command::new(go).args(["env", "-json"]).env("GOTOOLCHAIN", "local").output();
    serde_json::from_slice(&output.unwrap().stdout).expect("`go env` prints JSON")
});

fn setting(name: &str) -> &'static str {
    SETTINGS[name].as_str().unwrap_or_else(|| panic!("`go env` lacks {name}"))
}

impl Project {
    /// Prepares a run of `tfbox port`, with Go on PATH.
    pub fn port(&self, arguments: &str) -> Run {
        self.tfbox_with_go(&format!("port {arguments}"))
    }

    /// Prepares a run of tfbox, with Go on PATH.
    pub fn tfbox_with_go(&self, arguments: &str) -> Run {
        self.link_go();
        with_go(self.tfbox(arguments))
    }

    /// Prepares the port of a provider in [`GO_PROVIDERS`], which `options` can name as `go`.
    pub fn port_own(&self, name: &str, options: &str, component: &Path) -> Run {
        // Use a symlink: if tfbox ran inside this repository, it would refuse the tests' compile
        // cache, which is also inside it.
        symlink(GO_PROVIDERS, self.path("go")).unwrap();
        self.port(&format!("go/{name} {options} -o")).arg(component)
    }

    /// Prepares a run of Go itself.
    pub fn go(&self, arguments: &str) -> Run {
        with_go(self.command(&self.link_go(), arguments)).env("CGO_ENABLED", "0")
    }

    /// Adds a native provider to the mirror, as version 1.0.0 of `source`.
    pub fn install_native(&self, source: &str, program: &Path) {
        let (_, name) = source.rsplit_once('/').expect("a source has a namespace");
        let platform = format!("{}_{}", setting("GOHOSTOS"), setting("GOHOSTARCH"));
        let folder = format!("mirror/{}/{source}/1.0.0/{platform}", self.engine().registry());
        let folder = self.outside(&folder);
        fs::create_dir_all(&folder).unwrap();
        symlink(program, folder.join(format!("terraform-provider-{name}"))).unwrap();
    }

    fn link_go(&self) -> PathBuf {
        let link = self.outside("bin/go");
        if !link.exists() {
            symlink(Path::new(setting("GOROOT")).join("bin/go"), &link).unwrap();
        }
        link
    }
}

/// Gives Go the machine's caches, and no network access.
fn with_go(run: Run) -> Run {
    run.env("GOCACHE", setting("GOCACHE"))
        .env("GOMODCACHE", setting("GOMODCACHE"))
        .env("GOPROXY", "off")
        .env("GOTOOLCHAIN", "local")
        .timeout(BUILD_TIMEOUT)
}
