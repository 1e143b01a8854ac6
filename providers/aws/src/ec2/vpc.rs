use tfbox_sdk::{Model, Partial, Plan, Resource, Result, checkpoint};

use super::{Kind, read_tags, update_tags, users};
use crate::tags::{self, Tags};
use crate::xml::Xml;
use crate::{Aws, checks, in_use, wait};

const VPC: Kind = Kind { name: "vpc", describe: "DescribeVpcs", id: "VpcId", list: "vpcSet" };

/// A virtual network.
#[derive(Model, Clone, Default)]
pub struct Vpc {
    #[tf(computed, keep)]
    id: String,
    #[tf(computed, keep)]
    arn: String,
    #[tf(computed, keep)]
    owner_id: String,
    #[tf(computed, keep)]
    default_security_group_id: String,
    #[tf(computed, keep)]
    main_route_table_id: String,
    #[tf(replace)]
    cidr_block: String,
    #[tf(default = "default", replace)]
    instance_tenancy: String,
    #[tf(default = true)]
    enable_dns_support: bool,
    #[tf(optional, computed, keep)]
    enable_dns_hostnames: bool,
    #[tf(default = Tags::new())]
    tags: Tags,
    /// With the provider's `default_tags`.
    #[tf(computed)]
    tags_all: Tags,
}

impl Resource for Vpc {
    type Provider = Aws;
    const NAME: &str = "aws_vpc";
    const VERSION: i64 = 1;

    fn validate(config: &Partial) -> Result<()> {
        checks::cidr_block(config)
    }

    fn plan(plan: &mut Plan, _: Option<&Self>, aws: Option<&Aws>) -> Result<()> {
        tags::plan(plan, aws)
    }

    fn create(mut self, aws: &Aws) -> Result<Self> {
        let create = VPC
            .create(aws, "CreateVpc", &self.tags_all)
            .set("CidrBlock", &self.cidr_block)
            .set("InstanceTenancy", &self.instance_tenancy);
        self.id = create.write()?.text("vpc/vpcId");
        checkpoint(&self)?;
        self.finish(aws)
    }

    fn resume(self, _: Self, aws: &Aws) -> Result<Self> {
        self.finish(aws)
    }

    fn read(self, aws: &Aws) -> Result<Option<Self>> {
        let Some(live) = VPC.find(aws, &self.id)? else { return Ok(None) };
        let attribute = |name: &str| -> Result<bool> {
            let query = aws.ec2("DescribeVpcAttribute").set("VpcId", &self.id);
            Ok(query.set("Attribute", name).send()?.at(name).flag("value"))
        };
        let (tags, tags_all) = read_tags(aws, &live, &self.tags);
        Ok(Some(Self {
            cidr_block: live.text("cidrBlock"),
            instance_tenancy: live.text("instanceTenancy"),
            enable_dns_support: attribute("enableDnsSupport")?,
            enable_dns_hostnames: attribute("enableDnsHostnames")?,
            tags,
            tags_all,
            ..self.with_computed(aws, &live)?
        }))
    }

    fn update(self, prior: Self, aws: &Aws) -> Result<Self> {
        self.set_dns(aws, prior.enable_dns_support, prior.enable_dns_hostnames)?;
        update_tags(aws, &self.id, &prior.tags_all, &self.tags_all)?;
        Ok(self)
    }

    fn delete(self, aws: &Aws) -> Result<()> {
        let delete = aws.ec2("DeleteVpc").set("VpcId", &self.id);
        in_use::delete(|| delete.send(), || users::of_vpc(aws, &self.id))
    }

    fn import(id: &str, _: &Aws) -> Result<Self> {
        Ok(Self { id: id.into(), ..Self::default() })
    }
}

impl Vpc {
    fn finish(self, aws: &Aws) -> Result<Self> {
        let live = VPC.ready(aws, &self.id)?;
        self.set_dns(aws, true, false)?;
        wait::visible(&format!("the default group or route table of {}", self.id), || {
            let made = self.clone().with_computed(aws, &live)?;
            let lacks =
                made.default_security_group_id.is_empty() || made.main_route_table_id.is_empty();
            Ok((!lacks).then_some(made))
        })
    }

    /// Updates the DNS options, given their current values. EC2 accepts only one option per call.
    fn set_dns(&self, aws: &Aws, support: bool, hostnames: bool) -> Result<()> {
        let mut changes = [
            ("EnableDnsSupport.Value", support, self.enable_dns_support),
            ("EnableDnsHostnames.Value", hostnames, self.enable_dns_hostnames),
        ];
        // DNS hostnames require DNS support, so disable them first.
        if !self.enable_dns_support {
            changes.reverse();
        }
        for (name, _, new) in changes.into_iter().filter(|(_, old, new)| old != new) {
            aws.ec2("ModifyVpcAttribute").set("VpcId", &self.id).set(name, new).write()?;
        }
        Ok(())
    }

    fn with_computed(mut self, aws: &Aws, live: &Xml) -> Result<Self> {
        let only = |action, list, (filter, value), field| -> Result<String> {
            let query = aws.ec2(action).filter("vpc-id", &self.id);
            let query = query.set("Filter.2.Name", filter).set("Filter.2.Value.1", value);
            Ok(query.pages(list)?.first().map(|item| item.text(field)).unwrap_or_default())
        };
        if self.default_security_group_id.is_empty() {
            let default = ("group-name", "default");
            self.default_security_group_id =
                only("DescribeSecurityGroups", "securityGroupInfo", default, "groupId")?;
        }
        let main = ("association.main", "true");
        Ok(Self {
            arn: VPC.arn(aws, live, &self.id),
            owner_id: live.text("ownerId"),
            main_route_table_id: only(
                "DescribeRouteTables",
                "routeTableSet",
                main,
                "routeTableId",
            )?,
            ..self
        })
    }
}
