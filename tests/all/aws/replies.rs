//! Compressed or otherwise encoded replies, and redirects.

use tfbox_tests::{Reply, compress};

use super::{VPC, start, vpcs};
use crate::{APPLY, DESTROY, project};

const LOG_GROUP: &str = r#"resource "aws_cloudwatch_log_group" "a" { name = "a" }"#;

fn gzipped(status: u16, text: &str) -> Reply {
    Reply::new(status, compress("gzip", format!("\u{feff}{text}")))
        .header("content-encoding", "gzip")
}

#[test]
fn results_and_refusals_are_read_when_they_are_compressed() {
    let project = project();
    let cloud = start(&project, &[VPC, LOG_GROUP].concat());
    for action in ["CreateVpc", "DescribeVpcs", "DescribeLogGroups"] {
        cloud.on(action, usize::MAX, |call| {
            let answer = call.forward();
            gzipped(answer.status, &answer.body)
        });
    }
    project.apply().says("2 added");

    cloud.on("DeleteVpc", 1, |_| {
        gzipped(
            400,
            "<Response><Error><Code>Held</Code><Message>for audit</Message></Error></Response>",
        )
    });
    cloud.on("DeleteLogGroup", 1, |_| gzipped(400, r#"{"__type": "Kept", "message": "by law"}"#));
    let destroy = project.tfbox(DESTROY).fails();
    destroy.says("DeleteVpc failed: Held").says("for audit");
    destroy.says("DeleteLogGroup failed: Kept").says("by law");
}

#[test]
fn no_redirect_passes_for_success() {
    let project = project();
    let cloud = start(&project, VPC);
    project.apply();
    let before = project.attributes("aws_vpc.a");
    project.edit("main.tf", r#""a" }"#, r#""b" }"#);
    cloud.api().on("*", "/moved", |_, _| Reply::new(200, "<MovedResponse/>"));

    for status in [301, 302, 303, 307, 308] {
        for (action, command) in [("CreateTags", APPLY), ("DeleteVpc", DESTROY)] {
            cloud.on(action, 1, move |_| Reply::empty(status).header("location", "/moved"));
            project.tfbox(command).fails().says(&format!("{action} was redirected ({status})"));
            assert_eq!(project.attributes("aws_vpc.a"), before);
        }
    }
    assert_eq!(vpcs(&cloud).len(), 1);
}
