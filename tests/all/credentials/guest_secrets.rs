//! Secrets that the guest knows are masked wherever tfbox would show them.

use tfbox_tests::Reply;

use super::{apply, contents, exchange, logged, start};

const PROVIDER: &str = "provider \"snoops\" {\n  password = \"MARKER one\"\n}\n";
const SECRETS: &str = r#"method = "POST"
  secret = "MARKER/two"
  headers = { x-api-key = "MARKER-three" }"#;
const PATH: &str = "/MARKER%20one/a/MARKER%2Ftwo/b/MARKER-three";

#[test]
fn a_guests_secrets_are_masked_in_errors_logs_the_journal_and_the_audit_log() {
    let (project, api) = start();
    api.on("POST", "/", |_, _| Reply::disconnect());
    let block = exchange("resource", "a", &format!("{}{PATH}", api.url()), SECRETS);
    project.write("main.tf", block + PROVIDER);
    // Plan separately, because the engine prints the URL, which isn't marked sensitive.
    project.tfbox("plan -out=saved").succeeds();

    let outcome = logged(&project, "apply saved").fails();
    let shown = format!("{}/***/a/***/b/***", api.url());
    outcome.says(&format!("in doubt: POST {shown}")).says(&format!("sent {shown}"));
    outcome.never_says("MARKER");
    for place in ["journal", "home"] {
        let stored = contents(&project.outside(place));
        assert!(stored.contains(&shown) && !stored.contains("MARKER"), "{stored}");
    }
    assert_eq!(api.writes(), [format!("POST {PATH}")]);
}

#[test]
fn a_suggested_line_has_a_wildcard_in_a_secrets_place() {
    let (project, api) = start();
    let block = exchange("data", "a", &format!("{}{PATH}", api.url()), SECRETS);
    project.write("main.tf", block + PROVIDER);

    logged(&project, "plan").fails().says(r#"path = "/*/a/*/b/*""#).never_says("MARKER");
    project.edit("tfbox.toml", ":*", ":*/other");
    let line = format!(r#"host = "{}/*""#, api.url());
    logged(&project, "plan").fails().says(&line).never_says("MARKER");
}

#[test]
fn a_lock_is_named_without_the_secret_in_its_path() {
    let (project, api) = start();
    project.append("tfbox.toml", "locks = [{ path = '/*' }]");
    api.on("POST", "/", |_, _| Reply::hang());
    let block = |name, lines: &str| {
        exchange("resource", name, &format!("{}{PATH}", api.url()), &format!("{SECRETS}\n{lines}"))
    };
    // One of them gets the lock, and the status shows the other one's wait.
    let blocks = ["a", "b"].map(|name| block(name, r#"timeouts { create = "3s" }"#));
    project.write("main.tf", blocks.concat() + PROVIDER);

    let outcome = apply(&project).fails();
    outcome.says(&format!("waiting for the lock {}/***", api.url())).never_says("marker");
}
