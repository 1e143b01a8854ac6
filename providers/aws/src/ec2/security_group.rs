mod rules;

use tfbox_sdk::{Model, Partial, Plan, Resource, Result, Set, checkpoint};

use self::rules::{EGRESS, INGRESS, Rule};
use super::{Kind, read_tags, update_tags, users};
use crate::tags::{self, Tags};
use crate::xml::Xml;
use crate::{Aws, checks, in_use, names};

const GROUP: Kind = Kind {
    name: "security-group",
    describe: "DescribeSecurityGroups",
    id: "GroupId",
    list: "securityGroupInfo",
};

/// A firewall for instances and load balancers.
#[derive(Model, Default)]
pub struct SecurityGroup {
    #[tf(computed, keep)]
    id: String,
    #[tf(computed, keep)]
    arn: String,
    #[tf(computed, keep)]
    owner_id: String,
    #[tf(optional, computed, keep, replace)]
    name: String,
    #[tf(optional, computed, keep, replace)]
    name_prefix: Option<String>,
    #[tf(default = "Managed by Terraform", replace)]
    description: String,
    #[tf(optional, computed, keep, replace)]
    vpc_id: String,
    /// With no block, rules that others add are left alone.
    #[tf(block)]
    ingress: Set<Rule>,
    /// With no block, rules that others add are left alone.
    #[tf(block)]
    egress: Set<Rule>,
    #[tf(default = Tags::new())]
    tags: Tags,
    /// With the provider's `default_tags`.
    #[tf(computed)]
    tags_all: Tags,
}

impl Resource for SecurityGroup {
    type Provider = Aws;
    const NAME: &str = "aws_security_group";
    const VERSION: i64 = 1;

    fn validate(config: &Partial) -> Result<()> {
        for name in ["ingress", "egress"] {
            for rule in config.get::<Vec<Rule>>(name)?.unwrap_or_default() {
                rule.validate().map_err(|error| error.at(name))?;
            }
        }
        checks::exclusive(config.value(), "name", "name_prefix")
    }

    fn plan(plan: &mut Plan, _: Option<&Self>, aws: Option<&Aws>) -> Result<()> {
        tags::plan(plan, aws)
    }

    fn create(mut self, aws: &Aws) -> Result<Self> {
        self.name = names::choose(&self.name, self.name_prefix.as_deref());
        let create = GROUP
            .create(aws, "CreateSecurityGroup", &self.tags_all)
            .set("GroupName", &self.name)
            .set("GroupDescription", &self.description)
            .unless_empty("VpcId", &self.vpc_id);
        self.id = create.write()?.text("groupId");
        checkpoint(&self)?;
        self.finish(aws)
    }

    fn resume(self, _: Self, aws: &Aws) -> Result<Self> {
        self.finish(aws)
    }

    fn read(mut self, aws: &Aws) -> Result<Option<Self>> {
        let Some(live) = GROUP.find(aws, &self.id)? else { return Ok(None) };
        let is_import = self.name.is_empty();
        if is_import {
            self.name_prefix = names::prefix_of(&live.text("groupName"));
        }
        for (direction, rules) in [(INGRESS, &mut self.ingress), (EGRESS, &mut self.egress)] {
            if is_import || !rules.is_empty() {
                *rules = direction.read(&live, rules);
            }
        }
        let (tags, tags_all) = read_tags(aws, &live, &self.tags);
        Ok(Some(Self {
            name: live.text("groupName"),
            description: live.text("groupDescription"),
            tags,
            tags_all,
            ..self.with_computed(aws, &live)
        }))
    }

    fn update(self, prior: Self, aws: &Aws) -> Result<Self> {
        for (direction, old, new) in
            [(INGRESS, &prior.ingress, &self.ingress), (EGRESS, &prior.egress, &self.egress)]
        {
            if old != new {
                direction.write(aws, &GROUP.ready(aws, &self.id)?, new)?;
            }
        }
        update_tags(aws, &self.id, &prior.tags_all, &self.tags_all)?;
        Ok(self)
    }

    fn delete(self, aws: &Aws) -> Result<()> {
        let delete = aws.ec2("DeleteSecurityGroup").set("GroupId", &self.id);
        in_use::delete(|| delete.send(), || users::of_group(aws, &self.id))
    }

    fn import(id: &str, _: &Aws) -> Result<Self> {
        Ok(Self { id: id.into(), ..Self::default() })
    }
}

impl SecurityGroup {
    /// Writes a new group's rules, which also revokes AWS's default allow-all egress rule.
    fn finish(self, aws: &Aws) -> Result<Self> {
        let live = GROUP.ready(aws, &self.id)?;
        INGRESS.write(aws, &live, &self.ingress)?;
        EGRESS.write(aws, &live, &self.egress)?;
        Ok(self.with_computed(aws, &live))
    }

    fn with_computed(self, aws: &Aws, live: &Xml) -> Self {
        Self {
            arn: GROUP.arn(aws, live, &self.id),
            owner_id: live.text("ownerId"),
            vpc_id: live.text("vpcId"),
            ..self
        }
    }
}
