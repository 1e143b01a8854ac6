use tfbox_tests::guests;

use super::published;

#[test]
fn init_shows_each_ask_of_a_file_beside_its_grant() {
    let project = crate::project();
    project.sandbox("acme/echo", guests::ASKS);
    project.append(
        "tfbox.toml",
        "allow_hosts = ['https://*.one.test', 'https://a.two.test', 'http://three.test']\n\
         allow_env = ['REGION']\nreads = [{ path = '/search' }]",
    );

    let outcome = project.init();
    let lines = outcome.stderr.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let lines: Vec<_> = lines.map(|words| words.join(" ")).take(7).collect();
    let expected = [
        "tfbox: provider echo asks for:",
        "granted allow_hosts https://api.one.test",
        "partly granted allow_hosts https://*.two.test",
        "not granted allow_hosts https://three.test",
        "granted allow_env REGION",
        "not granted allow_env \\u{1b}[2JKEY",
        "granted reads { path = \"/search\" }",
    ];
    assert_eq!(lines, expected);
    assert!(!project.path("tfbox.lock").exists());
}

#[test]
fn a_new_tag_shows_what_it_newly_asks_for_once_and_replaces_the_old_pin() {
    let (registry, user, first) = published();
    user.run("init").succeeds();
    user.publish(guests::ASKS, &format!("{}/team/echo:2", registry.host()));
    user.edit("tfbox.toml", "echo:1", "echo:2");
    user.forget_pulls();

    user.run("init")
        .succeeds()
        .says("newly asks for: not granted allow_hosts https://api.one.test");
    let lock = user.read("tfbox.lock");
    assert!(lock.contains("allow_env REGION") && !lock.contains(&first), "{lock}");
    user.run("init").succeeds().says("asks for").never_says("newly");
}
