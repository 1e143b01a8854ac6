//! Every resource, from its create to its destroy.

use serde_json::{Value, json};
use tfbox_tests::aws::Cloud;
use tfbox_tests::{Project, on_both_engines};

use super::{VPC, id, listening, start, vpcs};
use crate::project;

const EVERYTHING: &str = include_str!("everything.tf");

on_both_engines!(every_resource_is_created_updated_imported_and_destroyed);

fn every_resource_is_created_updated_imported_and_destroyed(project: Project) {
    let cloud = start(&project, EVERYTHING);
    project.apply().says("14 added");
    project.assert_no_changes();

    project.write("terraform.tfvars", "second = true");
    project.apply().says("1 added, 11 changed, 1 destroyed");
    project.assert_no_changes();
    assert!(cloud.cloudfront().live_code("a").unwrap().contains("return true"));

    // Destroying from the imported copy also shows that the imported state is complete.
    let copy = imported(&project, &cloud);
    copy.apply().says("14 imported, 0 added, 0 changed, 0 destroyed");
    copy.tfbox("destroy -auto-approve").succeeds().says("14 destroyed");
    assert!(vpcs(&cloud).is_empty());
    project.tfbox("plan").succeeds().says("14 to add, 0 to change, 0 to destroy");
}

fn imported(project: &Project, cloud: &Cloud) -> Project {
    let copy = project.sibling();
    cloud.serve(&copy);
    for file in ["main.tf", "terraform.tfvars"] {
        copy.write(file, project.read(file));
    }
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    for resource in project.state()["resources"].as_array().unwrap() {
        let address = format!("{}.{}", text(&resource["type"]), text(&resource["name"]));
        let id = id(project, &address);
        copy.append("main.tf", &format!("import {{\n  to = {address}\n  id = {id:?}\n}}"));
    }
    copy.init();
    copy
}

#[test]
fn one_apply_undoes_drift_through_throttling_and_paging() {
    let project = project();
    let cloud = start(&project, EVERYTHING);
    cloud.throttle();
    cloud.paginate();
    project.apply();
    let of = |kind: &str| id(&project, &format!("aws_{kind}.a"));
    for form in [
        format!("ModifyVpcAttribute&VpcId={}&EnableDnsHostnames.Value=false", of("vpc")),
        format!("ModifySubnetAttribute&SubnetId={}&MapPublicIpOnLaunch.Value=false", of("subnet")),
        format!("CreateTags&ResourceId.1={}&Tag.1.Key=a&Tag.1.Value=b", of("internet_gateway")),
        format!(
            "ModifyInstanceAttribute&InstanceId={}&InstanceType.Value=m5.large",
            of("instance")
        ),
        format!(
            "AuthorizeSecurityGroupIngress&GroupId={}&IpProtocol=tcp&FromPort=22&ToPort=22&CidrIp=0.0.0.0/0",
            of("security_group")
        ),
        "DeleteKeyPair&KeyName=a".into(),
    ] {
        cloud.ask("ec2", &format!("Action={form}"));
    }
    let listener = "LoadBalancerName=a&LoadBalancerPorts.member.1=80";
    cloud.ask("elasticloadbalancing", &format!("Action=DeleteLoadBalancerListeners&{listener}"));
    cloud.ask("autoscaling", "Action=UpdateAutoScalingGroup&AutoScalingGroupName=a&MaxSize=9");
    let distribution = of("cloudfront_distribution");
    let config = cloud.cloudfront().config(&distribution).replace("/api/*", "/other/*");
    *cloud.cloudfront().config(&distribution) = config;

    project.apply().says("1 added, 8 changed, 0 destroyed");
    project.assert_no_changes();
}

#[test]
fn default_tags_reach_aws_and_stay_out_of_a_resources_own() {
    let project = project();
    let cloud = start(&project, VPC);
    let defaults = "default_tags {\n tags = { Name = \"any\", Team = \"x\" }\n}\nregion";
    project.apply();
    project.edit("provider.tf", "region", defaults);

    project.apply().says("1 changed");
    project.assert_no_changes();
    let vpc = project.attributes("aws_vpc.a");
    assert_eq!(vpc["tags"], json!({ "Name": "a" }));
    assert_eq!(vpc["tags_all"], json!({ "Name": "a", "Team": "x" }));
    assert_eq!(cloud.ask("ec2", "Action=DescribeTags").texts("key"), ["Name", "Team"]);
}

#[test]
fn a_load_balancer_that_exists_is_not_taken_over() {
    let project = project();
    let balancer = r#"resource "aws_elb" "a" {
  name               = "theirs"
  availability_zones = ["eu-west-1a"]
}"#;
    let cloud = start(&project, &listening(balancer));
    let form =
        "Action=CreateLoadBalancer&LoadBalancerName=theirs&AvailabilityZones.member.1=eu-west-1a";
    let listener = ["Protocol=TCP", "LoadBalancerPort=80", "InstancePort=80"];
    let listener = listener.map(|field| format!("&Listeners.member.1.{field}")).concat();
    cloud.ask("elasticloadbalancing", &format!("{form}{listener}"));

    project.tfbox("apply -auto-approve").fails().says(r#"import it with the id "theirs""#);
    assert!(cloud.calls("CreateLoadBalancer").is_empty());
    assert!(project.instances("aws_elb.a").is_empty());
}
