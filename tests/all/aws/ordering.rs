//! When AWS refuses a delete in an example, the run either finishes in one apply or says at once
//! what to change.

use serde_json::json;
use tfbox_tests::aws::{Cloud, REGION, moto};
use tfbox_tests::{Project, on_both_engines};

use super::{INSTANCE, id, start, start_example};
use crate::APPLY;

on_both_engines!(
    a_function_is_turned_off_in_one_apply_with_state_locked_in_s3,
    a_function_in_a_module_is_removed_by_a_saved_plan,
    a_subnet_is_removed_and_a_group_renamed_in_one_apply_each,
    a_group_is_removed_together_with_its_place_in_an_instances_list,
    a_group_in_a_module_is_replaced_once_its_new_name_is_free,
);

#[track_caller]
fn assert_function_is_gone(project: &Project, cloud: &Cloud) {
    let mut cloudfront = cloud.cloudfront();
    assert!(cloudfront.functions().is_empty());
    let [distribution] = &cloudfront.distributions()[..] else { panic!("not one distribution") };
    assert!(!cloudfront.config(distribution).contains(":function/"));
    drop(cloudfront);
    project.tfbox("state pull").succeeds().never_says("create_before_destroy");
    project.assert_no_changes();
}

fn a_function_is_turned_off_in_one_apply_with_state_locked_in_s3(project: Project) {
    let bucket = format!("ordering-{}", project.engine().name());
    moto::create_bucket(&bucket);
    let settings = json!({
        "bucket": bucket, "key": "state", "region": REGION, "use_lockfile": true,
        "endpoints": { "s3": moto::url() }, "use_path_style": true,
        "skip_credentials_validation": true, "skip_requesting_account_id": true,
    });
    project.write(
        "backend.tf.json",
        json!({ "terraform": { "backend": { "s3": settings } } }).to_string(),
    );
    let cloud = start_example(&project, "aws-cloudfront");
    project.apply();
    let lock = format!("/{bucket}/state.tflock");
    project.write("terraform.tfvars", "on = false");

    // State locking is in effect: a lock held by someone else stops the run.
    moto::s3("PUT", &lock, r#"{"ID": "theirs"}"#);
    project.tfbox(APPLY).fails().says("state lock");
    moto::s3("DELETE", &lock, "");

    project.apply().says("planning again");
    assert_function_is_gone(&project, &cloud);
    assert_eq!(moto::s3("GET", &lock, "").status, 404);
}

fn a_function_in_a_module_is_removed_by_a_saved_plan(project: Project) {
    let cloud = start_example(&project, "aws-cloudfront");
    let example = project.read("main.tf");
    let at = |text| example.find(text).unwrap();
    let (requirements, provider) = (&example[..at("provider \"aws\"")], &example[..at("variable")]);
    project.write("main.tf", format!("{provider}module \"cdn\" {{ source = \"./cdn\" }}"));
    project.write("cdn/main.tf", [requirements, &example[at("variable")..]].concat());
    project.init();
    project.apply();

    let distribution = &example[at("resource \"aws_cloudfront_distribution\"")..];
    let distribution = distribution.replace("= aws_cloudfront_function.rewrite", "= []");
    project.write("cdn/main.tf", [requirements, &distribution].concat());
    project.tfbox("plan -out saved").succeeds();
    project.tfbox("apply saved").env("TFBOX_REPAIR_ORDERING", "true").succeeds();
    assert_function_is_gone(&project, &cloud);
}

fn a_subnet_is_removed_and_a_group_renamed_in_one_apply_each(project: Project) {
    let cloud = start_example(&project, "aws-network");
    project.apply();

    project.append("terraform.tfvars", "\nzones = [\"a\"]");
    project.apply().says("planning again");
    assert_eq!(project.instances("aws_subnet.zone").len(), 1);
    project.assert_no_changes();

    project.append("terraform.tfvars", r#"group_name = "front""#);
    let (group, server) =
        (id(&project, "aws_security_group.web"), id(&project, "aws_instance.web"));
    project.apply().says("planning again");
    assert_eq!(project.attributes("aws_security_group.web")["name"], "front");
    assert_eq!(id(&project, "aws_instance.web"), server);
    assert!(!groups(&cloud).contains(&group));
    project.assert_no_changes();
}

fn groups(cloud: &Cloud) -> Vec<String> {
    cloud.ask("ec2", "Action=DescribeSecurityGroups").texts("groupId")
}

fn a_group_in_a_module_is_replaced_once_its_new_name_is_free(project: Project) {
    let cloud = start(&project, "");
    let group =
        "resource \"aws_security_group\" \"a\" {\nname = \"old\"\ndescription = \"first\"\n}\n";
    let instance =
        INSTANCE.replace("ami ", "vpc_security_group_ids = [aws_security_group.a.id]\nami ");
    project.write("m/main.tf", [group, &instance].concat());
    project.write("m/versions.tf", project.read("versions.tf"));
    project.write("main.tf", "module \"m\" {\nsource = \"./m\"\ncount = 1\n}");
    project.init();
    project.apply();
    project.tfbox("apply -refresh-only -auto-approve").succeeds();
    let (before, old) = (project.state()["resources"].take(), id(&project, "aws_security_group.a"));

    project.edit("m/main.tf", "first", "second");
    let refused = project.tfbox(APPLY).fails();
    refused.says("InvalidGroup.Duplicate");
    refused.says("module.m[0].aws_security_group.a was not replaced, and is in state as before");
    assert_eq!(project.state()["resources"], before);

    project.edit("m/main.tf", "old", "new");
    project.apply();
    let new = id(&project, "aws_security_group.a");
    assert_eq!(project.attributes("aws_instance.a")["vpc_security_group_ids"], json!([new]));
    assert!(!groups(&cloud).contains(&old));
    project.assert_no_changes();
}

fn a_group_is_removed_together_with_its_place_in_an_instances_list(project: Project) {
    let group = |name| format!("resource \"aws_security_group\" {name:?} {{ name = {name:?} }}\n");
    let instance =
        |groups| INSTANCE.replace("ami ", &format!("vpc_security_group_ids = [{groups}]\nami "));
    let both = instance("aws_security_group.kept.id, aws_security_group.old.id");
    let cloud = start(&project, &[group("kept"), group("old"), both].concat());
    project.apply();
    let machine = id(&project, "aws_instance.a");
    cloud.api().take_requests();

    project.write("main.tf", [group("kept"), instance("aws_security_group.kept.id")].concat());
    project.apply();
    let requests = cloud.api().requests();
    let actions = requests.iter().filter_map(|it| {
        let form = String::from_utf8_lossy(&it.body).into_owned();
        form.split('&').find_map(|field| field.strip_prefix("Action=")).map(String::from)
    });
    let writes: Vec<_> = actions.filter(|action| !action.starts_with("Describe")).collect();
    assert_eq!(writes, ["DeleteSecurityGroup", "ModifyInstanceAttribute", "DeleteSecurityGroup"]);
    assert_eq!(id(&project, "aws_instance.a"), machine);
    project.assert_no_changes();
}
