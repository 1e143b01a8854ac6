//! When AWS refuses a delete, the error names what is blocking it.

use super::{SUBNET, VPC, id, start};
use crate::project;

#[test]
fn a_refused_delete_names_the_instances_and_load_balancers_that_others_made() {
    let project = project();
    let group = "resource \"aws_security_group\" \"a\" {\n  vpc_id = aws_vpc.a.id\n}\n";
    let parts = [SUBNET, group].concat().replace("vpc_id", "timeouts { delete = \"4s\" }\nvpc_id");
    let cloud = start(&project, &[VPC, &parts].concat());
    project.apply();
    let (subnet, group) = (id(&project, "aws_subnet.a"), id(&project, "aws_security_group.a"));
    let run = format!("Action=RunInstances&ImageId=ami-1&MinCount=1&MaxCount=1&SubnetId={subnet}");
    let instance = cloud.ask("ec2", &run).texts("instanceId").remove(0);
    let create = format!(
        "Action=CreateLoadBalancer&LoadBalancerName=theirs&SecurityGroups.member.1={group}\
         &Listeners.member.1.Protocol=TCP&Listeners.member.1.LoadBalancerPort=80\
         &Listeners.member.1.InstancePort=80&AvailabilityZones.member.1=eu-west-1a"
    );
    cloud.ask("elasticloadbalancing", &create);

    let outcome = project.tfbox("destroy -auto-approve").fails();
    outcome.says(&format!("instance {instance} (running)")).says("load balancer theirs");
    assert_eq!(id(&project, "aws_subnet.a"), subnet);

    cloud.ask("ec2", &format!("Action=TerminateInstances&InstanceId.1={instance}"));
    cloud.ask("elasticloadbalancing", "Action=DeleteLoadBalancer&LoadBalancerName=theirs");
    cloud.refuse("DeleteSubnet", 1, "DependencyViolation");
    project.tfbox("destroy -auto-approve").succeeds().says("3 destroyed");
}
