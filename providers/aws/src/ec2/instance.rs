mod update;

use tfbox_sdk::{Diagnostic, Model, Plan, Resource, Result, Set, checkpoint, host};

use super::{Kind, read_tags};
use crate::client::{Query, found};
use crate::tags::{self, Tags};
use crate::wait::{self, Status};
use crate::xml::Xml;
use crate::{Aws, user_data};

const RESERVATION: Kind = Kind {
    name: "instance",
    describe: "DescribeInstances",
    id: "InstanceId",
    list: "reservationSet",
};
const INSTANCE: &str = "instancesSet/item";

/// The `instance_state` of an instance that an update has stopped and not yet restarted. EC2 has no
/// such state, so the value distinguishes this case from an instance that its owner stopped.
const RESTARTING: &str = "restarting";

/// A virtual machine.
#[derive(Model, Clone, Default)]
pub struct Instance {
    #[tf(computed, keep)]
    id: String,
    #[tf(computed, keep)]
    arn: String,
    #[tf(computed, keep)]
    primary_network_interface_id: String,
    #[tf(computed, keep)]
    private_dns: String,
    #[tf(computed, keep)]
    instance_state: String,
    #[tf(computed, keep)]
    public_ip: String,
    #[tf(computed, keep)]
    public_dns: String,
    #[tf(replace)]
    ami: String,
    /// A change stops the instance and starts it again.
    instance_type: String,
    #[tf(optional, computed, keep, replace)]
    subnet_id: String,
    #[tf(optional, computed, keep, replace)]
    availability_zone: String,
    #[tf(optional, computed, keep, replace)]
    private_ip: String,
    #[tf(optional, computed, keep, replace)]
    associate_public_ip_address: Option<bool>,
    #[tf(optional, computed, keep, replace)]
    key_name: String,
    #[tf(optional, computed, keep, replace)]
    iam_instance_profile: String,
    #[tf(optional, computed, keep)]
    vpc_security_group_ids: Set<String>,
    #[tf(default = true)]
    source_dest_check: bool,
    /// A change stops the instance and starts it again.
    #[tf(default = "")]
    user_data: String,
    #[tf(default = false)]
    user_data_replace_on_change: bool,
    #[tf(default = Tags::new())]
    tags: Tags,
    /// With the provider's `default_tags`.
    #[tf(computed)]
    tags_all: Tags,
}

impl Resource for Instance {
    type Provider = Aws;
    const NAME: &str = "aws_instance";
    const VERSION: i64 = 2;

    fn plan(plan: &mut Plan, prior: Option<&Self>, aws: Option<&Aws>) -> Result<()> {
        if plan.changes("user_data")? && plan.get("user_data_replace_on_change")? == Some(true) {
            plan.require_replace("user_data")?;
        }
        let is_left_stopped = prior.is_some_and(|prior| prior.instance_state == RESTARTING);
        if is_left_stopped || plan.changes("user_data")? || plan.changes("instance_type")? {
            for name in ["instance_state", "public_ip", "public_dns"] {
                plan.set_unknown(name)?;
            }
        }
        tags::plan(plan, aws)
    }

    fn create(mut self, aws: &Aws) -> Result<Self> {
        let run = RESERVATION
            .create(aws, "RunInstances", &self.tags_all)
            .set("ClientToken", host::idempotency_key())
            .set("MinCount", 1)
            .set("MaxCount", 1)
            .set("ImageId", &self.ami)
            .set("InstanceType", &self.instance_type)
            .unless_empty("Placement.AvailabilityZone", &self.availability_zone)
            .unless_empty("KeyName", &self.key_name)
            .unless_empty("IamInstanceProfile.Name", &self.iam_instance_profile)
            .unless_empty("UserData", &user_data::encode(&self.user_data));
        // A public address can only be requested on a network interface, and the other network
        // settings must then be on that interface too.
        let (run, at) = match self.associate_public_ip_address {
            None => (run, ""),
            Some(public) => (
                run.set("NetworkInterface.1.DeviceIndex", 0)
                    .set("NetworkInterface.1.AssociatePublicIpAddress", public),
                "NetworkInterface.1.",
            ),
        };
        let run = run
            .unless_empty(&format!("{at}SubnetId"), &self.subnet_id)
            .unless_empty(&format!("{at}PrivateIpAddress"), &self.private_ip)
            .list(&format!("{at}SecurityGroupId"), self.vpc_security_group_ids.iter());
        self.id = run.write()?.at(INSTANCE).text("instanceId");
        checkpoint(&self)?;
        self.finish(aws)
    }

    fn resume(self, _: Self, aws: &Aws) -> Result<Self> {
        self.finish(aws)
    }

    fn read(self, aws: &Aws) -> Result<Option<Self>> {
        let reservation = RESERVATION.find(aws, &self.id)?;
        let Some(reservation) = reservation.filter(|it| state(it) != "terminated") else {
            return Ok(None);
        };
        let live = reservation.at(INSTANCE);
        let data =
            self.call(aws, "DescribeInstanceAttribute").set("Attribute", "userData").send()?;
        let profile = live.text("iamInstanceProfile/arn");
        let (tags, tags_all) = read_tags(aws, live, &self.tags);
        let instance_state = match &*state(&reservation) {
            "stopping" | "stopped" if self.instance_state == RESTARTING => RESTARTING.into(),
            state => state.into(),
        };
        Ok(Some(Self {
            instance_state,
            ami: live.text("imageId"),
            instance_type: live.text("instanceType"),
            key_name: live.text("keyName"),
            iam_instance_profile: profile.rsplit('/').next().unwrap_or_default().into(),
            vpc_security_group_ids: groups(live),
            source_dest_check: network_settings(live).flag("sourceDestCheck"),
            user_data: user_data::decode(&data.text("userData/value"), &self.user_data),
            tags,
            tags_all,
            ..self.with_computed(aws, &reservation)
        }))
    }

    fn update(self, prior: Self, aws: &Aws) -> Result<Self> {
        self.change_from(prior, aws)
    }

    fn delete(self, aws: &Aws) -> Result<()> {
        found(aws.ec2("TerminateInstances").list("InstanceId", [&self.id]).send())?;
        wait::until(|| {
            Ok(match RESERVATION.find(aws, &self.id)?.as_ref().map(state).as_deref() {
                None | Some("terminated") => Status::Ready(()),
                Some(state) => Status::Waiting(format!("instance {} is {state}", self.id)),
            })
        })
    }

    fn import(id: &str, _: &Aws) -> Result<Self> {
        Ok(Self { id: id.into(), ..Self::default() })
    }
}

impl Instance {
    fn call<'a>(&self, aws: &'a Aws, action: &'a str) -> Query<'a> {
        aws.ec2(action).set("InstanceId", &self.id)
    }

    fn modify<'a>(&self, aws: &'a Aws) -> Query<'a> {
        self.call(aws, "ModifyInstanceAttribute")
    }

    fn finish(mut self, aws: &Aws) -> Result<Self> {
        let reservation = self.reach(aws, &["running"])?;
        if !self.source_dest_check {
            let (modify, _) = self.modify_network(aws, reservation.at(INSTANCE));
            modify.set("SourceDestCheck.Value", false).write()?;
        }
        if self.vpc_security_group_ids.is_empty() {
            self.vpc_security_group_ids = groups(reservation.at(INSTANCE));
        }
        Ok(self.with_computed(aws, &reservation))
    }

    /// Returns the query that changes network settings, and its parameter for security groups.
    fn modify_network<'a>(&self, aws: &'a Aws, live: &Xml) -> (Query<'a>, &'static str) {
        let Some(interface) = primary_of_several(live) else {
            return (self.modify(aws), "GroupId");
        };
        let call = aws.ec2("ModifyNetworkInterfaceAttribute");
        (call.set("NetworkInterfaceId", interface.text("networkInterfaceId")), "SecurityGroupId")
    }

    /// Waits for any of the states in `goals`.
    fn reach(&self, aws: &Aws, goals: &[&str]) -> Result<Xml> {
        let what = format!("instance {}", self.id);
        wait::until(|| {
            let Some(live) = RESERVATION.find(aws, &self.id)? else {
                return Ok(wait::unseen(&what));
            };
            match &*state(&live) {
                state if goals.contains(&state) => Ok(Status::Ready(live)),
                state @ ("shutting-down" | "terminated") => Err(Diagnostic::error(format!(
                    "The {what} is {state}, and will never be {}",
                    goals.join(" or ")
                ))
                .detail(live.at(INSTANCE).text("stateReason/message"))),
                state => Ok(Status::Waiting(format!("{what} is {state}"))),
            }
        })
    }

    fn with_computed(self, aws: &Aws, reservation: &Xml) -> Self {
        let live = reservation.at(INSTANCE);
        Self {
            arn: RESERVATION.arn(aws, reservation, &self.id),
            primary_network_interface_id: primary_interface(live)
                .map(|it| it.text("networkInterfaceId"))
                .unwrap_or_default(),
            private_dns: live.text("privateDnsName"),
            private_ip: live.text("privateIpAddress"),
            subnet_id: live.text("subnetId"),
            availability_zone: live.text("placement/availabilityZone"),
            // This describes the launch. Stopping the instance releases the address, which must not
            // count as drift.
            associate_public_ip_address: self
                .associate_public_ip_address
                .or(Some(live.has("ipAddress"))),
            ..self.with_status(reservation)
        }
    }

    fn with_status(self, reservation: &Xml) -> Self {
        let live = reservation.at(INSTANCE);
        let (public_ip, public_dns) = (live.text("ipAddress"), live.text("dnsName"));
        Self { instance_state: state(reservation), public_ip, public_dns, ..self }
    }
}

fn state(reservation: &Xml) -> String {
    reservation.at(INSTANCE).text("instanceState/name")
}

fn primary_interface(live: &Xml) -> Option<&Xml> {
    live.items("networkInterfaceSet").iter().find(|it| it.text("attachment/deviceIndex") == "0")
}

/// Returns the primary interface if the instance has several. In that case EC2 rejects network
/// changes made through the instance.
fn primary_of_several(live: &Xml) -> Option<&Xml> {
    primary_interface(live).filter(|_| live.items("networkInterfaceSet").len() > 1)
}

/// Returns the element that holds the settings that [`Instance::modify_network`] changes.
fn network_settings(live: &Xml) -> &Xml {
    primary_of_several(live).unwrap_or(live)
}

/// Returns the security groups. EC2 may list groups that were set on an interface only there.
fn groups(live: &Xml) -> Set<String> {
    let interface = primary_interface(live).filter(|_| live.items("groupSet").is_empty());
    interface.unwrap_or(network_settings(live)).column("groupSet", "groupId")
}
