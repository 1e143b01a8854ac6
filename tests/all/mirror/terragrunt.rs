//! Terragrunt, with tfbox as its binary.

use tfbox_tests::{Api, Project, on_both_engines};

use crate::{TFBOX, object};

on_both_engines!(terragrunt_applies_under_the_units_policy_and_not_the_modules);

fn terragrunt_applies_under_the_units_policy_and_not_the_modules(project: Project) {
    let api = Api::start();
    project.use_restapi(&api, "");
    project.prepend("tfbox.toml", r#"audit_log = "audit""#);
    let files = [project.read("versions.tf"), project.read("provider.tf"), object("a")];
    project.write("module/main.tf", files.concat());
    project.write("module/tfbox.toml", "");
    project.write("unit/terragrunt.hcl", r#"terraform { source = "../module" }"#);

    let apply = project.terragrunt(TFBOX, "apply -auto-approve").within("unit");
    apply.succeeds().says("1 added").never_says("natively");
    assert_eq!(api.writes(), ["POST /objects"]);
    assert!(project.read("audit").contains("POST"));
}
