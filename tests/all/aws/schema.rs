//! The bundled provider has a subset of the native schema, with the same names and types, and
//! rejects everything else.

use std::collections::BTreeSet;

use serde_json::Value;

use super::start;
use crate::project;

/// An extract of hashicorp/aws's schema: a line for each resource's version, and for each attribute
/// and block that the subset has. To add an argument, copy its line from the native schema.
const NATIVE: &str = include_str!("native_schema.txt");

fn describe(path: &str, block: &Value, lines: &mut BTreeSet<String>) {
    let members = |key: &str| block[key].as_object().cloned().unwrap_or_default();
    for (name, attribute) in members("attributes") {
        lines.insert(format!("{path}.{name} {}", attribute["type"]));
    }
    // The host adds `timeouts`.
    for (name, nested) in members("block_types").iter().filter(|(name, _)| *name != "timeouts") {
        lines.insert(format!("{path}.{name} {}", nested["nesting_mode"]));
        describe(&format!("{path}.{name}"), &nested["block"], lines);
    }
}

#[test]
fn names_types_and_versions_are_the_native_providers() {
    let output = project().tfbox("inspect builtin:aws --schema").succeeds().json();
    let schema = output["provider_schemas"].as_object().unwrap().values().next().unwrap();
    let mut lines = BTreeSet::new();
    describe("provider", &schema["provider"]["block"], &mut lines);
    for (name, resource) in schema["resource_schemas"].as_object().unwrap() {
        lines.insert(format!("{name} {}", resource["version"]));
        describe(name, &resource["block"], &mut lines);
    }

    let native: BTreeSet<_> = NATIVE.lines().map(String::from).collect();
    assert_eq!(Vec::from_iter(lines.symmetric_difference(&native)), Vec::<&String>::new());
}

#[test]
fn what_would_have_no_effect_is_an_error() {
    let project = project();
    let configuration = r#"
resource "aws_vpc" "a" {
  cidr_block        = "10.0.0.0/16"
  ipv4_ipam_pool_id = "x"
}
resource "aws_security_group" "a" {
  ingress {
    protocol  = "tcp"
    from_port = 1
    to_port   = 1
    cidr      = ["10.0.0.0/8"]
  }
}
resource "aws_security_group" "b" {
  egress {
    protocol  = "-1"
    from_port = 443
    to_port   = 443
  }
}
resource "aws_cloudwatch_log_group" "a" {
  name        = "a"
  name_prefix = "a"
}
resource "aws_elb" "a" {}
resource "aws_vpc" "z" { cidr_block = "10.0.1.5/24" }
resource "aws_autoscaling_group" "a" {
  launch_configuration      = "a"
  min_size                  = 1
  max_size                  = 1
  wait_for_capacity_timeout = "5m"
}"#;
    let _cloud = start(&project, configuration);

    project
        .tfbox("validate")
        .fails()
        .says(r#""ipv4_ipam_pool_id" is not expected"#)
        .says(r#""cidr" is not expected"#)
        .says("opens every port")
        .says(r#""10.0.1.5/24" is not a network's address"#)
        .says("Set `name` or `name_prefix`, not both")
        .says("at least 1 `listener` block")
        .says(r#"timeouts { create = "5m" }"#);
}
