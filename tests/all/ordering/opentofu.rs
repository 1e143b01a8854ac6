//! Repairs with features that only OpenTofu has: provider `for_each`, and encryption.

use std::fs;
use std::path::{Path, PathBuf};

use tfbox_tests::{Engine, Project};

use super::hold::{PUSH, SECOND_APPLY, SECOND_PLAN, hold_at, release};
use super::replacements::{RENAMED, REPLACEABLE};
use super::{OFF, REPAIRED, assert_converged, prepare};
use crate::TFBOX;

const ENCRYPTION: &str = r#"
variable "passphrase" { sensitive = true }
terraform {
  encryption {
    key_provider "pbkdf2" "a" {
      passphrase = var.passphrase
      iterations = 200000
    }
    method "aes_gcm" "a" { keys = key_provider.pbkdf2.a }
    state {
      method   = method.aes_gcm.a
      enforced = true
    }
  }
}"#;

fn old_and_new() -> [Project; 2] {
    let project = || Project::new(TFBOX, Engine::Tofu);
    [project().with_oldest_engine(), project()]
}

#[test]
fn a_provider_with_for_each_has_its_replacements_and_removals_repaired() {
    for project in old_and_new() {
        let configuration = REPLACEABLE.replace("path ", "provider = restapi.by[\"b\"]\npath ");
        let api = prepare(&project, &configuration);
        project.edit("provider.tf", "uri", "alias = \"by\"\nfor_each = toset([\"a\", \"b\"])\nuri");
        project.init();
        project.apply();
        api.take_requests();

        project.write("terraform.tfvars", "name = 2");
        project.apply();
        assert_eq!(api.writes(), RENAMED);
        project.tfbox(OFF).succeeds().says("planning again");
        assert_converged(&project, &api);
    }
}

#[test]
fn encrypted_state_is_repaired_and_never_on_disk_in_the_clear() {
    const PASSPHRASE: &str = "-var passphrase=sixteen-characters-or-more";
    // Only state contains this string whole. A saved plan has it zipped, beside a `tfplan` entry.
    const SECRET: &str = "top-secret";
    for project in old_and_new() {
        let secret = r#"resource "terraform_data" "a" { input = join("-", ["top", "secret"]) }"#;
        let api = prepare(&project, &[REPLACEABLE, ENCRYPTION, "\n", secret].concat());
        let run = |arguments: &str| project.tfbox(&format!("{arguments} {PASSPHRASE}")).succeeds();
        let assert_hidden = || {
            for file in
                ["work", "tmp", "journal", "home"].iter().flat_map(|it| files(&project.outside(it)))
            {
                let bytes = fs::read(&file).unwrap_or_default();
                let text = String::from_utf8_lossy(&bytes);
                assert!(!text.contains(SECRET) && !text.contains("tfplan"), "{}", file.display());
            }
        };
        run("init");
        run("apply -auto-approve");
        assert!(run("state pull").stdout.contains(SECRET));

        for (name, step) in [(2, PUSH), (3, SECOND_PLAN), (4, SECOND_APPLY)] {
            let rename = format!("apply -auto-approve -var name={name} {PASSPHRASE}");
            let apply = hold_at(&project, &rename, step);
            assert_hidden();
            release(&project);
            apply.wait().exited(0);
            run(&format!("plan -detailed-exitcode -var name={name}"));
        }

        project.edit("main.tf", "state {", "plan { method = method.aes_gcm.a }\nstate {");
        api.take_requests();
        run(OFF);
        assert_eq!(api.writes(), REPAIRED.map(|it| it.replace("groups/1", "groups/4")));
        assert_hidden();
    }
}

/// The ordinary files in a folder and below it, without following links.
fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let within = |entry: fs::DirEntry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => files(&entry.path()),
        Ok(kind) if kind.is_file() => vec![entry.path()],
        _ => Vec::new(),
    };
    entries.flat_map(within).collect()
}
