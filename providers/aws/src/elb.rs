mod parts;
mod update;

use tfbox_sdk::{Diagnostic, Model, Partial, Plan, Resource, Result, Set, checkpoint, host};

use self::parts::{HealthCheck, Listener};
use crate::checks::{self, AT_LEAST_ONE, AT_MOST_ONE};
use crate::client::{Answer, Query, found};
use crate::sets::members;
use crate::tags::{self, Tags};
use crate::xml::Xml;
use crate::{Aws, names, wait};

/// A Classic Load Balancer.
#[derive(Model, Default)]
pub struct LoadBalancer {
    #[tf(computed, keep)]
    id: String,
    #[tf(computed, keep)]
    dns_name: String,
    #[tf(computed, keep)]
    zone_id: String,
    #[tf(optional, computed, keep, replace)]
    name: String,
    #[tf(optional, computed, keep, replace)]
    name_prefix: Option<String>,
    #[tf(optional, computed, keep, replace)]
    internal: bool,
    #[tf(optional, computed)]
    subnets: Option<Set<String>>,
    #[tf(optional, computed)]
    availability_zones: Option<Set<String>>,
    #[tf(optional, computed)]
    security_groups: Option<Set<String>>,
    /// Unless set, instances that others register are left alone.
    #[tf(optional, computed)]
    instances: Option<Set<String>>,
    #[tf(default = true)]
    cross_zone_load_balancing: bool,
    #[tf(default = 60)]
    idle_timeout: u32,
    #[tf(default = false)]
    connection_draining: bool,
    #[tf(default = 300)]
    connection_draining_timeout: u32,
    #[tf(block)]
    listener: Set<Listener>,
    /// With no block, the check is left as it is.
    #[tf(block)]
    health_check: Vec<HealthCheck>,
    #[tf(default = Tags::new())]
    tags: Tags,
    /// With the provider's `default_tags`.
    #[tf(computed)]
    tags_all: Tags,
}

impl Resource for LoadBalancer {
    type Provider = Aws;
    const NAME: &str = "aws_elb";

    fn validate(config: &Partial) -> Result<()> {
        checks::count(config.value(), "listener", &AT_LEAST_ONE)?;
        checks::count(config.value(), "health_check", &AT_MOST_ONE)?;
        checks::exclusive(config.value(), "subnets", "availability_zones")?;
        checks::exclusive(config.value(), "name", "name_prefix")
    }

    fn plan(plan: &mut Plan, _: Option<&Self>, aws: Option<&Aws>) -> Result<()> {
        tags::plan(plan, aws)
    }

    fn create(mut self, aws: &Aws) -> Result<Self> {
        self.name = names::choose(&self.name, self.name_prefix.as_deref().or(Some("tf-lb-")));
        self.id = self.name.clone();
        // AWS accepts a create for an existing load balancer, which would adopt someone else's.
        if !host::was_interrupted() && self.find(aws)?.is_some() {
            return Err(Diagnostic::error(format!("The load balancer {} already exists", self.id))
                .detail(format!("To manage it, import it with the id {:?}.", self.id)));
        }
        self.call(aws, "CreateLoadBalancer")
            .each("Listeners", self.listener.iter(), Listener::add)
            .list("Subnets", members(&self.subnets))
            .list("AvailabilityZones", members(&self.availability_zones))
            .list("SecurityGroups", members(&self.security_groups))
            .maybe("Scheme", self.internal.then_some("internal"))
            .pairs("Tags", &self.tags_all)
            .write()?;
        checkpoint(&self)?;
        self.finish(aws)
    }

    fn resume(self, _: Self, aws: &Aws) -> Result<Self> {
        self.finish(aws)
    }

    fn read(self, aws: &Aws) -> Result<Option<Self>> {
        self.observe(aws)
    }

    fn update(self, mut prior: Self, aws: &Aws) -> Result<Self> {
        let live = || wait::visible(&format!("load balancer {}", self.id), || self.find(aws));
        // An instance that this apply terminated may already have been deregistered.
        prior.instances = Some(live()?.column("Instances", "InstanceId"));
        self.change_from(&prior, aws)?;
        let live = live()?;
        Ok(self.with_computed(&live))
    }

    fn delete(self, aws: &Aws) -> Result<()> {
        found(self.call(aws, "DeleteLoadBalancer").send()).map(drop)
    }

    fn import(id: &str, _: &Aws) -> Result<Self> {
        Ok(Self { id: id.into(), name_prefix: names::prefix_of(id), ..Self::default() })
    }
}

impl LoadBalancer {
    fn call<'a>(&self, aws: &'a Aws, action: &'a str) -> Query<'a> {
        aws.elb(action).set("LoadBalancerName", &self.id)
    }

    fn call_many<'a>(&self, aws: &'a Aws, action: &'a str) -> Query<'a> {
        aws.elb(action).list("LoadBalancerNames", [&self.id])
    }

    fn find(&self, aws: &Aws) -> Result<Option<Xml>> {
        let listed = self.call_many(aws, "DescribeLoadBalancers").pages("LoadBalancerDescriptions");
        Ok(found(listed)?.and_then(|mut listed| listed.pop()))
    }

    fn finish(self, aws: &Aws) -> Result<Self> {
        let made = wait::visible(&format!("load balancer {}", self.id), || self.observe(aws))?;
        self.update(made, aws)
    }

    fn observe(&self, aws: &Aws) -> Result<Option<Self>> {
        let Some(live) = self.find(aws)? else { return Ok(None) };
        let attributes = found(self.call(aws, "DescribeLoadBalancerAttributes").send())?;
        let tagged = found(self.call_many(aws, "DescribeTags").send())?;
        let Some((attributes, tagged)) = attributes.zip(tagged) else { return Ok(None) };
        let attributes = attributes.at("LoadBalancerAttributes");
        let tagged = tags::listed(tagged.items("TagDescriptions/member/Tags"));
        let (tags, tags_all) = tags::split(tagged, &self.tags, aws);
        let check = HealthCheck::read(live.at("HealthCheck"));
        let is_import = self.name.is_empty();
        let has_check = !self.health_check.is_empty() || is_import && check.is_custom();
        let listeners = live.items("ListenerDescriptions").iter();
        let observed = Self {
            id: self.id.clone(),
            name: self.id.clone(),
            name_prefix: self.name_prefix.clone(),
            internal: live.text("Scheme") == "internal",
            cross_zone_load_balancing: attributes.flag("CrossZoneLoadBalancing/Enabled"),
            idle_timeout: attributes.number("ConnectionSettings/IdleTimeout"),
            connection_draining: attributes.flag("ConnectionDraining/Enabled"),
            connection_draining_timeout: attributes
                .parsed("ConnectionDraining/Timeout")
                .unwrap_or(300),
            listener: listeners
                .map(|it| Listener::read(it.at("Listener"), &self.listener))
                .collect(),
            health_check: Vec::from_iter(has_check.then_some(check)),
            tags,
            tags_all,
            ..Self::default()
        };
        Ok(Some(observed.with_computed(&live)))
    }

    fn with_computed(self, live: &Xml) -> Self {
        Self {
            dns_name: live.text("DNSName"),
            zone_id: live.text("CanonicalHostedZoneNameID"),
            subnets: self.subnets.or(Some(live.texts("Subnets"))),
            availability_zones: self.availability_zones.or(Some(live.texts("AvailabilityZones"))),
            security_groups: self.security_groups.or(Some(live.texts("SecurityGroups"))),
            instances: self.instances.or(Some(live.column("Instances", "InstanceId"))),
            ..self
        }
    }
}

/// Every load balancer in the region.
pub fn list(aws: &Aws) -> Answer<Vec<Xml>> {
    aws.elb("DescribeLoadBalancers").pages("LoadBalancerDescriptions")
}
