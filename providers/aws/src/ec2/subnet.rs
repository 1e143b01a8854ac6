use tfbox_sdk::{Model, Partial, Plan, Resource, Result, checkpoint};

use super::{Kind, read_tags, update_tags, users};
use crate::tags::{self, Tags};
use crate::xml::Xml;
use crate::{Aws, checks, in_use};

const SUBNET: Kind =
    Kind { name: "subnet", describe: "DescribeSubnets", id: "SubnetId", list: "subnetSet" };

/// A range of a VPC's addresses, in one zone.
#[derive(Model, Default)]
pub struct Subnet {
    #[tf(computed, keep)]
    id: String,
    #[tf(computed, keep)]
    arn: String,
    #[tf(computed, keep)]
    owner_id: String,
    #[tf(replace)]
    vpc_id: String,
    #[tf(replace)]
    cidr_block: String,
    #[tf(optional, computed, keep, replace)]
    availability_zone: String,
    #[tf(default = false)]
    map_public_ip_on_launch: bool,
    #[tf(default = Tags::new())]
    tags: Tags,
    /// With the provider's `default_tags`.
    #[tf(computed)]
    tags_all: Tags,
}

impl Resource for Subnet {
    type Provider = Aws;
    const NAME: &str = "aws_subnet";
    const VERSION: i64 = 1;

    fn validate(config: &Partial) -> Result<()> {
        checks::cidr_block(config)
    }

    fn plan(plan: &mut Plan, _: Option<&Self>, aws: Option<&Aws>) -> Result<()> {
        tags::plan(plan, aws)
    }

    fn create(mut self, aws: &Aws) -> Result<Self> {
        let create = SUBNET
            .create(aws, "CreateSubnet", &self.tags_all)
            .set("VpcId", &self.vpc_id)
            .set("CidrBlock", &self.cidr_block)
            .unless_empty("AvailabilityZone", &self.availability_zone);
        self.id = create.write()?.text("subnet/subnetId");
        checkpoint(&self)?;
        self.finish(aws)
    }

    fn resume(self, _: Self, aws: &Aws) -> Result<Self> {
        self.finish(aws)
    }

    fn read(self, aws: &Aws) -> Result<Option<Self>> {
        let Some(live) = SUBNET.find(aws, &self.id)? else { return Ok(None) };
        let (tags, tags_all) = read_tags(aws, &live, &self.tags);
        Ok(Some(Self {
            vpc_id: live.text("vpcId"),
            cidr_block: live.text("cidrBlock"),
            map_public_ip_on_launch: live.flag("mapPublicIpOnLaunch"),
            tags,
            tags_all,
            ..self.with_computed(aws, &live)
        }))
    }

    fn update(self, prior: Self, aws: &Aws) -> Result<Self> {
        self.set_mapping(aws, prior.map_public_ip_on_launch)?;
        update_tags(aws, &self.id, &prior.tags_all, &self.tags_all)?;
        Ok(self)
    }

    fn delete(self, aws: &Aws) -> Result<()> {
        let delete = aws.ec2("DeleteSubnet").set("SubnetId", &self.id);
        in_use::delete(|| delete.send(), || users::of_subnet(aws, &self.id))
    }

    fn import(id: &str, _: &Aws) -> Result<Self> {
        Ok(Self { id: id.into(), ..Self::default() })
    }
}

impl Subnet {
    fn finish(self, aws: &Aws) -> Result<Self> {
        let live = SUBNET.ready(aws, &self.id)?;
        self.set_mapping(aws, live.flag("mapPublicIpOnLaunch"))?;
        Ok(self.with_computed(aws, &live))
    }

    fn set_mapping(&self, aws: &Aws, old: bool) -> Result<()> {
        if self.map_public_ip_on_launch != old {
            let modify = aws.ec2("ModifySubnetAttribute").set("SubnetId", &self.id);
            modify.set("MapPublicIpOnLaunch.Value", self.map_public_ip_on_launch).write()?;
        }
        Ok(())
    }

    fn with_computed(self, aws: &Aws, live: &Xml) -> Self {
        Self {
            arn: SUBNET.arn(aws, live, &self.id),
            owner_id: live.text("ownerId"),
            availability_zone: live.text("availabilityZone"),
            ..self
        }
    }
}
