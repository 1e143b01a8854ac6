//! Files that stay hidden even under a grant of `.`.

use std::fs;
use std::os::unix::fs::symlink;

use tfbox_runtime::policy::Policy;
use tfbox_tests::Project;

use super::file_probe::{EVERYTHING, FileProbe, project_with};

const STATE: &str = r#"{"version": 4, "terraform_version": "1.9.0", "serial": 1, "lineage": "l"}"#;

#[track_caller]
fn assert_hidden(probe: &FileProbe, project: &Project, path: &str) {
    let verbs = ["read", "stat", "write", "append", "empty", "remove", "rename plain"];
    let mut steps = verbs.map(|verb| format!("{verb} {path}")).to_vec();
    steps.extend([format!("rename {path} moved"), format!("create {path} 600")]);
    probe.is_denied(project, &steps).says("whatever allow_dirs says");
}

#[test]
fn private_names_are_hidden_in_any_case_and_at_any_depth() {
    let names = [
        "terraform.tfstate",
        "terraform.tfstate.backup",
        "terraform.tfstate.d/prod/terraform.tfstate",
        "errored.tfstate",
        "a.tfplan",
        ".terraform/terraform.tfstate",
        ".terraform.lock.hcl",
        ".git/config",
        "tfbox.toml",
        "tfbox.lock",
        "sub/.git/HEAD",
        "sub/tfbox.toml",
    ];
    let project = project_with(&[&names[..], &["plain", ".gitignore"]].concat());
    let probe = FileProbe::new(&project, EVERYTHING);
    for name in names {
        assert_hidden(&probe, &project, name);
        assert_hidden(&probe, &project, &name.to_uppercase());
    }
    probe.is_denied(&project, &["list .git", "mkdir sub/.terraform", "write sub/new.tfstate"]);
    let listed = probe.read(&["list .", "list sub"]);
    assert_eq!(listed.gives(&[".gitignore plain sub", ""]).diagnostics, "");
}

#[test]
fn naming_a_hidden_file_does_not_expose_it() {
    let project = project_with(&["terraform.tfstate", ".git/config"]);
    let probe = FileProbe::new(&project, r#"allow_dirs = ["terraform.tfstate", ".git"]"#);
    probe.is_denied(&project, &["read terraform.tfstate", "read .git/config"]);
}

#[test]
fn state_is_known_by_its_content() {
    let project = project_with(&["plain"]);
    project.write("old.json", STATE);
    project.write("with-bom", format!("\u{feff}\n{STATE}"));
    project.write("encrypted", r#"{"meta":{},"encrypted_data":"AA==","encryption_version":"v0"}"#);
    project.write("shown", r#"{"format_version":"1.2","terraform_version":"1.9.0"}"#);
    project.write("other.json", r#"{"serial": 7}"#);
    let probe = FileProbe::new(&project, EVERYTHING);
    for name in ["old.json", "with-bom", "encrypted", "shown"] {
        assert_hidden(&probe, &project, name);
    }
    probe.read(&["list ."]).gives(&["other.json plain"]);
}

#[test]
fn a_link_does_not_expose_what_is_hidden() {
    let project = project_with(&["plain", "terraform.tfstate", ".git/config", "real/policy"]);
    symlink("terraform.tfstate", project.path("alias")).unwrap();
    symlink(".git", project.path("repository")).unwrap();
    symlink("real/policy", project.path("tfbox.toml")).unwrap();
    let probe = FileProbe::new(&project, EVERYTHING);
    probe.is_denied(&project, &["read alias", "write alias", "list repository"]);
    for path in ["repository/config", "real/policy", "tfbox.toml"] {
        assert_hidden(&probe, &project, path);
    }
}

#[test]
fn the_callers_paths_are_hidden_and_cannot_be_moved_or_replaced() {
    let project = project_with(&["plain", "keys/caf\u{e9}", "vault/journal/1", "empty/x"]);
    symlink("vault", project.path("way")).unwrap();
    fs::hard_link(project.path("keys/caf\u{e9}"), project.path("twin")).unwrap();
    let grants = r#"allow_dirs = ["twin", { path = ".", write = true }]"#;
    let mut policy: Policy = toml::from_str(grants).unwrap();
    policy.hidden = ["keys/caf\u{e9}", "way/journal", "later/x"].map(|it| project.path(it)).into();
    let probe = FileProbe::with(&project, policy);

    for path in ["keys/caf\u{e9}", "keys/CAFE\u{301}", "twin", "vault/journal/1", "way/journal/1"] {
        assert_hidden(&probe, &project, path);
    }
    let moves =
        ["rename keys k", "rename vault v", "remove way", "rename empty later", "write later"];
    probe.is_denied(&project, &moves);
    probe.read(&["list keys", "list vault"]).gives(&["", ""]);
}

#[test]
fn a_folder_cannot_be_moved_with_something_hidden_in_it() {
    let project = project_with(&["a/b/terraform.tfstate", "c/d/main.tf"]);
    project.write("e/f/old", STATE);
    FileProbe::new(&project, EVERYTHING)
        .is_denied(&project, &["rename a x", "rename c x", "rename e x"]);
}

#[test]
fn configuration_is_written_only_under_a_grant_that_names_it() {
    let project = project_with(&["plain", "main.tf", "shared/text", "folder/provider"]);
    symlink("shared/text", project.path("linked.tf")).unwrap();
    let probe = FileProbe::new(&project, EVERYTHING);
    for name in [
        "main.tf",
        "a.TF",
        "a.tf.json",
        "a.tofu",
        "a.tofu.json",
        "a.auto.tfvars",
        "terraform.tfvars.json",
        "folder/a.tftest.hcl",
        "a.tofutest.json",
        "terraform.rc",
        "shared/text",
    ] {
        let steps =
            [format!("write {name}"), format!("rename plain {name}"), format!("remove {name}")];
        probe.is_denied(&project, &steps).says("a grant must name it");
    }
    probe.is_denied(
        &project,
        &["write linked.tf", "mkdir terraform.d", "rename folder terraform.d"],
    );
    probe.read(&["read main.tf"]).gives(&["main.tf"]);

    let denied = probe.is_denied(&project, &["write new.tf"]);
    FileProbe::new(&project, denied.remedy()).apply(&["write new.tf"]).gives(&["ok"]);
}

#[test]
fn the_hosts_own_process_is_hidden() {
    let project = project_with(&[]);
    let probe = FileProbe::new(&project, r#"allow_dirs = ["/"]"#);
    probe.is_denied(&project, &["stat /proc/self/environ", "stat /dev/fd/0"]);
}
