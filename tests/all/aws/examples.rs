//! Runs the AWS examples as they are shipped.

use std::net::TcpListener;
use std::time::Duration;

use tfbox_tests::{Project, on_both_engines};

use super::start_example;

on_both_engines!(
    the_network_is_made_and_its_vpc_replaced_in_one_apply_each,
    the_function_is_published_and_associated,
    slow_machines_all_end_in_state_with_their_last_status,
    a_log_group_behind_a_missing_proxy_fails_within_seconds,
);

fn the_network_is_made_and_its_vpc_replaced_in_one_apply_each(project: Project) {
    let cloud = start_example(&project, "aws-network");

    project.apply().says("8 added");
    project.assert_no_changes();
    let replace = project.tfbox("apply -auto-approve -var cidr=10.1.0.0/16");
    replace.succeeds().says("8 added, 0 changed, 8 destroyed");
    assert!(super::vpcs(&cloud).is_empty());
}

fn the_function_is_published_and_associated(project: Project) {
    let cloud = start_example(&project, "aws-cloudfront");

    project.apply().says("2 added");
    project.assert_no_changes();
    let distribution = super::id(&project, "aws_cloudfront_distribution.site");
    assert!(cloud.cloudfront().config(&distribution).contains(":function/rewrite<"));
}

fn slow_machines_all_end_in_state_with_their_last_status(project: Project) {
    let cloud = start_example(&project, "aws-slow-create");
    // moto takes seconds to launch an account's first instance. Launch one now, so that the delay
    // doesn't count as a slow boot.
    cloud.ask("ec2", "Action=RunInstances&ImageId=ami-12345678&MinCount=1&MaxCount=1");
    cloud.slow_boots();

    let outcome = project.tfbox("apply -auto-approve -parallelism=11 -var patience=6s").fails();
    outcome.says("timeouts.create").says("scaling group pool has 0 of 2 instances in service");
    let workers = project.instances("aws_instance.worker");
    assert_eq!(workers.len(), 9);
    for worker in workers {
        assert_eq!(worker["status"], "tainted");
        outcome
            .says(&format!("instance {} is pending", worker["attributes"]["id"].as_str().unwrap()));
    }
    assert_eq!(project.instances("aws_autoscaling_group.pool")[0]["status"], "tainted");
}

fn a_log_group_behind_a_missing_proxy_fails_within_seconds(project: Project) {
    let cloud = start_example(&project, "aws-log-group");
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();

    // Loopback addresses bypass the proxy. 0.0.0.0 reaches this machine too, but is not loopback.
    for file in ["tfbox.toml", "endpoints_override.tf"] {
        project.edit(file, "127.0.0.1", "0.0.0.0");
    }
    let outcome =
        project.tfbox("apply -auto-approve").env("HTTP_PROXY", format!("http://{proxy}")).fails();
    outcome.says("proxy").says(&proxy).never_says("in doubt");
    assert!(outcome.elapsed < Duration::from_secs(30), "{outcome}");
    assert!(cloud.api().requests().is_empty());
    project.apply().says("1 added");
}

#[test]
fn the_usual_variables_and_files_say_where_aws_is() {
    let project = crate::project();
    let cloud = start_example(&project, "aws-log-group");
    let url = cloud.api().url();
    project.write("endpoints_override.tf", "");
    project.write("main.tf", "resource \"aws_cloudwatch_log_group\" \"a\" { name = \"a\" }");
    project.write(
        "versions.tf",
        "terraform {\nrequired_providers {\naws = { source = \"tfbox/aws\" }\n}\n}",
    );
    let run = |arguments| project.tfbox(arguments).env("AWS_DEFAULT_REGION", "eu-west-1");
    run("apply -auto-approve").env("AWS_ENDPOINT_URL", &url).succeeds();

    let services = format!("[services own]\ncloudwatch_logs =\n  endpoint_url = {url}");
    let keys = "aws_access_key_id = OTHER\naws_secret_access_key = other";
    project.write(
        "../home/.aws/config",
        format!("[profile other]\nservices = own\n{keys}\n{services}"),
    );
    project.write("provider.tf", r#"provider "aws" { profile = "other" }"#);
    run("plan -detailed-exitcode").succeeds();
    let last = cloud.api().requests().pop().unwrap();
    assert!(last.header("authorization").unwrap().contains("Credential=OTHER/"));

    // The endpoint has no grant, so the error names it and no request is sent.
    let ignoring = run("plan").env("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true");
    ignoring
        .env("AWS_USE_FIPS_ENDPOINT", "true")
        .fails()
        .says("https://logs-fips.eu-west-1.amazonaws.com");
}
