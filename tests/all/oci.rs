//! Publishing to a real registry, and installing from it.

mod asks;
mod faults;
mod logins;
mod pins;
mod publish;
mod signatures;

use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tfbox_tests::{Project, Registry, Run, guests};

use crate::TFBOX;

/// A project with its own cache of pulled components. The compile cache is still shared.
struct User(Project);

impl std::ops::Deref for User {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

impl User {
    /// Sandboxes `team/echo:1` at `host`.
    fn of(host: &str) -> Self {
        Self::within(crate::project(), host)
    }

    fn within(project: Project, host: &str) -> Self {
        let shared = Path::new(TFBOX).with_file_name("test-cache/compiled");
        fs::create_dir_all(&shared).unwrap();
        fs::create_dir(project.outside("cache")).unwrap();
        std::os::unix::fs::symlink(shared, project.outside("cache/compiled")).unwrap();
        project.sandbox("acme/echo", &reference(host));
        Self(project)
    }

    fn run(&self, arguments: &str) -> Run {
        self.tfbox(arguments).env("TFBOX_CACHE_DIR", self.outside("cache"))
    }

    /// Publishes `file`, and returns the manifest's digest.
    fn publish(&self, file: &str, reference: &str) -> String {
        let outcome = self.run("publish").arg(file).arg(reference).succeeds();
        outcome.stdout.trim().split_once('@').unwrap().1.into()
    }

    fn cached(&self, digest: &str) -> PathBuf {
        self.outside("cache/oci").join(digest.replace(':', "/"))
    }

    fn forget_pulls(&self) {
        fs::remove_dir_all(self.outside("cache/oci")).unwrap();
    }

    #[track_caller]
    fn assert_nothing_was_kept(&self) {
        assert!(!self.path("tfbox.lock").exists() && !self.outside("cache/oci").exists());
    }
}

fn reference(host: &str) -> String {
    format!("oci://{host}/team/echo:1")
}

/// Publishes the echo guest. Returns the registry, a user of it, and the manifest's digest.
fn published() -> (Registry, User, String) {
    let registry = Registry::start();
    let user = User::of(registry.host());
    let digest = user.publish(guests::ECHO, &reference(registry.host()));
    (registry, user, digest)
}

fn echo() -> Vec<u8> {
    fs::read(guests::ECHO).unwrap()
}

fn echo_digest() -> String {
    format!("sha256:{:x}", Sha256::digest(echo()))
}
