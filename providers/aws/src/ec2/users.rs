//! Finds the dependents that block the deletion of a network resource.
//!
//! A failed listing is ignored: the user may lack permission for it, and the error that matters is
//! AWS's rejection of the delete.

use tfbox_sdk::host::Outlook;

use crate::in_use::User;
use crate::xml::Xml;
use crate::{Aws, elb};

pub fn of_subnet(aws: &Aws, id: &str) -> Vec<User> {
    attached(aws, ("subnet-id", "subnet-id"), id, |balancer| lists(balancer, "Subnets", id))
}

pub fn of_group(aws: &Aws, id: &str) -> Vec<User> {
    let filters = ("instance.group-id", "group-id");
    let mut users = attached(aws, filters, id, |balancer| lists(balancer, "SecurityGroups", id));
    let mut groups = Vec::new();
    for filter in ["ip-permission.group-id", "egress.ip-permission.group-id"] {
        for group in list(aws, "DescribeSecurityGroups", "securityGroupInfo", filter, id) {
            if group.text("groupId") != id && !groups.contains(&group) {
                groups.push(group);
            }
        }
    }
    users.extend(groups.iter().map(|group| staying("a rule of security group", group, "groupId")));
    users
}

pub fn of_vpc(aws: &Aws, id: &str) -> Vec<User> {
    let subnets = list(aws, "DescribeSubnets", "subnetSet", "vpc-id", id);
    let gateways =
        list(aws, "DescribeInternetGateways", "internetGatewaySet", "attachment.vpc-id", id);
    // AWS deletes the default security group and the main route table along with the VPC.
    let mut groups = list(aws, "DescribeSecurityGroups", "securityGroupInfo", "vpc-id", id);
    groups.retain(|group| group.text("groupName") != "default");
    let mut tables = list(aws, "DescribeRouteTables", "routeTableSet", "vpc-id", id);
    tables.retain(|table| !table.items("associationSet").iter().any(|it| it.flag("main")));
    (subnets.iter().map(|it| staying("subnet", it, "subnetId")))
        .chain(gateways.iter().map(|it| staying("internet gateway", it, "internetGatewayId")))
        .chain(groups.iter().map(|it| staying("security group", it, "groupId")))
        .chain(tables.iter().map(|it| staying("route table", it, "routeTableId")))
        .collect()
}

/// A gateway can't be detached while its VPC has public addresses.
pub fn of_gateway(aws: &Aws, vpc: &str) -> Vec<User> {
    let instances = instances(aws, "vpc-id", vpc);
    let mut balancers = elb::list(aws).unwrap_or_default();
    balancers.retain(|it| it.text("VPCId") == vpc && it.text("Scheme") != "internal");
    let mut users: Vec<_> =
        instances.iter().filter(|it| it.has("ipAddress")).flat_map(instance).collect();
    users.extend(balancers.iter().map(|it| staying("load balancer", it, "LoadBalancerName")));
    let interfaces = interfaces(aws, "vpc-id", vpc).into_iter();
    let public = interfaces.filter(|it| it.has("association/publicIp"));
    users.extend(public.filter_map(|it| interface(&it, &instances, &balancers)));
    users
}

/// Lists everything that has a network interface in a subnet or security group.
fn attached(
    aws: &Aws,
    (instance_filter, interface_filter): (&str, &str),
    id: &str,
    is_user: impl Fn(&Xml) -> bool,
) -> Vec<User> {
    let instances = instances(aws, instance_filter, id);
    let mut balancers = elb::list(aws).unwrap_or_default();
    balancers.retain(is_user);
    let interfaces = interfaces(aws, interface_filter, id);
    (instances.iter().flat_map(instance))
        .chain(balancers.iter().map(|it| staying("load balancer", it, "LoadBalancerName")))
        .chain(interfaces.iter().filter_map(|it| interface(it, &instances, &balancers)))
        .collect()
}

fn instance(instance: &Xml) -> Option<User> {
    let state = instance.text("instanceState/name");
    let outlook = match &*state {
        "terminated" => return None,
        "shutting-down" => Outlook::Leaving,
        _ => Outlook::Staying,
    };
    Some(User(format!("instance {} ({state})", instance.text("instanceId")), outlook))
}

/// Returns `None` if the interface's owner is already in `instances` or `balancers`.
fn interface(interface: &Xml, instances: &[Xml], balancers: &[Xml]) -> Option<User> {
    let (description, owner) =
        (interface.text("description"), interface.text("attachment/instanceId"));
    // Only the newer load balancer types have slashes in their names.
    let balancer = description.strip_prefix("ELB ").filter(|name| !name.contains('/'));
    if instances.iter().any(|it| it.text("instanceId") == owner)
        || balancers.iter().any(|it| Some(&*it.text("LoadBalancerName")) == balancer)
    {
        return None;
    }
    let outlook = match balancer {
        // AWS deletes the interface about a minute after its load balancer stops using it.
        Some(_) => Outlook::Leaving,
        None if interface.flag("requesterManaged") => Outlook::Unknown,
        None => Outlook::Staying,
    };
    let about = if description.is_empty() { interface.text("status") } else { description };
    Some(User(
        format!("network interface {} ({about})", interface.text("networkInterfaceId")),
        outlook,
    ))
}

fn instances(aws: &Aws, filter: &str, id: &str) -> Vec<Xml> {
    let reservations = list(aws, "DescribeInstances", "reservationSet", filter, id);
    reservations.iter().flat_map(|it| it.items("instancesSet")).cloned().collect()
}

fn interfaces(aws: &Aws, filter: &str, id: &str) -> Vec<Xml> {
    list(aws, "DescribeNetworkInterfaces", "networkInterfaceSet", filter, id)
}

fn list(aws: &Aws, action: &str, list: &str, filter: &str, id: &str) -> Vec<Xml> {
    aws.ec2(action).filter(filter, id).pages(list).unwrap_or_default()
}

fn lists(balancer: &Xml, list: &str, id: &str) -> bool {
    balancer.items(list).iter().any(|item| item.content == id)
}

fn staying(kind: &str, object: &Xml, id: &str) -> User {
    User(format!("{kind} {}", object.text(id)), Outlook::Staying)
}
