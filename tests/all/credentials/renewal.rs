use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;
use tfbox_tests::{Api, Authority, Project, Reply, Signal};

use super::{TOKEN, apply, assert_nowhere, bind, contents, exchange, logged, sent, start};

const POST: &str = r#"method = "POST""#;

/// Starts a token server whose tokens `api` accepts for `lifetime`. The server uses HTTPS, which
/// puts it outside the guest's grant.
fn use_oauth(project: &Project, api: &Api, lifetime: u64, keys: &str) -> Api {
    let authority = Authority::generate();
    let issuer = Api::start_tls(&authority);
    project.write("ca.pem", authority.certificate());
    project.append("tfbox.toml", "tls.ca_file = 'ca.pem'");
    let url = format!("{}/token", issuer.url());
    let client = "client_id = 'my app', client_secret_env = 'API_TOKEN'";
    bind(project, &api.url(), &format!("oauth2 = {{ token_url = {url:?}, {client}{keys} }}"));

    let issued = Arc::new(Mutex::new(Vec::<Instant>::new()));
    let times = issued.clone();
    issuer.on("POST", "/token", move |_, _| {
        let mut times = times.lock().unwrap();
        times.push(Instant::now());
        let token = format!("MARKER-{}", times.len());
        Reply::json(200, &json!({ "access_token": token, "expires_in": lifetime }))
    });
    api.on("*", "/", move |request, _| {
        let token = request.header("authorization").unwrap();
        let number: usize = token.strip_prefix("Bearer MARKER-").unwrap().parse().unwrap();
        match issued.lock().unwrap()[number - 1].elapsed() < Duration::from_secs(lifetime) {
            true => Reply::new(200, token.to_owned()),
            false => Reply::empty(403),
        }
    });
    issuer
}

#[test]
fn a_token_that_lasts_two_seconds_is_fresh_each_time() {
    let (project, api) = start();
    let issuer = use_oauth(&project, &api, 2, ", scopes = ['a', 'b'], params = { audience = 'c' }");
    let second = format!("{POST}\nwait = 3\ndepends_on = [snoops_exchange.a]");
    let blocks = [("a", POST), ("b", &second)];
    let blocks = blocks.map(|(name, lines)| exchange("resource", name, &api.url(), lines));
    project.write("main.tf", blocks.concat());

    assert_nowhere("MARKER", &project, &apply(&project).succeeds());
    assert_eq!(sent(&api, "/", "authorization"), ["Bearer MARKER-1", "Bearer MARKER-2"]);
    assert_nowhere("MARKER", &project, &logged(&project, "destroy -auto-approve").succeeds());

    let request = issuer.wait_for(1, "POST", "/token");
    assert_eq!(request.body, "grant_type=client_credentials&scope=a+b&audience=c");
    // The header decodes to `my+app:t0ken%2FMARKER%2B1%3D`.
    assert_eq!(
        request.header("authorization"),
        Some("Basic bXkrYXBwOnQwa2VuJTJGTUFSS0VSJTJCMSUzRA==")
    );
    assert!(contents(&project.outside("home")).contains(&format!("POST {}/token", issuer.url())));
    assert!(!contents(&project.outside("journal")).contains("/token"));
}

#[test]
fn operations_share_one_token_and_one_renewal_after_a_401() {
    let (project, api) = start();
    let issuer = use_oauth(&project, &api, 3600, ", client_auth = 'form'");
    api.on("POST", "/", |request, _| match request.header("authorization") {
        Some("Bearer MARKER-1") => Reply::empty(401).after(Duration::from_millis(500)),
        _ => Reply::empty(201),
    });
    let lines = format!("{POST}\ncount = 8\nbody = count.index");
    project.write("main.tf", exchange("resource", "a", &api.url(), &lines));

    apply(&project).succeeds().never_says("in doubt");
    assert_eq!(issuer.requests().len(), 2);
    let accepted = sent(&api, "/", "authorization").into_iter().filter(|it| it.ends_with('2'));
    assert_eq!(accepted.count(), 8);
    let form = "grant_type=client_credentials&client_id=my+app&client_secret=t0ken%2FMARKER%2B1%3D";
    assert_eq!(issuer.wait_for(1, "POST", "/").body, form);
}

#[test]
fn a_token_servers_refusal_is_quoted_without_the_secret() {
    let (project, api) = start();
    let issuer = use_oauth(&project, &api, 3600, "");
    issuer.on("POST", "/", |_, _| {
        Reply::json(401, &json!({ "error": "invalid_client", "error_description": TOKEN }))
    });
    project.write("main.tf", exchange("data", "a", &api.url(), ""));

    let outcome = logged(&project, "plan").fails();
    outcome.says("401 Unauthorized with no access_token: invalid_client: ***");
    assert_nowhere("MARKER", &project, &outcome);
    assert!(api.connections().is_empty());
}

#[test]
fn a_token_request_that_hangs_ends_at_the_deadline_or_a_cancel() {
    let (project, api) = start();
    let issuer = use_oauth(&project, &api, 3600, "");
    issuer.on("POST", "/", |_, _| Reply::hang());
    project.write("main.tf", exchange("resource", "a", &api.url(), POST));

    let running = apply(&project).spawn();
    issuer.wait_for(1, "POST", "/token");
    running.signal(Signal::INT);
    running.wait().failed().says("Operation cancelled").never_says("in doubt:");

    project.edit("tfbox.toml", "allow_hosts", "timeouts.create = '2s'\nallow_hosts");
    apply(&project)
        .fails()
        .says("timeouts.create")
        .says("waiting for a token")
        .never_says("in doubt");
    assert!(api.connections().is_empty());
}

#[test]
fn a_changed_file_is_read_again_and_an_unchanged_one_ends_the_tries() {
    let (project, api) = start();
    project.write("token", "MARKER-old");
    bind(&project, &api.url(), "bearer_file = 'token'");
    let file = project.path("token");
    api.on("GET", "/first", move |_, _| {
        std::fs::write(&file, "MARKER-newer").unwrap();
        Reply::empty(200)
    });
    api.on("GET", "/second", |_, _| Reply::new(401, "neither MARKER-old nor MARKER-newer"));
    let block = |name, lines| exchange("data", name, &format!("{}/{name}", api.url()), lines);
    let after = "depends_on = [data.snoops_exchange.first]";
    project.write("main.tf", block("first", "") + &block("second", after));

    logged(&project, "plan").fails().says("401").says("neither ********** nor ************");
    assert_eq!(sent(&api, "/", "authorization"), ["Bearer MARKER-old", "Bearer MARKER-newer"]);
}

#[test]
fn a_request_is_renewed_only_once() {
    let (project, api) = start();
    let issuer = use_oauth(&project, &api, 3600, "");
    api.on("GET", "/", |_, _| Reply::new(401, "never"));
    project.write("main.tf", exchange("data", "a", &api.url(), ""));

    logged(&project, "plan").fails().says("never");
    assert_eq!((issuer.requests().len(), api.requests().len()), (2, 2));
}
