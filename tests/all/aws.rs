//! Tests of the bundled `builtin:aws` provider.

mod cloudfront;
mod examples;
mod faults;
mod in_use;
mod interrupts;
mod lifecycle;
mod ordering;
mod replies;
mod schema;
mod updates;

use tfbox_tests::Project;
use tfbox_tests::aws::Cloud;

const VPC: &str = r#"resource "aws_vpc" "a" {
  cidr_block           = "10.0.0.0/16"
  enable_dns_hostnames = true
  tags                 = { Name = "a" }
}
"#;

const SUBNET: &str = r#"resource "aws_subnet" "a" {
  vpc_id     = aws_vpc.a.id
  cidr_block = "10.0.1.0/24"
}
"#;

const INSTANCE: &str = r#"resource "aws_instance" "a" {
  ami           = "ami-12345678"
  instance_type = "t3.micro"
}
"#;

/// Adds a listener to the `aws_elb` block that ends `configuration`.
fn listening(configuration: &str) -> String {
    let listener = r#"listener {
      lb_port           = 80
      lb_protocol       = "tcp"
      instance_port     = 80
      instance_protocol = "tcp"
    }"#;
    format!("{}{listener}\n}}", configuration.strip_suffix('}').unwrap())
}

fn start(project: &Project, configuration: &str) -> Cloud {
    let cloud = Cloud::start();
    cloud.serve(project);
    project.write("main.tf", configuration);
    project.init();
    cloud
}

fn start_example(project: &Project, name: &str) -> Cloud {
    let cloud = Cloud::start();
    cloud.serve_example(project, name);
    if project.read("main.tf").contains("var.ami") {
        project.write("terraform.tfvars", r#"ami = "ami-12345678""#);
    }
    project.init();
    cloud
}

fn id(project: &Project, address: &str) -> String {
    project.attributes(address)["id"].as_str().unwrap().into()
}

/// The ids of the VPCs, apart from the account's default one.
fn vpcs(cloud: &Cloud) -> Vec<String> {
    let form = "Action=DescribeVpcs&Filter.1.Name=cidr&Filter.1.Value.1=10.0.0.0/16";
    cloud.ask("ec2", form).texts("vpcId")
}
