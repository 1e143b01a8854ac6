use serde_json::{Value, json};
use tfbox_sdk::{Model, Partial, Plan, Resource, Result, checkpoint, host};

use super::security_group::SecurityGroup;
use super::subnet::Subnet;
use crate::client::{self, Client};
use crate::id::{Id, same};
use crate::object::{Object, already_exists, keep_if_same};
use crate::waiter::{has_succeeded, state_of};

const LINK: &str = "networkSecurityGroup";

/// A subnet's use of a network security group. In Azure it is a part of the subnet.
#[derive(Default, Model)]
pub struct Association {
    /// The subnet's id.
    #[tf(computed, keep)]
    id: String,
    /// The subnet.
    #[tf(replace)]
    subnet_id: String,
    /// The group.
    #[tf(replace)]
    network_security_group_id: String,
}

impl Resource for Association {
    type Provider = Client;
    const NAME: &str = "azurerm_subnet_network_security_group_association";

    fn validate(config: &Partial) -> Result<()> {
        let ids = [("subnet_id", Subnet::KIND), ("network_security_group_id", SecurityGroup::KIND)];
        for (attribute, kind) in ids {
            if let Some(id) = config.get::<String>(attribute)? {
                Id::parse(kind, &id).map_err(|error| error.at(attribute))?;
            }
        }
        Ok(())
    }

    fn plan(plan: &mut Plan, prior: Option<&Self>, _: Option<&Client>) -> Result<()> {
        let Some(prior) = prior else { return Ok(()) };
        keep_if_same(plan, "subnet_id", &prior.subnet_id)?;
        keep_if_same(plan, "network_security_group_id", &prior.network_security_group_id)
    }

    fn create(mut self, client: &Client) -> Result<Self> {
        let id = self.subnet()?;
        self.id = id.to_string();
        client::lock(&id)?;
        let subnet = client.get(&id)?.ok_or_else(|| client::missing(&id))?;
        match group_of(&subnet) {
            None => self.attach(client),
            Some(_) if self.is_in(&subnet) && host::was_interrupted() => self.finish(client),
            Some(_) => Err(already_exists(Self::NAME, &id)),
        }
    }

    fn resume(self, _: Self, client: &Client) -> Result<Self> {
        self.finish(client)
    }

    fn read(mut self, client: &Client) -> Result<Option<Self>> {
        let subnet = client.get(&self.subnet()?)?.unwrap_or_default();
        let Some(group) = group_of(&subnet) else { return Ok(None) };
        if !self.is_in(&subnet) {
            self.network_security_group_id = group.into();
        }
        Ok(Some(self))
    }

    /// Every argument forces a replacement, so there is nothing to send.
    fn update(self, _: Self, _: &Client) -> Result<Self> {
        Ok(self)
    }

    fn delete(self, client: &Client) -> Result<()> {
        let id = self.subnet()?;
        client::lock(&id)?;
        let detach = |subnet: &mut Value| {
            // Don't remove a different group that someone else has attached since.
            if self.is_in(subnet) {
                client::remove(&mut subnet["properties"], LINK);
            }
            Ok(())
        };
        if client.get(&id)?.is_some_and(|subnet| self.is_in(&subnet)) {
            client.modify(&id, &detach, &|| Ok(()))?;
        }
        Ok(())
    }

    fn import(id: &str, _: &Client) -> Result<Self> {
        let id = Id::parse(Subnet::KIND, id)?.to_string();
        Ok(Self { subnet_id: id.clone(), id, ..Self::default() })
    }
}

impl Association {
    fn subnet(&self) -> Result<Id> {
        Id::parse(Subnet::KIND, &self.subnet_id)
    }

    fn is_in(&self, subnet: &Value) -> bool {
        group_of(subnet).is_some_and(|group| same(group, &self.network_security_group_id))
    }

    fn attach(self, client: &Client) -> Result<Self> {
        let id = self.subnet()?;
        let edit = |subnet: &mut Value| {
            // Someone else may have attached a group while this operation waited.
            if group_of(subnet).is_some() && !self.is_in(subnet) {
                return Err(already_exists(Self::NAME, &id));
            }
            subnet["properties"][LINK] = json!({ "id": self.network_security_group_id });
            Ok(())
        };
        client.modify(&id, &edit, &|| checkpoint(&self))?;
        Ok(self)
    }

    /// Completes the write of an interrupted run.
    fn finish(self, client: &Client) -> Result<Self> {
        let id = self.subnet()?;
        client::lock(&id)?;
        match client.settled(&id)? {
            Some(subnet) if self.is_in(&subnet) && has_succeeded(state_of(&subnet)) => Ok(self),
            _ => self.attach(client),
        }
    }
}

fn group_of(subnet: &Value) -> Option<&str> {
    subnet["properties"][LINK]["id"].as_str()
}
