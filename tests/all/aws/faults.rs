//! Tests against an AWS that is slow, inconsistent or drops connections.

use super::{INSTANCE, SUBNET, VPC, id, listening, start, start_example};
use crate::project;

const SUBNET_UNKNOWN: &str = "InvalidSubnetID.NotFound";

#[test]
fn a_subnet_that_is_not_visible_at_first_is_made_once() {
    let project = project();
    let cloud = start(&project, &[VPC, SUBNET].concat());
    cloud.refuse("DescribeSubnets", 3, SUBNET_UNKNOWN);
    cloud.refuse("ModifyVpcAttribute", 2, "InvalidVpcID.NotFound");

    project.apply();
    assert_eq!(cloud.calls("CreateSubnet").len(), 1);
    assert_eq!(cloud.calls("DescribeSubnets").len(), 4);
}

#[test]
fn a_subnet_that_never_shows_up_is_in_state_as_tainted() {
    let project = project();
    let subnet = SUBNET.replace("vpc_id", "timeouts { create = \"3s\" }\nvpc_id");
    let cloud = start(&project, &[VPC, &subnet].concat());
    cloud.refuse("DescribeSubnets", usize::MAX, SUBNET_UNKNOWN);

    let outcome = project.tfbox("apply -auto-approve").fails();
    let id = id(&project, "aws_subnet.a");
    outcome.says(&format!("subnet {id} is not visible yet")).says("timeouts.create");
    assert_eq!(project.instances("aws_subnet.a")[0]["status"], "tainted");
    cloud.ask("ec2", &format!("Action=DescribeSubnets&SubnetId.1={id}"));
}

#[test]
fn a_launch_whose_reply_is_lost_makes_one_instance() {
    let project = project();
    let cloud = start(&project, INSTANCE);
    cloud.drop_reply("RunInstances");

    project.apply();
    assert_eq!(cloud.calls("RunInstances").len(), 2);
    let instances = cloud.ask("ec2", "Action=DescribeInstances");
    assert_eq!(instances.texts("reservationId").len(), 1);
    assert!(instances.texts("instanceId").contains(&id(&project, "aws_instance.a")));
}

#[test]
fn two_states_with_one_configuration_get_an_instance_each() {
    let (first, second) = (project(), project());
    let cloud = start(&first, INSTANCE);
    cloud.serve(&second);
    second.write("main.tf", INSTANCE);
    second.init();

    for run in [&first, &second].map(|project| project.tfbox("apply -auto-approve").spawn()) {
        run.wait().exited(0);
    }
    let launches = cloud.calls("RunInstances");
    assert_ne!(
        launches[0].field("ClientToken").unwrap(),
        launches[1].field("ClientToken").unwrap()
    );
    assert_eq!(cloud.ask("ec2", "Action=DescribeInstances").texts("reservationId").len(), 2);
    assert_ne!(id(&first, "aws_instance.a"), id(&second, "aws_instance.a"));
}

#[test]
fn an_instance_that_dies_as_it_boots_fails_at_once_and_stays_in_state() {
    let project = project();
    let cloud = start(&project, INSTANCE);
    cloud.on("DescribeInstances", usize::MAX, |call| {
        let mut answer = call.forward();
        answer.body = answer.body.replace(">running<", ">shutting-down<");
        answer.reply()
    });

    project
        .tfbox("apply -auto-approve")
        .fails()
        .says("is shutting-down, and will never be running");
    assert_eq!(project.instances("aws_instance.a")[0]["status"], "tainted");
}

#[test]
fn a_slow_scaling_group_is_waited_for() {
    let project = project();
    let cloud = start_example(&project, "aws-slow-create");
    cloud.slow_boots();
    let run = project.tfbox("apply -auto-approve -target=aws_autoscaling_group.pool").spawn();
    cloud.wait_for(3, "DescribeAutoScalingGroups");
    cloud.behave();

    run.wait().exited(0);
    assert_eq!(project.attributes("aws_autoscaling_group.pool")["desired_capacity"], 2);
}

#[test]
fn a_read_that_meets_a_passing_fault_is_sent_again() {
    let project = project();
    let cloud = start(&project, r#"resource "aws_cloudwatch_log_group" "a" { name = "a" }"#);
    project.apply();
    cloud.on("DescribeLogGroups", 2, |call| {
        call.refusal(503, "ServiceUnavailableException", "later")
    });

    project.assert_no_changes();
}

#[test]
fn a_load_balancer_swaps_every_subnet_within_its_zones() {
    let project = project();
    let subnets = r#"variable "first" { default = 0 }
    resource "aws_subnet" "a" {
      count             = 4
      vpc_id            = aws_vpc.a.id
      availability_zone = "eu-west-1${count.index % 2 == 0 ? "a" : "b"}"
      cidr_block        = "10.0.${count.index}.0/24"
    }
    resource "aws_elb" "a" {
      subnets = slice(aws_subnet.a[*].id, var.first, var.first + 2)
    }"#;
    let cloud = start(&project, &listening(&[VPC, subnets].concat()));
    project.apply();
    cloud.refuse("AttachLoadBalancerToSubnets", 1, "InvalidConfigurationRequest");
    project.write("terraform.tfvars", "first = 2");

    project.apply();
    assert_eq!(cloud.calls("AttachLoadBalancerToSubnets").len(), 3);
    project.assert_no_changes();
}

#[test]
fn a_load_balancer_whose_settings_are_refused_is_replaced_once_they_are_corrected() {
    let project = project();
    let balancer = r#"resource "aws_elb" "a" {
      name               = "front"
      availability_zones = ["eu-west-1a"]
      idle_timeout       = 4000
    }"#;
    let cloud = start(&project, &listening(balancer));
    cloud.refuse("ModifyLoadBalancerAttributes", 1, "InvalidConfigurationRequest");
    project.tfbox("apply -auto-approve").fails().says("InvalidConfigurationRequest");

    project.edit("main.tf", "4000", "400");
    project.apply();
    project.assert_no_changes();
}
