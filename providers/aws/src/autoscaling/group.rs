use tfbox_sdk::host::Outlook;
use tfbox_sdk::{Diagnostic, Model, Partial, Resource, Result, Set, checkpoint};

use super::capacity;
use crate::client::Query;
use crate::in_use::{self, User};
use crate::sets::{beyond, members};
use crate::xml::Xml;
use crate::{Aws, checks, names, tags, wait};

/// Instances that AWS keeps at a number.
#[derive(Model, Default)]
pub struct Group {
    #[tf(computed, keep)]
    id: String,
    #[tf(computed, keep)]
    arn: String,
    #[tf(optional, computed, keep, replace)]
    name: String,
    #[tf(optional, computed, keep, replace)]
    name_prefix: Option<String>,
    launch_configuration: String,
    min_size: u32,
    max_size: u32,
    /// Unless set, it is left to the scaling policies.
    #[tf(optional, computed)]
    desired_capacity: Option<u32>,
    #[tf(optional, computed)]
    vpc_zone_identifier: Option<Set<String>>,
    #[tf(optional, computed)]
    availability_zones: Option<Set<String>>,
    #[tf(optional, computed, keep)]
    load_balancers: Set<String>,
    #[tf(optional, computed, keep)]
    health_check_type: Option<String>,
    #[tf(default = 300)]
    health_check_grace_period: u32,
    #[tf(optional, computed, keep)]
    default_cooldown: Option<u32>,
    /// Deletes the group without scaling it in first.
    #[tf(default = false)]
    force_delete: bool,
    /// "0" doesn't wait for instances. Otherwise `timeouts` limits the wait.
    wait_for_capacity_timeout: Option<String>,
    #[tf(block)]
    tag: Set<Tag>,
}

#[derive(Model, PartialEq)]
struct Tag {
    key: String,
    value: String,
    propagate_at_launch: bool,
}

impl Resource for Group {
    type Provider = Aws;
    const NAME: &str = "aws_autoscaling_group";
    const VERSION: i64 = 1;

    fn validate(config: &Partial) -> Result<()> {
        let wait = config.get::<Option<String>>("wait_for_capacity_timeout")?.flatten();
        if let Some(wait) = wait.filter(|wait| wait != "0") {
            return Err(Diagnostic::error("The wait for capacity has no time-out of its own")
                .detail(format!(
                    "Write timeouts {{ create = {wait:?} }}, or \"0\" here not to wait."
                ))
                .at("wait_for_capacity_timeout"));
        }
        checks::exclusive(config.value(), "vpc_zone_identifier", "availability_zones")?;
        checks::exclusive(config.value(), "name", "name_prefix")
    }

    fn create(mut self, aws: &Aws) -> Result<Self> {
        self.name = names::choose(&self.name, self.name_prefix.as_deref());
        self.id = self.name.clone();
        let create = self
            .settings(aws, "CreateAutoScalingGroup")
            .maybe("DesiredCapacity", self.desired_capacity)
            .list("LoadBalancerNames", self.load_balancers.iter());
        self.with_tags(create, self.tag.iter()).write()?;
        checkpoint(&self)?;
        self.finish(aws, true)
    }

    fn resume(self, _: Self, aws: &Aws) -> Result<Self> {
        self.finish(aws, true)
    }

    fn read(self, aws: &Aws) -> Result<Option<Self>> {
        let Some(live) = capacity::find(aws, &self.id)? else { return Ok(None) };
        let tags = live.items("Tags").iter().map(|tag| Tag {
            key: tag.text("Key"),
            value: tag.text("Value"),
            propagate_at_launch: tag.flag("PropagateAtLaunch"),
        });
        let group = Self {
            name: self.id.clone(),
            id: self.id,
            name_prefix: self.name_prefix,
            launch_configuration: live.text("LaunchConfigurationName"),
            min_size: live.number("MinSize"),
            max_size: live.number("MaxSize"),
            load_balancers: live.texts("LoadBalancerNames"),
            health_check_grace_period: live.number("HealthCheckGracePeriod"),
            force_delete: self.force_delete,
            wait_for_capacity_timeout: self.wait_for_capacity_timeout,
            tag: tags.filter(|tag| !tags::is_reserved(&tag.key)).collect(),
            ..Self::default()
        };
        Ok(Some(group.with_computed(&live)))
    }

    fn update(self, prior: Self, aws: &Aws) -> Result<Self> {
        // Resending an unchanged capacity could undo what a scaling policy did since the plan.
        let desired =
            self.desired_capacity.filter(|_| self.desired_capacity != prior.desired_capacity);
        self.settings(aws, "UpdateAutoScalingGroup").maybe("DesiredCapacity", desired).write()?;
        let balancers = |action, names: Vec<&String>| {
            self.call(aws, action).list("LoadBalancerNames", names).write()
        };
        let (old, new) = (&prior.load_balancers, &self.load_balancers);
        beyond(new, old, |names| balancers("AttachLoadBalancers", names))?;
        beyond(old, new, |names| balancers("DetachLoadBalancers", names))?;
        let retag = |action, tags: Vec<&Tag>| self.with_tags(aws.autoscaling(action), tags).write();
        beyond(&prior.tag, &self.tag, |tags| retag("DeleteTags", tags))?;
        beyond(&self.tag, &prior.tag, |tags| retag("CreateOrUpdateTags", tags))?;
        let is_resized = desired.is_some() || self.min_size > prior.min_size;
        self.finish(aws, is_resized)
    }

    fn delete(self, aws: &Aws) -> Result<()> {
        let Some(live) = capacity::find(aws, &self.id)? else { return Ok(()) };
        // A group has a status only if it is already being deleted.
        if live.text("Status").is_empty() {
            if !self.force_delete {
                let update = self.call(aws, "UpdateAutoScalingGroup");
                update.set("MinSize", 0).set("MaxSize", 0).set("DesiredCapacity", 0).write()?;
                capacity::drained(aws, &self.id)?;
            }
            let delete =
                self.call(aws, "DeleteAutoScalingGroup").set("ForceDelete", self.force_delete);
            in_use::delete(
                || delete.send(),
                || vec![User("its own scaling activity".into(), Outlook::Leaving)],
            )?;
        }
        capacity::gone(aws, &self.id)
    }

    fn import(id: &str, _: &Aws) -> Result<Self> {
        Ok(Self { id: id.into(), name_prefix: names::prefix_of(id), ..Self::default() })
    }
}

impl Group {
    fn call<'a>(&self, aws: &'a Aws, action: &'a str) -> Query<'a> {
        aws.autoscaling(action).set("AutoScalingGroupName", &self.id)
    }

    /// Builds a query with the parameters that create and update share.
    fn settings<'a>(&self, aws: &'a Aws, action: &'a str) -> Query<'a> {
        self.call(aws, action)
            .set("LaunchConfigurationName", &self.launch_configuration)
            .set("MinSize", self.min_size)
            .set("MaxSize", self.max_size)
            .unless_empty("VPCZoneIdentifier", &members(&self.vpc_zone_identifier).join(","))
            .list("AvailabilityZones", members(&self.availability_zones))
            .maybe("HealthCheckType", self.health_check_type.as_ref())
            .set("HealthCheckGracePeriod", self.health_check_grace_period)
            .maybe("DefaultCooldown", self.default_cooldown)
    }

    fn with_tags<'a, 'b>(
        &self,
        query: Query<'a>,
        tags: impl IntoIterator<Item = &'b Tag>,
    ) -> Query<'a> {
        query.each("Tags", tags, |query, at, tag| {
            query
                .set(&format!("{at}.ResourceType"), "auto-scaling-group")
                .set(&format!("{at}.ResourceId"), &self.id)
                .set(&format!("{at}.Key"), &tag.key)
                .set(&format!("{at}.Value"), &tag.value)
                .set(&format!("{at}.PropagateAtLaunch"), tag.propagate_at_launch)
        })
    }

    fn finish(self, aws: &Aws, is_resized: bool) -> Result<Self> {
        let live = if is_resized && self.wait_for_capacity_timeout.is_none() {
            capacity::filled(aws, &self.id)?
        } else {
            wait::visible(&format!("scaling group {}", self.id), || capacity::find(aws, &self.id))?
        };
        Ok(self.with_computed(&live))
    }

    fn with_computed(self, live: &Xml) -> Self {
        let subnets = live.text("VPCZoneIdentifier");
        let subnets = subnets.split_terminator(',').map(|id| id.trim().to_owned()).collect();
        Self {
            arn: live.text("AutoScalingGroupARN"),
            desired_capacity: self.desired_capacity.or(live.parsed("DesiredCapacity")),
            vpc_zone_identifier: self.vpc_zone_identifier.or(Some(subnets)),
            availability_zones: self.availability_zones.or(Some(live.texts("AvailabilityZones"))),
            health_check_type: self.health_check_type.or(live.parsed("HealthCheckType")),
            default_cooldown: self.default_cooldown.or(live.parsed("DefaultCooldown")),
            ..self
        }
    }
}
