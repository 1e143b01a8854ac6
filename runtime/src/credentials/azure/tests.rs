use super::*;

struct Given<'a>(&'a str);

impl Settings for Given<'_> {
    fn text(&self, names: &str) -> Option<String> {
        let all = || self.0.split(' ').filter_map(|it| it.split_once('='));
        names.split(' ').find_map(|name| Some(all().find(|it| it.0 == name)?.1.into()))
    }

    fn path(&self, path: &str) -> PathBuf {
        path.into()
    }
}

#[test]
fn the_method_is_the_one_that_the_native_provider_chooses() {
    let job = "ACTIONS_ID_TOKEN_REQUEST_URL=u ACTIONS_ID_TOKEN_REQUEST_TOKEN=t";
    let ids = "ARM_TENANT_ID=t client_id=c";
    for (settings, expected) in [
        (format!("{ids} client_secret=s ARM_CLIENT_CERTIFICATE_PATH=p"), "certificate"),
        (format!("{ids} ARM_CLIENT_SECRET=s use_oidc=true oidc_token=o"), "secret"),
        (format!("{ids} {job} ARM_USE_OIDC=true ARM_OIDC_TOKEN=o"), "oidc"),
        (format!("{ids} {job} ARM_USE_OIDC=1 use_msi=true"), "job"),
        (format!("{ids} {job}"), "cli"),
        (format!("{ids} {job} use_oidc=false ARM_USE_OIDC=true"), "cli"),
        (format!("{ids} {AKS_FILE}=f use_oidc=true"), "cli"),
        (
            format!(
                "AZURE_TENANT_ID=t AZURE_CLIENT_ID=c {AKS_FILE}=f use_aks_workload_identity=true"
            ),
            "oidc",
        ),
        ("client_secret=s ARM_USE_MSI=true".into(), "machine"),
        (
            format!("{ids} AZURE_CLIENT_ID=d use_aks_workload_identity=true"),
            "the client id is set in two ways that differ: remove one of them",
        ),
        ("client_secret=s tenant_id=t".into(), "cli"),
        ("client_secret=s use_cli=false".into(), "it needs ARM_TENANT_ID and ARM_CLIENT_ID"),
    ] {
        let login = Login::new(&Given(&settings));
        let chosen = match &login.method {
            Method::Certificate { .. } => "certificate",
            Method::Secret(_) => "secret",
            Method::Oidc(_) => "oidc",
            Method::Job { .. } => "job",
            Method::ManagedIdentity { .. } => "machine",
            Method::Cli => "cli",
            Method::Impossible(problem) => problem,
        };
        assert_eq!(chosen, expected, "{settings}");
    }
}

#[test]
fn only_the_logins_own_commands_are_run() {
    let is_run = |line: &str| is_login_command(&Vec::from_iter(line.split(' ').map(Into::into)));
    assert!(is_run(
        "az account get-access-token --scope https://a.test/.default --tenant t -o=json"
    ));
    for line in [
        "az account get-access-token --scope @/etc/passwd -o=json",
        "az account get-access-token --scope --debug -o=json",
        "az account get-access-token --query accessToken -o=json",
        "az account get-access-token --tenant -o=json",
        "az account get-access-token -o=tsv",
        "az account show --sdk-auth -o=json",
        "az group delete -o=json",
        "./az version -o=json",
    ] {
        assert!(!is_run(line), "{line}");
    }
}

#[test]
fn the_clis_token_is_replaced_and_its_expiry_is_in_utc() {
    let printed = br#"{"accessToken": "real", "expiresOn": "local", "expires_on": 86400}"#;
    let shown = String::from_utf8(withhold_token(printed, |_| "held".into())).unwrap();
    assert!(
        shown.contains("\"held\"") && shown.contains("\"1970-01-02 00:00:00.000000\""),
        "{shown}"
    );
    assert!(withhold_token(b"real\tBearer", |_| "held".into()).is_empty());
}
