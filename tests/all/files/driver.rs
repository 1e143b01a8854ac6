//! Files that the driver protects because of their role in a run, whatever they are named.

use tfbox_tests::{Project, Run, guests, on_both_engines};

use super::file_probe::{EVERYTHING, FileProbe};

on_both_engines!(a_saved_plan_and_state_are_hidden_under_any_name);

fn a_saved_plan_and_state_are_hidden_under_any_name(project: Project) {
    project.write("main.tf", r#"resource "terraform_data" "a" {}"#);
    project.plain("plan -out=saved").succeeds();
    project.plain("apply -state-out=result saved").succeeds();
    project.write("shown", project.plain("show -json saved").succeeds().stdout);

    let probe = FileProbe::new(&project, EVERYTHING);
    probe.is_denied(&project, &["read saved", "write saved", "read result", "read shown"]);
    probe.read(&["list ."]).gives(&["main.tf"]);
}

#[test]
fn a_runs_own_files_are_protected_under_chdir() {
    let project = crate::project();
    project.write("pries.wasm", std::fs::read(guests::PRIES).unwrap());
    project.write("root/plain", "plain");
    project.write("root/inputs", "");
    let policy = "[providers.pries]\nsource = 'acme/pries'\ncomponent = 'pries.wasm'";
    project.write("policy", format!("{policy}\n{EVERYTHING}"));
    let steps = [
        "read ../policy",
        "list data",
        "read ../audit",
        "stat ../records",
        "stat kept",
        "write kept.backup",
        "write result",
        "write copy",
        "write inputs",
        "write ../pries.wasm",
    ];
    project.write(
        "root/main.tf",
        format!(
            r#"terraform {{
              required_providers {{ pries = {{ source = "acme/pries" }} }}
              backend "local" {{ path = "kept" }}
            }}
            resource "pries_steps" "denied" {{ steps = {steps:?} }}
            resource "pries_steps" "allowed" {{ steps = ["read plain"] }}
            output "denied" {{ value = "<${{join(",", distinct(pries_steps.denied.results))}}>" }}
            output "allowed" {{ value = "<${{pries_steps.allowed.results[0]}}>" }}"#
        ),
    );
    let run = |arguments: &str| -> Run {
        let run = project.tfbox(&format!("-chdir=root {arguments}"));
        run.env("TFBOX_CONFIG", "policy")
            .env("TF_DATA_DIR", "data")
            .env("TFBOX_AUDIT_LOG", "audit")
            .env("TFBOX_JOURNAL_DIR", "records")
    };
    run("init").succeeds();
    let apply =
        run("apply -auto-approve -state-out=result -backup copy -var-file=inputs").succeeds();
    apply.says("<access>").says("<plain>");
    assert_eq!(project.read("root/inputs"), "");
    assert_eq!(project.read("audit").matches(r#""event":"denial""#).count(), steps.len());
}
