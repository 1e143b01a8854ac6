//! No write is sent outside an apply.

mod protocols;
mod rules;

use tfbox_tests::{Api, Project, Reply, on_both_engines};

use crate::script::{DENIED, Scripted};
use crate::willing_server;

on_both_engines!(a_search_by_post_needs_a_rule_and_is_never_journalled);

const FORM: &str = "Content-Type:application/x-www-form-urlencoded";

#[test]
fn a_plan_sends_no_write_under_any_name() {
    let api = willing_server();
    let guest = Scripted::allowing(&api, "");
    for step in [
        "POST API/a",
        "PUT API/a",
        "PATCH API/a",
        "DELETE API/a",
        "PURGE API/a",
        "get API/a",
        "GET API/a X-HTTP-Method-Override:DELETE",
        "GET API/a X-HTTP-Method:GET X-HTTP-Method:PUT",
        "HEAD API/a X-Method-Override:post",
        "GET API/a?_method=DELETE",
        "POST API/a X-HTTP-Method-Override:GET",
        "POST API/ Authorization:AWS4-HMAC X-Amz-Target:Logs.DescribeLogGroups",
        "GET API/?Action=DeleteVpc Authorization:AWS4-HMAC",
        // The guest's manifest declares this request a read, but the policy hasn't granted that.
        "POST API/claimed",
    ] {
        guest.plan(&[step]).gave(&[DENIED]).says("a write, while reading data.tries_script");
    }
    assert!(api.connections().is_empty());
    guest.plan(&["GET API/a", "HEAD API/a", "OPTIONS API/a"]).gave(&["200"; 3]);
}

#[test]
fn an_instance_that_has_applied_is_read_only_again() {
    let api = willing_server();
    let guest = Scripted::allowing(&api, "limits.instances = 1");
    guest.apply(&["POST API/first"]).gave(&["200"]);
    guest.plan(&["POST API/second"]).gave(&[DENIED]);
    assert_eq!(api.writes(), ["POST /first"]);
}

fn a_search_by_post_needs_a_rule_and_is_never_journalled(project: Project) {
    let api = Api::start();
    api.on("POST", "/search", |_, store| Reply::json(200, store.get("/objects/a").unwrap()));
    project.use_restapi(&api, "");
    project.write(
        "main.tf",
        crate::object("a")
            .replace("  path", "  read_method = \"POST\"\n  read_path = \"/search\"\n  path"),
    );
    project.init();
    project.apply();

    api.take_requests();
    let denied = project.tfbox("plan -no-color").fails();
    denied.says("POST").says("/search");
    assert!(api.requests().is_empty());
    let rule =
        denied.stderr.lines().skip_while(|line| !line.contains("[[providers.restapi.reads]]"));
    rule.take(3).for_each(|line| project.append("tfbox.toml", line));
    project.assert_no_changes();

    // A read that gets no reply is not in doubt.

    api.on("POST", "/search", |_, _| Reply::disconnect());
    project.edit("main.tf", "red", "blue");
    project.tfbox("apply -auto-approve -refresh=false").fails().never_says("in doubt");
    assert_eq!(
        project.tfbox("recover --json").succeeds().json()["in_doubt"],
        serde_json::json!([])
    );
}
