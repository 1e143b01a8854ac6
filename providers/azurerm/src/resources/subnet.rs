use serde_json::{Value, json};
use tfbox_sdk::{Model, Partial, Result, Set};

use crate::id::{GROUP, Kind};
use crate::mapping::{Json, Mapping};
use crate::object::{Object, resource};

const POLICIES: &[&str] =
    &["Disabled", "Enabled", "NetworkSecurityGroupEnabled", "RouteTableEnabled"];

/// A subnet of a virtual network.
#[derive(Clone, Default, PartialEq, Model)]
pub struct Subnet {
    /// Its id in Resource Manager.
    #[tf(computed, keep)]
    id: String,
    /// Its name.
    #[tf(replace)]
    name: String,
    /// The resource group that it is in.
    #[tf(replace)]
    resource_group_name: String,
    /// The virtual network that it belongs to.
    #[tf(replace)]
    virtual_network_name: String,
    /// Its address ranges, in CIDR notation.
    address_prefixes: Vec<String>,
    /// The services that it has endpoints for, such as `Microsoft.Storage`.
    service_endpoints: Option<Set<String>>,
    /// Whether its machines can reach the internet with no gateway of their own.
    #[tf(default = true)]
    default_outbound_access_enabled: bool,
    /// Which network policies apply to its private endpoints.
    #[tf(default = "Disabled")]
    private_endpoint_network_policies: String,
    /// Whether network policies apply to its private link services.
    #[tf(default = true)]
    private_link_service_network_policies_enabled: bool,
    #[tf(block)]
    delegation: Vec<Delegation>,
}

/// Hands the subnet to a service.
#[derive(Clone, PartialEq, Model)]
struct Delegation {
    /// The delegation's name.
    name: String,
    #[tf(block)]
    service_delegation: Vec<Service>,
}

/// The service. A delegation has exactly one.
#[derive(Clone, PartialEq, Model)]
struct Service {
    /// Such as `Microsoft.Web/serverFarms`.
    name: String,
    /// What it may do. Azure decides this, so a difference is not drift.
    actions: Option<Set<String>>,
}

resource!(Subnet, "azurerm_subnet");

impl Object for Subnet {
    const KIND: Kind = &[GROUP, ("virtualNetworks", "virtual_network_name"), ("subnets", "name")];

    fn map(&mut self, mapping: &mut Mapping) {
        // Azure has one field for a single range and another for several, and accepts only one of
        // them. An unchanged single range stays in the field that it is already in.
        let is_listed = *mapping.at("addressPrefixes") == self.address_prefixes.to_json();
        let (mut one, mut many) = match &self.address_prefixes[..] {
            [one] if !is_listed => (Some(one.clone()), None),
            many => (None, Some(many.to_vec())),
        };
        mapping.field("addressPrefix", &mut one);
        mapping.field("addressPrefixes", &mut many);
        self.address_prefixes = many.filter(|it| !it.is_empty()).unwrap_or(Vec::from_iter(one));

        mapping.keyed("serviceEndpoints", "service", &mut self.service_endpoints);
        let outbound = &mut self.default_outbound_access_enabled;
        mapping.flag("defaultOutboundAccess", outbound, json!(true), json!(false));
        let endpoints = &mut self.private_endpoint_network_policies;
        mapping.choice("privateEndpointNetworkPolicies", endpoints, POLICIES);
        let links = &mut self.private_link_service_network_policies_enabled;
        mapping.flag(
            "privateLinkServiceNetworkPolicies",
            links,
            json!("Enabled"),
            json!("Disabled"),
        );

        let known = self.delegation.clone();
        mapping.field("delegations", &mut self.delegation);
        for service in self.delegation.iter_mut().flat_map(|it| &mut it.service_delegation) {
            let mut known = known.iter().flat_map(|it| &it.service_delegation);
            if let Some(known) = known.find(|known| known.name == service.name) {
                service.actions = known.actions.clone();
            }
        }
    }

    fn check(config: &Partial) -> Result<()> {
        let delegations = config.get::<Vec<Delegation>>("delegation")?.unwrap_or_default();
        if delegations.iter().any(|it| it.service_delegation.len() != 1) {
            return Err(super::invalid("delegation", "It needs exactly one `service_delegation`."));
        }
        super::one_of(config, "private_endpoint_network_policies", POLICIES)
    }
}

impl Json for Delegation {
    fn from_json(value: &Value) -> Self {
        let service = Service {
            name: Json::from_json(&value["properties"]["serviceName"]),
            actions: Json::from_json(&value["properties"]["actions"]),
        };
        Self { name: Json::from_json(&value["name"]), service_delegation: vec![service] }
    }

    fn to_json(&self) -> Value {
        let properties = self.service_delegation.first().map(|service| {
            let actions = service.actions.clone().unwrap_or_default();
            json!({ "serviceName": service.name, "actions": actions.to_json() })
        });
        json!({ "name": self.name, "properties": properties })
    }
}
