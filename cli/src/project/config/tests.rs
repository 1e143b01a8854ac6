use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const CLEAN: &str = r#"engine = "tofu"
native = ["hashicorp/random"]
run_timeout = "50m"
[providers.restapi]
source = "mastercard/restapi"
component = "builtin:restapi"
allow_hosts = ["https://api.example.com"]
allow_env = ["API_REGION"]
[providers.restapi.timeouts]
default = "20m"
grace = 0
[providers.restapi.limits]
memory = "256MiB"
fuel = 5_000_000_000
[[providers.restapi.retry]]
status = 409
body = "AnotherOperationInProgress"
[[providers.restapi.locks]]
path = "/networks/*"
[[providers.restapi.reads]]
method = "POST"
path = "/search"
"#;

/// Pairs of equivalent spellings.
const RESPELLINGS: [(&str, &str); 11] = [
    ("\n", "\r\n"),
    ("engine", "\u{feff}engine"),
    (" = ", "\t=  "),
    ("mastercard", "Mastercard"),
    ("https://api", "HTTPS://API"),
    ("example.com", "Example.COM/"),
    ("20m", "1200s"),
    ("256MiB", "256 mib"),
    ("POST", "post"),
    ("/networks/*", "networks/*/"),
    ("409", "409 # busy, é"),
];

fn load(text: &str) -> Result<Config> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, text)?;
    Config::load(file.path().into())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_file_means_the_same_however_it_is_saved(chosen in prop::sample::subsequence(RESPELLINGS.to_vec(), 0..=11)) {
        let text = chosen.iter().fold(CLEAN.to_owned(), |text, (clean, typed)| text.replace(clean, typed));
        let [clean, typed] = [CLEAN, &text].map(|text| {
            let Config { engine, native, run_timeout, mut providers, .. } = load(text).unwrap();
            let Sandboxed { source, policy, .. } = providers.remove(0);
            (engine, native, run_timeout, source, policy)
        });
        prop_assert_eq!(typed, clean);
    }

    #[test]
    fn any_misspelt_key_is_given_with_its_line(line: prop::sample::Index) {
        let mut lines: Vec<_> = CLEAN.lines().map(String::from).collect();
        let number = line.index(lines.len());
        prop_assume!(lines[number].contains(" = "));
        lines[number].insert(0, 'x');
        let error = load(&lines.join("\n")).err().unwrap().to_string();
        prop_assert!(error.contains(&format!("line {}: unknown key `x", number + 1)), "{}", error);
    }

    #[test]
    fn damage_anywhere_is_a_file_or_an_error_that_names_it(place: prop::sample::Index, cut in 0..4_usize, added in ".{0,2}") {
        let place = place.index(CLEAN.len() - cut);
        if let Err(error) = load(&[&CLEAN[..place], &added, &CLEAN[place + cut..]].concat()) {
            prop_assert!(error.to_string().starts_with(&*std::env::temp_dir().to_string_lossy()), "{}", error);
        }
    }
}

#[test]
fn the_bundled_aws_provider_is_signed_for_whether_or_not_its_table_says_so() {
    let policy = |component: &str, lines: &str| {
        let table = format!(
            "[providers.aws]\nsource = 'tfbox/aws'\ncomponent = '{component}'\n\
             allow_hosts = ['https://a.test']\n{lines}"
        );
        Config::parse(&table, Path::new("/repo/tfbox.toml")).unwrap().providers.remove(0).policy
    };
    let credential =
        |host, keys| format!("credentials = [{{ hosts = ['{host}'], aws = {{ {keys} }} }}]");
    assert_eq!(
        policy("builtin:aws", "").permissions(),
        policy("aws.wasm", &credential("https://a.test", "provider_block = true")).permissions()
    );
    assert_eq!(
        policy("builtin:aws", &credential("https://b.test", "profile = 'p'")),
        policy("aws.wasm", &credential("https://b.test", "profile = 'p', provider_block = true"))
    );
    assert!(policy("aws.wasm", "").credentials.is_empty());
}

#[test]
fn a_top_level_key_at_the_end_of_the_file_is_sent_to_its_top() {
    let error = load(&format!("{CLEAN}audit_log = 'a'\n")).err().unwrap().to_string();
    assert!(error.ends_with("`audit_log` belongs at the top of the file, before the first table."));
}

#[test]
fn a_no_break_space_is_named_since_it_looks_like_a_plain_one() {
    let error = load(&CLEAN.replace("source = ", "source =\u{a0}")).err().unwrap().to_string();
    assert!(error.contains("line 5") && error.contains("has a no-break space"), "{error}");
}
