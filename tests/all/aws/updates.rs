//! Updates that are subject to AWS-specific rules.

use tfbox_tests::aws::Cloud;
use tfbox_tests::{Project, Reply, Signal};

use super::{INSTANCE, SUBNET, VPC, id, listening, start};
use crate::{APPLY, project};

/// A project whose next apply resizes its instance.
fn start_resize() -> (Project, Cloud) {
    let project = project();
    let cloud = start(&project, INSTANCE);
    project.apply();
    project.edit("main.tf", "t3.micro", "m5.large");
    (project, cloud)
}

#[track_caller]
fn assert_instance(cloud: &Cloud, size: &str, state: &str) {
    let live = cloud.ask("ec2", "Action=DescribeInstances");
    assert_eq!([live.texts("instanceType"), live.texts("name")], [[size], [state]]);
}

#[test]
fn a_resized_instance_is_started_once_ec2_has_caught_up() {
    for code in ["InvalidParameterValue", "IncorrectInstanceState"] {
        let (project, cloud) = start_resize();
        cloud.refuse("StartInstances", 2, code);

        project.apply();
        assert_instance(&cloud, "m5.large", "running");
        project.assert_no_changes();
    }
}

#[test]
fn a_resize_that_is_interrupted_is_finished_by_the_next_apply() {
    for action in ["ModifyInstanceAttribute", "StartInstances"] {
        let (project, cloud) = start_resize();
        cloud.on(action, 1, |_| Reply::hang());
        let run = project.tfbox(APPLY).spawn();
        cloud.wait_for(1, action);
        run.signal(Signal::INT);
        run.wait().failed();

        project.apply().says("1 changed");
        assert_instance(&cloud, "m5.large", "running");
        project.assert_no_changes();
    }
}

#[test]
fn a_resize_that_crashes_after_the_stop_is_finished_by_the_next_apply() {
    let (project, cloud) = start_resize();
    cloud.on("ModifyInstanceAttribute", 1, |_| Reply::hang());
    let (run, engine) = project.spawn_with_engine(project.tfbox(APPLY));
    cloud.wait_for(1, "ModifyInstanceAttribute");
    engine.kill_with(run);
    assert_instance(&cloud, "t3.micro", "stopped");

    project.apply();
    assert_instance(&cloud, "m5.large", "running");
}

#[test]
fn only_an_instance_that_an_update_left_stopped_is_started_again() {
    let (project, cloud) = start_resize();
    cloud.refuse("ModifyInstanceAttribute", 1, "Unsupported");
    project.tfbox(APPLY).fails().says("Unsupported");
    assert_instance(&cloud, "t3.micro", "running");
    assert_eq!(project.attributes("aws_instance.a")["instance_state"], "running");

    cloud.refuse("StartInstances", 1, "InsufficientInstanceCapacity");
    project.tfbox(APPLY).fails().says("InsufficientInstanceCapacity");
    assert_instance(&cloud, "m5.large", "stopped");
    project.apply().says(r#""restarting" -> (known after apply)"#);
    assert_instance(&cloud, "m5.large", "running");

    let instance = id(&project, "aws_instance.a");
    cloud.ask("ec2", &format!("Action=StopInstances&InstanceId.1={instance}"));
    project.assert_no_changes();
}

#[test]
fn an_instance_with_two_interfaces_changes_its_first_ones_settings() {
    let project = project();
    let rest = r#"resource "aws_security_group" "a" {
      count  = 2
      vpc_id = aws_vpc.a.id
    }
    resource "aws_instance" "a" {
      ami                    = "ami-12345678"
      instance_type          = "t3.micro"
      subnet_id              = aws_subnet.a.id
      vpc_security_group_ids = [aws_security_group.a[0].id]
      source_dest_check      = true
    }"#;
    let cloud = start(&project, &[VPC, SUBNET, rest].concat());
    project.apply();
    let (subnet, instance) = (id(&project, "aws_subnet.a"), id(&project, "aws_instance.a"));
    let made = cloud.ask("ec2", &format!("Action=CreateNetworkInterface&SubnetId={subnet}"));
    let second = &made.texts("networkInterfaceId")[0];
    let attachment = format!("InstanceId={instance}&NetworkInterfaceId={second}&DeviceIndex=1");
    cloud.ask("ec2", &format!("Action=AttachNetworkInterface&{attachment}"));

    project.edit("main.tf", "a[0].id", "a[1].id");
    project.edit("main.tf", "source_dest_check      = true", "source_dest_check = false");
    project.apply().says("1 changed");
    project.assert_no_changes();
    let first = project.attributes("aws_instance.a")["primary_network_interface_id"].clone();
    let calls = cloud.calls("ModifyNetworkInterfaceAttribute");
    let changed = calls.iter().map(|call| call.field("NetworkInterfaceId").unwrap());
    assert_eq!(Vec::from_iter(changed), [first.as_str().unwrap(); 2]);
}

#[test]
fn a_draining_timeout_is_set_while_draining_stays_off() {
    let project = project();
    let balancer = r#"resource "aws_elb" "a" {
      availability_zones          = ["eu-west-1a"]
      connection_draining_timeout = 400
    }"#;
    let cloud = start(&project, &listening(balancer));
    for timeout in ["400", "60"] {
        project.edit("main.tf", "400", timeout);
        project.apply();
        project.assert_no_changes();
        let name = id(&project, "aws_elb.a");
        let form = format!("Action=DescribeLoadBalancerAttributes&LoadBalancerName={name}");
        assert_eq!(cloud.ask("elasticloadbalancing", &form).texts("Timeout"), [timeout]);
    }
}
