//! Behaviour that is specific to CloudFront.

use super::{id, start_example};
use crate::project;

const SITE: &str = "aws_cloudfront_distribution.site";

#[test]
fn an_update_keeps_what_the_subset_has_no_argument_for() {
    let project = project();
    let cloud = start_example(&project, "aws-cloudfront");
    project.apply();
    let id = id(&project, SITE);
    let theirs = [
        ("<Bucket></Bucket>", "<Bucket>logs.example.com</Bucket>"),
        ("<OriginReadTimeout>30<", "<OriginReadTimeout>55<"),
        ("<SmoothStreaming>false<", "<SmoothStreaming>true<"),
    ];
    for (old, new) in theirs {
        let config = cloud.cloudfront().config(&id).replace(old, new);
        *cloud.cloudfront().config(&id) = config;
    }
    project.edit("main.tf", "= 443", "= 8443");
    project.edit("main.tf", "redirect-to-https", "https-only");

    project.apply().says("1 changed");
    let config = cloud.cloudfront().config(&id).clone();
    assert!(config.contains(">8443<") && theirs.iter().all(|it| config.contains(it.1)), "{config}");
}

#[test]
fn a_create_whose_reply_is_lost_finds_its_own_distribution_among_others() {
    let (first, second) = (project(), project());
    let cloud = start_example(&first, "aws-cloudfront");
    first.apply();
    cloud.serve_example(&second, "aws-cloudfront");
    second.init();
    cloud.cloudfront().drops_next_create = true;

    second.tfbox("apply -auto-approve -var on=false").succeeds();
    assert_eq!(cloud.cloudfront().distributions(), [id(&first, SITE), id(&second, SITE)]);
}

#[test]
fn a_function_that_another_states_distribution_uses_is_not_deleted() {
    let project = project();
    let cloud = start_example(&project, "aws-cloudfront");
    project.edit("main.tf", "runtime =", "timeouts { delete = \"3s\" }\nruntime =");
    project.apply();
    let id = id(&project, SITE);
    project.tfbox(&format!("state rm {SITE}")).succeeds();

    project.tfbox("destroy -auto-approve").fails().says(&format!("distribution {id}"));
    assert_eq!(cloud.cloudfront().functions(), ["rewrite"]);
}
