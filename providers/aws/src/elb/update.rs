//! Updates a load balancer. Each group of settings has its own API calls.

use tfbox_sdk::{Diagnostic, Result};

use super::{Listener, LoadBalancer};
use crate::sets::{beyond, members};
use crate::{Aws, tags, wait};

impl LoadBalancer {
    pub(super) fn change_from(&self, old: &Self, aws: &Aws) -> Result<()> {
        self.change_network(old, aws)?;
        beyond(&old.listener, &self.listener, |gone| {
            let ports = gone.iter().map(|listener| listener.lb_port);
            self.call(aws, "DeleteLoadBalancerListeners").list("LoadBalancerPorts", ports).write()
        })?;
        beyond(&self.listener, &old.listener, |new| {
            self.call(aws, "CreateLoadBalancerListeners")
                .each("Listeners", new, Listener::add)
                .write()
        })?;
        beyond(&self.health_check, &old.health_check, |new| {
            new[0].add(self.call(aws, "ConfigureHealthCheck")).write()
        })?;
        self.change_attributes(old, aws)?;
        if let Some(new) = &self.instances {
            let change = |action, ids: Vec<&String>| {
                let query = self.call(aws, action);
                query
                    .each("Instances", ids, |q, at, id| q.set(&format!("{at}.InstanceId"), id))
                    .write()
            };
            let old = members(&old.instances);
            beyond(new, old, |ids| change("RegisterInstancesWithLoadBalancer", ids))?;
            beyond(old, new, |ids| change("DeregisterInstancesFromLoadBalancer", ids))?;
        }
        tags::update(
            (&old.tags_all, &self.tags_all),
            |keys| {
                let remove = self.call_many(aws, "RemoveTags");
                remove.each("Tags", keys, |q, at, key| q.set(&format!("{at}.Key"), key)).write()
            },
            |tags| self.call_many(aws, "AddTags").pairs("Tags", tags).write(),
        )
    }

    fn change_network(&self, old: &Self, aws: &Aws) -> Result<()> {
        let change = |action, list, members: Vec<&String>| {
            self.call(aws, action).list(list, members).write()
        };
        if let Some(new) = &self.subnets {
            self.change_subnets(members(&old.subnets), new, aws)?;
        }
        if let Some(new) = &self.availability_zones {
            let (old, list) = (members(&old.availability_zones), "AvailabilityZones");
            beyond(new, old, |zones| {
                change("EnableAvailabilityZonesForLoadBalancer", list, zones)
            })?;
            beyond(old, new, |zones| {
                change("DisableAvailabilityZonesForLoadBalancer", list, zones)
            })?;
        }
        if self.security_groups.is_some() && self.security_groups != old.security_groups {
            let groups = members(&self.security_groups).iter().collect();
            change("ApplySecurityGroupsToLoadBalancer", "SecurityGroups", groups)?;
        }
        Ok(())
    }

    /// Swaps subnets in an order that AWS accepts: a load balancer can have only one subnet per
    /// zone, and must always have at least one subnet.
    fn change_subnets(&self, old: &[String], new: &[String], aws: &Aws) -> Result<()> {
        let attach = |id| self.call(aws, "AttachLoadBalancerToSubnets").list("Subnets", [id]);
        let detach = |id| self.call(aws, "DetachLoadBalancerFromSubnets").list("Subnets", [id]);
        let mut leaving: Vec<_> = old.iter().filter(|id| !new.contains(id)).collect();
        let last = if leaving.len() == old.len() { leaving.pop() } else { None };
        leaving.into_iter().try_for_each(|id| detach(id).write().map(drop))?;
        let mut in_its_zone = Vec::new();
        for id in new.iter().filter(|id| !old.contains(id)) {
            wait::while_unknown(|| match attach(id).send() {
                Err(error) if last.is_some() && error.code == "InvalidConfigurationRequest" => {
                    in_its_zone.push(id);
                    Ok(())
                }
                answer => answer.map(drop),
            })?;
        }
        if !new.is_empty() && in_its_zone.len() == new.len() {
            return Err(Diagnostic::error(
                "A load balancer can't swap its only subnet within a zone",
            )
            .detail("Replace it: name the subnet in its lifecycle's replace_triggered_by."));
        }
        last.into_iter().try_for_each(|id| detach(id).write().map(drop))?;
        in_its_zone.into_iter().try_for_each(|id| attach(id).write().map(drop))
    }

    fn change_attributes(&self, old: &Self, aws: &Aws) -> Result<()> {
        if self.attributes(self.connection_draining) == old.attributes(old.connection_draining) {
            return Ok(());
        }
        let modify = |is_draining| {
            let call = self.call(aws, "ModifyLoadBalancerAttributes");
            let call = self.attributes(is_draining).iter().fold(call, |query, (name, value)| {
                query.set(&format!("LoadBalancerAttributes.{name}"), value)
            });
            call.write().map(drop)
        };
        // AWS applies a draining timeout only in a call that also enables draining.
        let changes_timeout = self.connection_draining_timeout != old.connection_draining_timeout;
        if changes_timeout && !self.connection_draining {
            modify(true)?;
        }
        modify(self.connection_draining)
    }

    fn attributes(&self, is_draining: bool) -> [(&str, String); 4] {
        [
            ("CrossZoneLoadBalancing.Enabled", self.cross_zone_load_balancing.to_string()),
            ("ConnectionSettings.IdleTimeout", self.idle_timeout.to_string()),
            ("ConnectionDraining.Enabled", is_draining.to_string()),
            ("ConnectionDraining.Timeout", self.connection_draining_timeout.to_string()),
        ]
    }
}
