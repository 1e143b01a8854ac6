//! Interrupts a create between two of its API calls.

use tfbox_tests::{Reply, Signal};

use super::{INSTANCE, VPC, id, start, vpcs};
use crate::project;

#[test]
fn a_vpc_interrupted_after_its_reply_reaches_state() {
    let project = project();
    let cloud = start(&project, VPC);
    cloud.on("DescribeVpcs", 1, |_| Reply::hang());
    let run = project.tfbox("apply -auto-approve").spawn();
    cloud.wait_for(1, "DescribeVpcs");
    run.signal(Signal::INT);

    run.wait().failed();
    assert_eq!(vpcs(&cloud), [id(&project, "aws_vpc.a")]);
    project.apply();
    assert_eq!(vpcs(&cloud), [id(&project, "aws_vpc.a")]);
}

#[test]
fn a_vpc_interrupted_before_its_reply_is_in_doubt_and_not_made_again() {
    let project = project();
    let cloud = start(&project, VPC);
    cloud.on("CreateVpc", 1, |call| {
        call.forward();
        Reply::hang()
    });
    let run = project.tfbox("apply -auto-approve").spawn();
    cloud.wait_for(1, "CreateVpc");
    run.signal(Signal::INT);

    run.wait().failed().says("in doubt");
    project.tfbox("apply -auto-approve").fails().says("in doubt");
    let [vpc] = &vpcs(&cloud)[..] else { panic!("there is not one VPC") };

    let listing = project.tfbox("recover --json").succeeds().json();
    let entry = listing["in_doubt"][0]["entry"].as_str().unwrap();
    project.tfbox(&format!("recover {entry} --id {vpc}")).succeeds();
    project.apply();
    assert_eq!(vpcs(&cloud), [id(&project, "aws_vpc.a")]);
    project.assert_no_changes();
}

#[test]
fn after_a_crash_the_next_apply_waits_for_the_same_instance() {
    let project = project();
    let cloud = start(&project, INSTANCE);
    cloud.slow_boots();
    let (run, engine) = project.spawn_with_engine(project.tfbox("apply -auto-approve"));
    cloud.wait_for(1, "DescribeInstances");
    engine.kill_with(run);

    let seen = cloud.calls("DescribeInstances").len();
    let run = project.tfbox("apply -auto-approve").spawn();
    cloud.wait_for(seen + 3, "DescribeInstances");
    cloud.behave();
    run.wait().exited(0);
    assert_eq!(cloud.calls("RunInstances").len(), 1);
    assert_eq!(project.attributes("aws_instance.a")["instance_state"], "running");
}
