//! AWS's rules for changing attributes, which moto lacks.

use super::Call;
use crate::Reply;

const DRAINING: &str = "LoadBalancerAttributes.ConnectionDraining";

/// Returns AWS's error if AWS would refuse the call. Otherwise adjusts the call or moto's data, so
/// that moto behaves as AWS would.
pub(super) fn enforce(call: &mut Call) -> Option<Reply> {
    let account = call.account;
    let ask = |service, form: &str| Call::query(account, service, form).forward();
    match &*call.action() {
        "ModifyInstanceAttribute" => {
            call.field("GroupId.1").or(call.field("SourceDestCheck.Value"))?;
            let id = call.field("InstanceId")?;
            let live = ask("ec2", &format!("Action=DescribeInstances&InstanceId.1={id}"));
            let message = format!("There are multiple interfaces attached to instance '{id}'.");
            (live.texts("deviceIndex").len() > 1)
                .then(|| call.refusal(400, "InvalidInstanceID", &message))
        }
        // In AWS, an instance's groups are those of its first interface. moto keeps two lists.
        "ModifyNetworkInterfaceAttribute" => {
            call.field("SecurityGroupId.1")?;
            let id = call.field("NetworkInterfaceId")?;
            let live =
                ask("ec2", &format!("Action=DescribeNetworkInterfaces&NetworkInterfaceId.1={id}"));
            let instance =
                live.texts("instanceId").pop().filter(|_| live.texts("deviceIndex") == ["0"])?;
            let groups = call.body.split('&').filter_map(|field| field.strip_prefix("Security"));
            let groups = Vec::from_iter(groups).join("&");
            ask("ec2", &format!("Action=ModifyInstanceAttribute&InstanceId={instance}&{groups}"));
            None
        }
        // The timeout stays as it was, unless the call turns draining on.
        "ModifyLoadBalancerAttributes" => {
            call.field(&format!("{DRAINING}.Enabled")).filter(|is_on| is_on == "false")?;
            let name = call.field("LoadBalancerName")?;
            let form = format!("Action=DescribeLoadBalancerAttributes&LoadBalancerName={name}");
            let kept = ask("elasticloadbalancing", &form).texts("Timeout").pop();
            let timeout = format!("{DRAINING}.Timeout=");
            let others = call.body.split('&').filter(|field| !field.starts_with(&timeout));
            let others = Vec::from_iter(others).join("&");
            call.body = format!("{others}&{timeout}{}", kept.as_deref().unwrap_or("300"));
            None
        }
        _ => None,
    }
}
