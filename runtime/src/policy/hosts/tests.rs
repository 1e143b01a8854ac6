use http::Uri;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::policy::Policy;

const NAME: &str = r"[a-w][a-w0-9]{0,5}(\.[a-w][a-w0-9]{0,5}){1,3}";

fn covers(grant: &str, url: &str) -> bool {
    let uri: Uri = url.parse().unwrap();
    Origin::of(&uri).is_ok_and(|origin| {
        grant.parse::<HostGrant>().unwrap().covers(&origin, &Method::GET, uri.path())
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_grant_means_the_same_however_it_is_typed(name in NAME, wild in r"(\*\.)?") {
        let clean: HostGrant = format!("https://{wild}{name}").parse()?;
        let upper = name.to_uppercase();
        for typed in [format!("HTTPS://{wild}{upper}"), format!(" https://{wild}{name}/ "), format!("https://{wild}{name}.:443")] {
            prop_assert_eq!(&typed.parse::<HostGrant>()?, &clean);
        }
    }

    #[test]
    fn a_name_covers_itself_alone(name in NAME, other in NAME, port in 444_u16..) {
        let grant = format!("https://{name}");
        let covers = |url: String| covers(&grant, &url);
        prop_assert!(covers(format!("https://{}:443/any", name.to_uppercase())), "its own");
        for url in [
            format!("http://{name}"),
            format!("http://{name}:443"),
            format!("https://{name}:{port}"),
            format!("https://{name}.{other}"),
            format!("https://{other}.{name}"),
            format!("https://x{name}"),
            format!("https://{name}@x{other}"),
            format!("https://x{other}/{name}"),
        ] {
            prop_assert!(!covers(url.clone()), "{}", url);
        }
    }

    #[test]
    fn a_wildcard_covers_the_names_below_it_alone(name in NAME, other in NAME) {
        let grant = format!("https://*.{name}");
        let covered = [format!("{other}.{name}"), name.clone(), format!("x{name}"), format!("a.{name}.x")];
        prop_assert_eq!(covered.map(|host| covers(&grant, &format!("https://{host}"))), [true, false, false, false]);
    }

    #[test]
    fn every_spelling_of_an_address_is_one_origin(number: u32) {
        let address = std::net::Ipv4Addr::from(number);
        let [a, b, c, d] = address.octets();
        for host in [number.to_string(), format!("{number:#x}"), format!("0{a:o}.{b}.{c:#x}.{d}"), format!("[::ffff:{address}]")] {
            let url = format!("http://{host}");
            prop_assert!(covers(&format!("http://{address}"), &url) && !covers("http://*", &url), "{}", url);
        }
    }

    #[test]
    fn a_grant_prints_as_toml_for_the_same_grant(
        host in r"https?://(\*|(\*\.)?[a-z]{1,5}\.test|10\.0\.0\.1|\[fd00::1\])(:(\*|[1-9][0-9]{0,3}))?(/(\*|[a-zé]{1,3}|%25[0-9]{2}|%2F|%3F)){0,3}",
        extra in r#"(, methods = \["get", "POST"\])?(, private = true)?"#,
    ) {
        let parse = |entry: &str| toml::from_str::<Policy>(&format!("allow_hosts = [{entry}]")).map(|it| it.allow_hosts);
        let grants = parse(&format!("{{ host = {host:?}{extra} }}"))?;
        prop_assert_eq!(&parse(&grants[0].to_string())?, &grants);
    }

    #[test]
    fn any_text_is_a_grant_or_is_quoted_back(text in r"(https?://)?[-a-z0-9*.:/@%\[\]? é\\]{0,16}") {
        if let Err(error) = text.parse::<HostGrant>() {
            prop_assert!(error.to_string().starts_with(&format!("{text:?}")), "{}", error);
        }
    }
}

#[test]
fn a_socket_grant_and_an_http_grant_never_stand_in_for_each_other() {
    let grant = |text: &str| text.parse::<HostGrant>().unwrap();
    let endpoint = |transport| Endpoint::parse(transport, "DB.example.com.:443").unwrap();
    let origin = Origin::of(&"https://db.example.com".parse().unwrap()).unwrap();

    let socket = grant("tcp://*.example.com:443");
    assert!(
        socket.covers_endpoint(&endpoint(Transport::Tcp)) && socket.covers_lookup(&origin.host)
    );
    assert!(!socket.covers_endpoint(&endpoint(Transport::Udp)) && !socket.covers_origin(&origin));
    let web = grant("https://db.example.com");
    assert!(!web.covers_endpoint(&endpoint(Transport::Tcp)) && !web.covers_lookup(&origin.host));
    assert!(!grant("tcp://db.example.com:5432").covers_endpoint(&endpoint(Transport::Tcp)));
}

#[test]
fn a_socket_grant_prints_as_it_was_written_and_has_a_port_and_no_path() {
    for text in ["tcp://db.example.com:80", "udp://[::1]:*", "unix:///run/a b.sock"] {
        assert_eq!(text.parse::<HostGrant>().unwrap().to_string(), format!("\"{text}\""));
    }
    for text in ["tcp://db.example.com", "tcp://db:1/a", "unix://a.sock", "unix:///run/*"] {
        assert!(text.parse::<HostGrant>().is_err(), "{text}");
    }
}
