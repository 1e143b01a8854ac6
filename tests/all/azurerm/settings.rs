//! The schema, the `provider` block and credentials.

use serde_json::Value;
use tfbox_tests::arm::{Arm, SUBSCRIPTION};
use tfbox_tests::{Api, Authority};

use super::{APPLY, NETWORK, network, resource, start};
use crate::project;

/// The names, types, nesting and versions of hashicorp/azurerm, for what the subset has.
const NATIVE: &str = include_str!("native-schema.json");

fn assert_subset(ours: &Value, native: &Value, place: &str) {
    let members = |key: &str| ours[key].as_object().cloned().unwrap_or_default();
    for (name, attribute) in members("attributes") {
        if (place, name.as_str()) != ("provider", "endpoint") {
            assert_eq!(attribute["type"], native[&name], "{place}.{name}");
        }
    }
    for (name, nested) in members("block_types") {
        assert_eq!(nested["nesting_mode"], native[&name]["(nesting)"], "{place}.{name}");
        // The host adds all four timeouts to every resource.
        if name != "timeouts" {
            assert_subset(&nested["block"], &native[&name], &format!("{place}.{name}"));
        }
    }
}

#[test]
fn the_schema_is_a_subset_of_the_native_one() {
    let native: Value = serde_json::from_str(NATIVE).unwrap();
    let schemas = project().tfbox("inspect --schema builtin:azurerm").succeeds().json();
    let ours = schemas["provider_schemas"].as_object().unwrap().values().next().unwrap();
    assert_subset(&ours["provider"]["block"], &native["provider"], "provider");
    let resources = ours["resource_schemas"].as_object().unwrap();
    assert_eq!(resources.len(), 8);
    for (name, resource) in resources {
        assert_eq!(resource["version"], native[name]["(version)"], "{name}");
        assert_subset(&resource["block"], &native[name], name);
    }
}

#[test]
fn what_the_subset_lacks_or_azure_would_refuse_is_an_error_before_any_request() {
    let project = project();
    let route = "route_table_name = \"t\"\naddress_prefix = \"0.0.0.0/0\"\nnext_hop_type =";
    let resources = [
        network("net").replace("location =", "edge_zone = \"x\"\nlocation ="),
        resource("route", "a", &format!("{route} \"Moon\"")),
        resource("route", "b", &format!("{route} \"None\"")).replace("\"t\"", "\"t/routes/a\""),
    ];
    let arm = start(&project, &resources.concat());
    let outcome = project.tfbox("plan").fails();
    outcome.says("edge_zone").says("Invalid `next_hop_type`").says("Invalid name \"t/routes/a\"");

    project.write("main.tf", network("net"));
    let settings = "client_secret = \"hunter2\"\nresource_provider_registrations = \"all\"";
    project.edit("provider.tf", "features {}", settings);
    let outcome = project.tfbox("plan").fails();
    outcome.says("`client_secret` belongs in tfbox.toml").says("[[providers.azurerm.credentials]]");
    outcome.says("can only be \"none\"");
    assert!(arm.api.requests().is_empty());
}

#[test]
fn a_missing_credential_or_subscription_says_what_to_write() {
    let project = project();
    let arm = start(&project, &network("net"));
    project.edit("tfbox.toml", "credentials =", "# credentials =");
    let outcome = project.tfbox(APPLY).fails();
    outcome.says("AuthenticationFailed").says(&format!("hosts = [{:?}]", arm.api.url()));

    project.edit("provider.tf", &format!("{SUBSCRIPTION:?}"), "null");
    project.tfbox("plan").fails().says("allow_env = [\"ARM_SUBSCRIPTION_ID\"]");
}

#[test]
fn metadata_host_names_the_endpoint() {
    let (project, authority) = (project(), Authority::generate());
    let arm = Arm::on(Api::start_tls(&authority));
    arm.insert("", serde_json::json!({ "location": "westeurope" }));
    arm.serve(&project);
    project.write("ca.pem", authority.certificate());
    project.append("tfbox.toml", "tls.ca_file = \"ca.pem\"");
    project.edit("provider.tf", "endpoint = \"https://", "metadata_host = \"");
    project.edit("provider.tf", "features {}", "resource_provider_registrations = \"none\"");
    project.write("main.tf", network("net"));
    project.init();

    project.apply();
    assert!(arm.get(NETWORK).is_some());
}
