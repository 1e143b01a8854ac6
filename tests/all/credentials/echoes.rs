use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use tfbox_tests::{Reply, compress};

use super::{
    TOKEN, apply, assert_nowhere, bind, contents, exchange, logged, obliging, sent, start,
};

#[test]
fn an_echo_is_masked_in_every_spelling_before_the_guest_or_the_journal_sees_it() {
    let (project, api) = start();
    bind(&project, &api.url(), "bearer_env = 'API_TOKEN'");
    let encoded = BASE64.encode(format!("Bearer {TOKEN}"));
    let body = format!(r"<{TOKEN} t0ken%2FMARKER%2b1%3D t0ken\/MARKER\u002B1= {encoded}>");
    let length = body.len();
    api.on("POST", "/", move |request, _| {
        Reply::new(201, body.clone()).header("x-got", request.header("authorization").unwrap())
    });
    // A second create hangs, so that the journal still holds the first one's reply.
    api.on("POST", "/hangs", |_, _| Reply::hang());
    let second = "method = \"POST\"\ndepends_on = [snoops_exchange.a]";
    project.write(
        "main.tf",
        exchange("resource", "a", &api.url(), r#"method = "POST""#)
            + &exchange("resource", "b", &format!("{}/hangs", api.url()), second),
    );

    let running = apply(&project).spawn();
    api.wait_for(1, "POST", "/hangs");
    let journal = contents(&project.outside("journal"));
    running.signal(tfbox_tests::Signal::INT);
    let outcome = running.wait().failed();

    let stars = |count| "*".repeat(count);
    let body = format!("<{} {} {} QmVhcmVyIH{}Q==>", stars(15), stars(21), stars(21), stars(19));
    let seen = project.attributes("snoops_exchange.a")["seen"].as_str().unwrap().to_owned();
    assert!(seen.contains(&body) && body.len() == length, "{seen}");
    assert!(seen.contains(&format!(r#"("content-length", "{length}")"#)), "{seen}");
    assert!(seen.contains(&format!(r#"("x-got", "Bearer {}")"#, stars(15))), "{seen}");
    assert!(journal.contains(&BASE64.encode(body)) && !journal.contains("MARKER"), "{journal}");
    assert_nowhere("MARKER", &project, &outcome);
}

#[test]
fn a_password_is_masked_alone_and_as_it_was_sent() {
    let (project, api) = start();
    bind(&project, &api.url(), "basic = { username = 'ann', password_env = 'API_TOKEN' }");
    api.on("GET", "/", |request, _| {
        Reply::new(400, format!("ann:{TOKEN} from {}.", request.header("authorization").unwrap()))
    });
    project.write("main.tf", exchange("data", "a", &api.url(), ""));

    let masked = format!("ann:{} from Basic {}.", "*".repeat(15), "*".repeat(28));
    logged(&project, "plan").fails().says(&masked);
}

#[test]
fn a_reply_that_is_compressed_unasked_is_masked_too() {
    let (project, api) = start();
    bind(&project, &api.url(), "bearer_env = 'API_TOKEN'");
    api.on("GET", "/", |_, _| {
        let body = compress("gzip", format!("{TOKEN} is not valid"));
        Reply::new(400, body).header("content-encoding", "gzip")
    });
    project.write("main.tf", exchange("data", "a", &api.url(), ""));

    let outcome = logged(&project, "plan").fails();
    outcome.says(&format!("{} is not valid", "*".repeat(15))).never_says("MARKER");
}

#[test]
fn trace_and_compression_bring_nothing_back() {
    let (project, api) = start();
    bind(&project, &api.url(), "bearer_env = 'API_TOKEN'");
    api.on("GET", "/", |_, _| Reply::new(200, "MARKER, packed").header("content-encoding", "gzip"));
    let blocks = [
        ("a", r#"method = "TRACE""#),
        ("b", r#"headers = { x-http-method-override = "trace" }"#),
        ("c", r#"headers = { accept-encoding = "gzip" }"#),
    ];
    project.write(
        "main.tf",
        blocks.map(|(name, lines)| exchange("data", name, &api.url(), lines)).concat(),
    );

    let outcome = logged(&project, "plan").fails();
    outcome.says("TRACE would bring a credential back").says("compressed").never_says("MARKER");
    assert_eq!(sent(&api, "/", "accept-encoding"), ["identity"]);
}

#[test]
fn a_header_that_the_guest_has_shaped_is_masked_as_it_was_sent() {
    let (project, api) = start();
    bind(
        &project,
        &api.url(),
        "basic = { username = 'ann', password_env = 'API_TOKEN' }\nplaceholder = 'mine'",
    );
    api.on("GET", "/", |request, _| {
        Reply::new(400, request.header("authorization").unwrap().to_owned())
    });
    let headers = r#"headers = { authorization = "Basic ${base64encode("x:mine")}" }"#;
    project
        .write("main.tf", exchange("data", "a", &format!("{}/?grant_type=a", api.url()), headers));

    let outcome = logged(&project, "plan").fails();
    outcome.says("Basic ****").never_says(&sent(&api, "/", "authorization")[0]);
}

#[test]
fn a_credential_that_starts_with_another_is_masked_whole() {
    let (project, api) = start();
    for (host, variable) in
        [(obliging().url(), "API_TOKEN"), (api.url(), "LONGER"), (obliging().url(), "SAME")]
    {
        bind(&project, &host, &format!("bearer_env = '{variable}'"));
    }
    let longer = format!("{TOKEN}Zq8TAILx4w");
    let echo = format!("<{longer}>");
    api.on("GET", "/", move |_, _| Reply::new(200, echo.clone()));
    project.write("main.tf", exchange("data", "a", &api.url(), ""));

    let outcome = apply(&project).env("LONGER", &longer).env("SAME", TOKEN).succeeds();
    assert_nowhere("TAIL", &project, &outcome);
}
