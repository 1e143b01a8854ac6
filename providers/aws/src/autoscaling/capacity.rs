//! Waits for a scaling group's instances to launch or terminate.

use tfbox_sdk::Result;

use crate::Aws;
use crate::wait::{self, Status};
use crate::xml::Xml;

pub fn find(aws: &Aws, name: &str) -> Result<Option<Xml>> {
    let query = aws.autoscaling("DescribeAutoScalingGroups").list("AutoScalingGroupNames", [name]);
    Ok(query.pages("AutoScalingGroups")?.pop())
}

/// Waits until the group has its desired number of healthy instances.
pub fn filled(aws: &Aws, name: &str) -> Result<Xml> {
    let what = format!("scaling group {name}");
    wait::until(|| {
        let Some(live) = find(aws, name)? else { return Ok(wait::unseen(&what)) };
        let is_fit = |it: &&Xml| {
            it.text("LifecycleState") == "InService" && it.text("HealthStatus") == "Healthy"
        };
        let fit = live.items("Instances").iter().filter(is_fit).count();
        let wanted = live.number("DesiredCapacity");
        if fit >= wanted {
            return Ok(Status::Ready(live));
        }
        let why = last_failure(aws, name).map(|why| format!(": {why}")).unwrap_or_default();
        Ok(Status::Waiting(format!("{what} has {fit} of {wanted} instances in service{why}")))
    })
}

/// Returns the latest scaling activity's status message. The group retries a failed launch by
/// itself, so the failure is reported as progress and not as an error.
fn last_failure(aws: &Aws, name: &str) -> Option<String> {
    let query = aws.autoscaling("DescribeScalingActivities").set("AutoScalingGroupName", name);
    let reply = query.set("MaxRecords", 1).send().ok()?;
    Some(reply.text("Activities/member/StatusMessage")).filter(|why| !why.is_empty())
}

pub fn drained(aws: &Aws, name: &str) -> Result<()> {
    wait::until(|| {
        Ok(match find(aws, name)?.map_or(0, |live| live.items("Instances").len()) {
            0 => Status::Ready(()),
            left => Status::Waiting(format!("scaling group {name} still has {left} instances")),
        })
    })
}

pub fn gone(aws: &Aws, name: &str) -> Result<()> {
    wait::until(|| {
        Ok(match find(aws, name)? {
            None => Status::Ready(()),
            Some(_) => Status::Waiting(format!("scaling group {name} is being deleted")),
        })
    })
}
