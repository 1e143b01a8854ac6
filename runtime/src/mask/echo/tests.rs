use proptest::prelude::*;

use super::*;

const SUCCESS: Setting<'_> = Setting { status: 200, header: "", describes_token: false, own: &[] };

fn screened(secret: &str, text: &str, setting: Setting<'_>) -> String {
    match Secrets::of(secret).screen(text.as_bytes(), setting) {
        Screened::Clean => text.into(),
        Screened::Masked(text) => String::from_utf8(text).unwrap(),
        Screened::Unsure => "unsure".into(),
    }
}

#[test]
fn a_word_that_is_data_stays() {
    for (secret, text) in [
        ("postgres", r#"{"id": "postgres-1", "url": "/dbs/postgres-2", "a": "postgresql"}"#),
        ("postgres", r#"{"name": "postgres", "engine":"postgres", "tags": ["a", "postgres"]}"#),
        ("postgres", r#"{"postgres": {"note": "the main postgres cluster", "a": "POSTGRES"}}"#),
        ("postgres", "<DBName>postgres</DBName>"),
        ("postgres", r#"{"file": "YSBwb3N0Z3JlcyBi"}"#),
        ("production-db", r#"{"id": "production-db-1", "db_name": "production-db"}"#),
        ("pg-prod-db-01", r#"{"id": "pg-prod-db-01-1", "name": "pg-prod-db-01"}"#),
        ("postgres", r#"{"description": "A basic postgres cluster"}"#),
        ("admin", r#"{"name": "basic:admin"}"#),
        ("my-prod-database-1", r#"{"id": "my-prod-database-12"}"#),
        ("1234567890", r#"{"account": 123456789012, "id": 1234567890}"#),
        ("root", r#"{"token_policies": ["root"], "path": "auth/token/root", "a": "root"}"#),
    ] {
        assert_eq!(screened(secret, text, SUCCESS), text);
    }
}

#[test]
fn a_word_that_may_be_either_is_neither_passed_nor_altered() {
    for (secret, text) in [
        ("postgres", "postgres"),
        ("postgres", r#"{"password": "postgres"}"#),
        ("postgres", r#"{"got": "postgres"}"#),
        ("postgres", r#"{"data": "{\"db_password\":\"postgres\"}"}"#),
        ("postgres", r#"{"secret": "cG9zdGdyZXM="}"#),
        ("postgres", r#"{"url": "db://ann:postgres@db.test"}"#),
        ("hunter22", r#"{"message": "you sent hunter22 to us"}"#),
        ("root", "token=root"),
        ("kwmeatrbiosdfu", r#"{"id": "kwmeatrbiosdfu"}"#),
    ] {
        assert_eq!(screened(secret, text, SUCCESS), "unsure", "{text}");
    }
}

#[test]
fn a_word_that_is_quoted_from_the_request_is_starred() {
    assert_eq!(screened("postgres", "Bearer%20postgres", SUCCESS), "Bearer%20********");
    let refusal = Setting { status: 401, ..SUCCESS };
    assert_eq!(screened("postgres", "postgres is wrong", refusal), "******** is wrong");
    let lookup = Setting { describes_token: true, ..SUCCESS };
    assert_eq!(
        screened("root", r#"{"id":"root","a":["root"]}"#, lookup),
        r#"{"id":"****","a":["root"]}"#
    );
}

#[test]
fn what_the_user_gave_the_resource_comes_back_as_it_is() {
    let text = r#"{"password": "postgres"}"#;
    assert_eq!(screened("postgres", text, Setting { own: &[text.as_bytes()], ..SUCCESS }), text);
    assert_eq!(
        screened("postgres", text, Setting { own: &[b"/dbs/postgres"], ..SUCCESS }),
        "unsure"
    );
    let key = "k9Xq2Zr7Lw4V";
    assert_eq!(screened(key, key, Setting { own: &[key.as_bytes()], ..SUCCESS }), key);
}

#[test]
fn a_search_that_would_take_long_alters_nothing() {
    assert_eq!(screened(&("a".repeat(5_000) + "b"), &"a".repeat(10_000), SUCCESS), "unsure");
}

const WORDS: &str = "(postgres|admin|root|prod|db|pg|k8s|eu|mysql|password|main|Summer|a)";
const KEY: &str = "[A-Za-z0-9+/_-]{32,64}";

fn phrase() -> impl Strategy<Value = String> {
    proptest::string::string_regex(&format!("{WORDS}([-_. ]{WORDS}){{0,5}}(-?[0-9]{{1,4}})?"))
        .unwrap()
}

fn any_credential() -> impl Strategy<Value = String> {
    prop_oneof![phrase(), KEY, "[ -~]{1,24}", "\\PC{1,8}", "[0-9]{1,12}"]
}

fn any_reply() -> impl Strategy<Value = String> {
    let piece =
        format!(r#"("|": "|", "|=|&|<|>| |-|_|/|%2|\\|Bearer |id|token|[0-9]|{WORDS}){{0,30}}"#);
    prop_oneof![proptest::string::string_regex(&piece).unwrap(), "\\PC{0,80}"]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(13),
        cases: 2000,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_reply_is_unchanged_unless_it_has_the_credential(
        secret in any_credential(),
        reply in any_reply(),
        status in prop::sample::select(vec![200, 401, 404]),
    ) {
        let result = screened(&secret, &reply, Setting { status, ..SUCCESS });
        if !reply.to_lowercase().contains(&secret.to_lowercase()) {
            prop_assert_eq!(result, reply);
        } else if result != "unsure" {
            // Nothing but the credential itself, with any escapes, is ever altered.
            let mut starred = reply.chars().zip(result.chars()).filter(|(old, new)| old != new);
            prop_assert!(starred.all(|(old, new)| new == '*' && (secret.contains(old) || old == '\\')));
        }
    }

    #[test]
    fn an_id_that_is_built_on_a_guessable_credential_is_unchanged(
        secret in phrase(),
        suffix in "[-_]?[a-z0-9]{1,4}",
    ) {
        let reply = format!(r#"{{"id": "{secret}{suffix}", "parent_id": "x-{secret}"}}"#);
        prop_assert_eq!(screened(&secret, &reply, SUCCESS), reply);
    }

    #[test]
    fn a_short_key_is_starred_or_withheld(secret in "[a-z]{12,20}|[0-9]{12,20}|[A-Za-z0-9]{12,20}") {
        for reply in [r#"{"id": "KEY"}"#, r#"{"message": "you sent KEY to us"}"#] {
            prop_assert!(!screened(&secret, &reply.replace("KEY", &secret), SUCCESS).contains(&secret));
        }
    }

    #[test]
    fn a_random_key_never_gets_through(secret in KEY, before in any_reply(), after in any_reply()) {
        // A backslash would be a part of the key's escaped form.
        let reply = format!("{}{secret}{after}", before.trim_end_matches('\\'));
        prop_assert_eq!(screened(&secret, &reply, SUCCESS), reply.replace(&secret, &"*".repeat(secret.len())));
        let stars = screened(&secret, &BASE64_STANDARD.encode(&reply), SUCCESS).matches('*').count();
        prop_assert!(stars + 2 >= secret.len() * 4 / 3);
    }
}
