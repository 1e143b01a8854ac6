use tfbox_sdk::{Model, Plan, Resource, Result, checkpoint};

use super::{Kind, read_tags, update_tags, users};
use crate::client::Query;
use crate::tags::{self, Tags};
use crate::xml::Xml;
use crate::{Aws, in_use};

const GATEWAY: Kind = Kind {
    name: "internet-gateway",
    describe: "DescribeInternetGateways",
    id: "InternetGatewayId",
    list: "internetGatewaySet",
};

/// A VPC's way to the internet.
#[derive(Model, Default)]
pub struct InternetGateway {
    #[tf(computed, keep)]
    id: String,
    #[tf(computed, keep)]
    arn: String,
    #[tf(computed, keep)]
    owner_id: String,
    /// Unless set, the attachment is left as it is.
    #[tf(optional, computed, keep)]
    vpc_id: String,
    #[tf(default = Tags::new())]
    tags: Tags,
    /// With the provider's `default_tags`.
    #[tf(computed)]
    tags_all: Tags,
}

impl Resource for InternetGateway {
    type Provider = Aws;
    const NAME: &str = "aws_internet_gateway";

    fn plan(plan: &mut Plan, prior: Option<&Self>, aws: Option<&Aws>) -> Result<()> {
        // When the VPC is replaced, an in-place update would run after the old VPC's delete, and
        // the attachment would block that delete.
        if prior.is_some_and(|prior| !prior.vpc_id.is_empty()) && plan.changes("vpc_id")? {
            plan.require_replace("vpc_id")?;
        }
        tags::plan(plan, aws)
    }

    fn create(mut self, aws: &Aws) -> Result<Self> {
        let reply = GATEWAY.create(aws, "CreateInternetGateway", &self.tags_all).write()?;
        self.id = reply.text("internetGateway/internetGatewayId");
        checkpoint(&self)?;
        self.finish(aws)
    }

    fn resume(self, _: Self, aws: &Aws) -> Result<Self> {
        self.finish(aws)
    }

    fn read(self, aws: &Aws) -> Result<Option<Self>> {
        let Some(live) = GATEWAY.find(aws, &self.id)? else { return Ok(None) };
        let (tags, tags_all) = read_tags(aws, &live, &self.tags);
        Ok(Some(Self { vpc_id: attached(&live), tags, tags_all, ..self.with_computed(aws, &live) }))
    }

    fn update(self, prior: Self, aws: &Aws) -> Result<Self> {
        self.attach(aws, &prior.vpc_id)?;
        update_tags(aws, &self.id, &prior.tags_all, &self.tags_all)?;
        Ok(self)
    }

    fn delete(self, aws: &Aws) -> Result<()> {
        // After an interrupted create, state may name a VPC that the gateway was never attached to.
        let Some(live) = GATEWAY.find(aws, &self.id)? else { return Ok(()) };
        let vpc = attached(&live);
        if !vpc.is_empty() {
            let detach = self.call(aws, "DetachInternetGateway").set("VpcId", &vpc);
            in_use::delete(|| detach.send(), || users::of_gateway(aws, &vpc))?;
        }
        in_use::delete(|| self.call(aws, "DeleteInternetGateway").send(), Vec::new)
    }

    fn import(id: &str, _: &Aws) -> Result<Self> {
        Ok(Self { id: id.into(), ..Self::default() })
    }
}

impl InternetGateway {
    fn call<'a>(&self, aws: &'a Aws, action: &'a str) -> Query<'a> {
        aws.ec2(action).set("InternetGatewayId", &self.id)
    }

    fn finish(self, aws: &Aws) -> Result<Self> {
        let live = GATEWAY.ready(aws, &self.id)?;
        self.attach(aws, &attached(&live))?;
        Ok(self.with_computed(aws, &live))
    }

    fn attach(&self, aws: &Aws, old: &str) -> Result<()> {
        if self.vpc_id != old {
            self.call(aws, "AttachInternetGateway").set("VpcId", &self.vpc_id).write()?;
        }
        Ok(())
    }

    fn with_computed(self, aws: &Aws, live: &Xml) -> Self {
        Self { arn: GATEWAY.arn(aws, live, &self.id), owner_id: live.text("ownerId"), ..self }
    }
}

fn attached(live: &Xml) -> String {
    live.text("attachmentSet/item/vpcId")
}
