//! The deletes that AWS refuses and moto allows.

use super::Call;
use crate::Reply;

/// Returns AWS's error if the call deletes something that is in use.
pub(super) fn refusal(call: &Call) -> Option<Reply> {
    let ask = |service, form: &str| Call::query(call.account, service, form).forward();
    let ec2 = |action, filter, id: &str| {
        ask("ec2", &format!("Action={action}&Filter.1.Name={filter}&Filter.1.Value.1={id}"))
    };
    let is_attached = |filter, id: &String| {
        ec2("DescribeInstances", filter, id).texts("name").iter().any(|state| state != "terminated")
            || ask("elasticloadbalancing", "Action=DescribeLoadBalancers")
                .texts("member")
                .contains(id)
    };
    let (code, message) = match &*call.action() {
        "DeleteSubnet" => {
            let id = call.field("SubnetId").filter(|id| is_attached("subnet-id", id))?;
            (
                "DependencyViolation",
                format!("The subnet '{id}' has dependencies and cannot be deleted."),
            )
        }
        "DeleteSecurityGroup" => {
            let is_referred_to = |id: &String| {
                let groups = ec2("DescribeSecurityGroups", "ip-permission.group-id", id);
                groups.texts("securityGroupArn").iter().any(|arn| !arn.ends_with(id))
            };
            let id = call.field("GroupId");
            let id = id.filter(|id| is_attached("instance.group-id", id) || is_referred_to(id))?;
            ("DependencyViolation", format!("resource {id} has a dependent object"))
        }
        "DeleteLaunchConfiguration" => {
            let groups = ask("autoscaling", "Action=DescribeAutoScalingGroups");
            let name = call.field("LaunchConfigurationName");
            let name =
                name.filter(|name| groups.texts("LaunchConfigurationName").contains(name))?;
            ("ResourceInUse", format!("Cannot delete launch configuration {name}: it is attached"))
        }
        _ => return None,
    };
    Some(call.refusal(400, code, &message))
}
