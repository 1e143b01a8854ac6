//! Which of the user's variables a provider can do without.

use super::Policy;
use super::credentials::Kind;

/// Go's library, HashiCorp's plugin libraries, gRPC and the usual loggers look at these whatever the
/// provider does, or the host acts on them itself. A name that ends in `*` is a prefix.
const INCIDENTAL: &str = "PATH PWD SHELL LOGNAME USERNAME HOSTNAME TMP TEMP LANG LANGUAGE LC_* TZ ZONEINFO \
    TERM TERM_* TERMINFO* COLORTERM COLORFGBG COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR* CI \
    XDG_CACHE_HOME XDG_CONFIG_HOME XDG_CONFIG_DIRS XDG_DATA_HOME XDG_DATA_DIRS XDG_STATE_HOME XDG_RUNTIME_DIR \
    GODEBUG GOROOT GOPATH GOFLAGS GOGC GOMAXPROCS GOMEMLIMIT GOTRACEBACK GOLANG_* GRPC_* OTEL_* \
    RES_OPTIONS HOSTALIASES LOCALDOMAIN REQUEST_METHOD \
    HTTP_PROXY HTTPS_PROXY NO_PROXY ALL_PROXY http_proxy https_proxy no_proxy all_proxy \
    SSL_CERT_FILE SSL_CERT_DIR CHECKPOINT_DISABLE \
    TF_LOG* TF_ACC* TF_PLUGIN_* TF_REATTACH_PROVIDERS TF_DISABLE_PLUGIN_TLS TF_IN_AUTOMATION TF_APPEND_USER_AGENT \
    AWS_EXECUTION_ENV AWS_EC2_METADATA_*";

/// With an `aws` credential, the host reads these in the provider's place.
const READ_FOR_AWS: &str = "AWS_ACCESS_KEY* AWS_SECRET_* AWS_SESSION_TOKEN AWS_PROFILE AWS_DEFAULT_PROFILE \
    AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE AWS_SDK_LOAD_CONFIG AWS_ROLE_ARN AWS_ROLE_SESSION_NAME \
    AWS_WEB_IDENTITY_TOKEN_FILE AWS_CONTAINER_* AWS_CA_BUNDLE AWS_DEFAULT_REGION AWS_ENDPOINT_URL* \
    AWS_IGNORE_CONFIGURED_ENDPOINT_URLS AWS_USE_DUALSTACK_ENDPOINT AWS_USE_FIPS_ENDPOINT";

/// The same, with an `azure` credential.
const READ_FOR_AZURE: &str = "ARM_CLIENT_* ARM_OIDC_* ARM_MSI_* ARM_USE_OIDC ARM_USE_MSI \
    ARM_USE_AKS_WORKLOAD_IDENTITY ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID ACTIONS_ID_TOKEN_REQUEST_URL \
    SYSTEM_OIDCREQUESTURI AZURESUBSCRIPTION_SERVICE_CONNECTION_ID AZURE_CLIENT_ID AZURE_TENANT_ID \
    AZURE_FEDERATED_TOKEN_FILE";

/// Parts of the names that hold secrets. Those between underscores must be whole words.
const SECRET_PARTS: &str = "SECRET TOKEN PASSW PASSPHRASE CREDENTIAL COOKIE BEARER PRIVATE APIKEY WEBHOOK \
    _KEY_ _KEYS_ PASS_ _PWD_ _PW_ _PAT_ _AUTH_ _AUTHORIZATION_ _SESSION_ _JWT_ _DSN_ _SAS_ _CREDS_ _TF_VAR_";

/// A name that ends in one of these says where a secret is, or how it is used.
const PLAIN_ENDINGS: &str = "_FILE _PATH _DIR _URL _URI _ENDPOINT _METHOD _TYPE _TTL";

/// Guesses from a variable's name and value whether it holds a secret.
pub fn looks_secret(name: &str, value: &str) -> bool {
    let upper = name.to_uppercase();
    let is_named_so = SECRET_PARTS.split(' ').any(|part| format!("_{upper}_").contains(part))
        && (upper.contains("WEBHOOK") || !PLAIN_ENDINGS.split(' ').any(|end| upper.ends_with(end)));
    let is_random = |word: &str| {
        word.len() >= 20
            && word.contains(|it: char| it.is_ascii_digit())
            && word.contains(|it: char| it.is_ascii_alphabetic())
    };
    let has_login = url::Url::parse(value.trim())
        .is_ok_and(|url| !url.username().is_empty() || url.password().or(url.query()).is_some());
    // A database's connection string is often no URL.
    let has_login = has_login || value.split_once('@').is_some_and(|(user, _)| user.contains(':'));
    let value = value.to_lowercase();
    is_named_so
        || has_login
        || ["password", "pwd=", "private key", "bearer "].iter().any(|part| value.contains(part))
        || value.split(|it: char| !it.is_ascii_alphanumeric()).any(is_random)
}

fn is_among(name: &str, list: &str) -> bool {
    list.split(' ')
        .any(|it| it.strip_suffix('*').map_or(it == name, |start| name.starts_with(start)))
}

impl Policy {
    /// Returns whether the user may not know that the provider goes without this variable.
    pub(crate) fn overlooks(&self, name: &str) -> bool {
        let signs_for_aws = self.credentials.iter().any(|it| matches!(it.kind, Kind::Aws(_)));
        let is_named = self.allow_env.iter().chain(&self.hide_env).any(|it| it == name)
            || self.credential_variables().contains(&name);
        let is_read_by_host = signs_for_aws && is_among(name, READ_FOR_AWS)
            || self.azure().is_some() && is_among(name, READ_FOR_AZURE);
        !(is_named || is_read_by_host || is_among(name, INCIDENTAL))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_variable_that_nobody_has_dealt_with_is_overlooked() {
        let policy: Policy = toml::from_str("hide_env = ['HIDDEN']").unwrap();
        for name in ["VAULT_NAMESPACE", "GOOGLE_PROJECT", "TF_VAR_region", "AWS_PROFILE", "PATHS"] {
            assert!(policy.overlooks(name), "{name}");
        }
        for name in [
            "HIDDEN",
            "TZ",
            "LC_ALL",
            "https_proxy",
            "TF_LOG_PROVIDER",
            "GRPC_GO_LOG_SEVERITY_LEVEL",
        ] {
            assert!(!policy.overlooks(name), "{name}");
        }
    }

    #[test]
    fn a_secret_shows_in_a_name_or_a_value() {
        for (name, value, is_secret) in [
            ("PGPASSWORD", "", true),
            ("acme_api_key", "", true),
            ("TF_VAR_anything", "", true),
            ("ACME", "ghp_0123456789abcdefghij", true),
            ("ACME_TOKEN_URL", "https://a.test/token?key=1", true),
            ("ACME_TOKEN_URL", "https://a.test/token", false),
            ("SSHPASS", "", true),
            ("ACME_DB", "app:hunter2@tcp(db:3306)/x", true),
            ("ACME_DB", "mongodb://app:hunter2@a:27017,b:27017/db", true),
            ("ACME_DB", "Server=db;Uid=app;Pwd=hunter2", true),
            ("ACME_OWNER", "team@a.test", false),
            ("KEYCLOAK_REALM", "master", false),
            ("ACME_TENANT", "0b6f3a52-77c1-4f0e-9d55-2f6a1c9e8b10", false),
        ] {
            assert_eq!(looks_secret(name, value), is_secret, "{name}={value}");
        }
    }

    #[test]
    fn what_the_host_reads_for_aws_is_not_overlooked() {
        let mut policy = Policy::default();
        policy.sign_for_aws();
        assert!(!policy.overlooks("AWS_PROFILE") && policy.overlooks("AWS_MAX_ATTEMPTS"));
    }
}
