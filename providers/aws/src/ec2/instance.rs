use tfbox_sdk::{Diagnostic, Model, Plan, Resource, Result, Set, checkpoint, host};

use super::{Kind, read_tags, update_tags};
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

/// A virtual machine.
#[derive(Model, Default)]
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

    fn plan(plan: &mut Plan, _: Option<&Self>, aws: Option<&Aws>) -> Result<()> {
        if plan.changes("user_data")? && plan.get("user_data_replace_on_change")? == Some(true) {
            plan.require_replace("user_data")?;
        }
        if plan.changes("user_data")? || plan.changes("instance_type")? {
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
        // Only an interface can ask for a public address, and it must then have the rest too.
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
        Ok(Some(Self {
            ami: live.text("imageId"),
            instance_type: live.text("instanceType"),
            key_name: live.text("keyName"),
            iam_instance_profile: profile.rsplit('/').next().unwrap_or_default().into(),
            vpc_security_group_ids: groups(live),
            source_dest_check: live.flag("sourceDestCheck"),
            user_data: user_data::decode(&data.text("userData/value"), &self.user_data),
            tags,
            tags_all,
            ..self.with_computed(aws, &reservation)
        }))
    }

    fn update(self, prior: Self, aws: &Aws) -> Result<Self> {
        update_tags(aws, &self.id, &prior.tags_all, &self.tags_all)?;
        if self.vpc_security_group_ids != prior.vpc_security_group_ids {
            self.modify(aws).list("GroupId", self.vpc_security_group_ids.iter()).write()?;
        }
        if self.source_dest_check != prior.source_dest_check {
            self.modify(aws).set("SourceDestCheck.Value", self.source_dest_check).write()?;
        }
        if self.instance_type == prior.instance_type && self.user_data == prior.user_data {
            return Ok(self);
        }
        self.switch(aws, "StopInstances", "stopped")?;
        let modified = self.modify_stopped(aws, &prior);
        // Also after a change that AWS refused, which must not leave the machine down.
        let reservation = match &*prior.instance_state {
            "stopped" | "stopping" => {
                Diagnostic::warning(format!("Instance {} was stopped, and stays so", self.id))
                    .detail(
                        "If an interrupted change of its type or user data stopped it, start it.",
                    )
                    .report();
                self.reach(aws, "stopped")?
            }
            _ => self.switch(aws, "StartInstances", "running")?,
        };
        modified.map(|()| self.with_status(&reservation))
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

    fn modify_stopped(&self, aws: &Aws, prior: &Self) -> Result<()> {
        if self.instance_type != prior.instance_type {
            self.modify(aws).set("InstanceType.Value", &self.instance_type).write()?;
        }
        if self.user_data != prior.user_data {
            self.modify(aws).set("UserData.Value", user_data::encode(&self.user_data)).write()?;
        }
        Ok(())
    }

    fn finish(mut self, aws: &Aws) -> Result<Self> {
        let reservation = self.reach(aws, "running")?;
        if !self.source_dest_check {
            self.modify(aws).set("SourceDestCheck.Value", false).write()?;
        }
        if self.vpc_security_group_ids.is_empty() {
            self.vpc_security_group_ids = groups(reservation.at(INSTANCE));
        }
        Ok(self.with_computed(aws, &reservation))
    }

    fn switch(&self, aws: &Aws, action: &str, goal: &str) -> Result<Xml> {
        aws.ec2(action).list("InstanceId", [&self.id]).write()?;
        self.reach(aws, goal)
    }

    fn reach(&self, aws: &Aws, goal: &str) -> Result<Xml> {
        let what = format!("instance {}", self.id);
        wait::until(|| {
            let Some(live) = RESERVATION.find(aws, &self.id)? else {
                return Ok(wait::unseen(&what));
            };
            match &*state(&live) {
                state if state == goal => Ok(Status::Ready(live)),
                state @ ("shutting-down" | "terminated") => Err(Diagnostic::error(format!(
                    "The {what} is {state}, and will never be {goal}"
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
            // It is a fact about the launch: a stop takes the address away, and that is no drift.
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

/// Groups that were given with an interface may be listed only there.
fn groups(live: &Xml) -> Set<String> {
    let interface = primary_interface(live).filter(|_| live.items("groupSet").is_empty());
    interface.unwrap_or(live).column("groupSet", "groupId")
}
