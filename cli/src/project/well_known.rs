//! Where popular providers send their requests, and how they log in, unless they are told otherwise.

use tfbox_engine::Address;
use tfbox_runtime::text;

pub struct WellKnown {
    source: &'static str,
    /// Its hosts, separated by spaces.
    pub hosts: &'static str,
    /// The variables that hold its settings and no secret.
    pub variables: &'static str,
    pub login: Option<Login>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Login {
    Aws,
    Azure,
    /// A variable, and the header that its value goes in if that isn't `Authorization`.
    Token(&'static str, Option<&'static str>),
}

const fn known(
    source: &'static str,
    hosts: &'static str,
    variables: &'static str,
    login: Option<Login>,
) -> WellKnown {
    WellKnown { source, hosts, variables, login }
}

const fn token(variable: &'static str, header: Option<&'static str>) -> Option<Login> {
    Some(Login::Token(variable, header))
}

const PROVIDERS: [WellKnown; 13] = [
    known(
        "cloudflare/cloudflare",
        "https://api.cloudflare.com",
        "",
        token("CLOUDFLARE_API_TOKEN", None),
    ),
    known(
        "digitalocean/digitalocean",
        "https://api.digitalocean.com",
        "DIGITALOCEAN_API_URL",
        token("DIGITALOCEAN_TOKEN", None),
    ),
    known("gitlabhq/gitlab", "https://gitlab.com", "GITLAB_BASE_URL", token("GITLAB_TOKEN", None)),
    known("hashicorp/aws", "https://*.amazonaws.com", "", Some(Login::Aws)),
    known("hashicorp/azuread", "https://graph.microsoft.com", "", Some(Login::Azure)),
    known("hashicorp/azurerm", "https://management.azure.com", "", Some(Login::Azure)),
    known(
        "hashicorp/consul",
        "",
        "CONSUL_HTTP_ADDR",
        token("CONSUL_HTTP_TOKEN", Some("X-Consul-Token")),
    ),
    known(
        "hashicorp/google",
        "https://*.googleapis.com",
        "GOOGLE_PROJECT GOOGLE_REGION GOOGLE_ZONE",
        token("GOOGLE_OAUTH_ACCESS_TOKEN", None),
    ),
    known(
        "hashicorp/nomad",
        "",
        "NOMAD_ADDR NOMAD_NAMESPACE NOMAD_REGION",
        token("NOMAD_TOKEN", Some("X-Nomad-Token")),
    ),
    known(
        "hashicorp/vault",
        "",
        "VAULT_ADDR VAULT_NAMESPACE",
        token("VAULT_TOKEN", Some("X-Vault-Token")),
    ),
    known(
        "hetznercloud/hcloud",
        "https://api.hetzner.cloud",
        "HCLOUD_ENDPOINT",
        token("HCLOUD_TOKEN", None),
    ),
    known(
        "integrations/github",
        "https://api.github.com",
        "GITHUB_BASE_URL GITHUB_OWNER",
        token("GITHUB_TOKEN", None),
    ),
    known("mastercard/restapi", "", "REST_API_URI", None),
];

pub fn provider(source: &Address) -> Option<&'static WellKnown> {
    PROVIDERS.iter().find(|it| it.source == source.short().to_string())
}

/// Returns the keys of a credential that is read from `variable`, apart from its `hosts`.
pub fn credential_for(variable: &str) -> String {
    let of_token = |login: &Login| matches!(login, Login::Token(name, _) if *name == variable);
    match PROVIDERS.iter().filter_map(|it| it.login).find(of_token) {
        Some(login) => login.keys(),
        None if ["AWS_ACCESS_KEY", "AWS_SECRET_", "AWS_SESSION_TOKEN"]
            .iter()
            .any(|it| variable.starts_with(it)) =>
        {
            Login::Aws.keys()
        }
        None if ["ARM_CLIENT_", "ARM_OIDC_"].iter().any(|it| variable.starts_with(it)) => {
            Login::Azure.keys()
        }
        // This also fills in a password, in basic authentication or in a login.
        None => format!("bearer_env = {}", text::quoted(variable)),
    }
}

impl Login {
    pub fn keys(self) -> String {
        match self {
            Self::Aws => "aws = { provider_block = true }".into(),
            Self::Azure => "azure = {}".into(),
            Self::Token(variable, None) => format!("bearer_env = {variable:?}"),
            Self::Token(variable, Some(header)) => {
                format!("header = {{ name = {header:?}, value_env = {variable:?} }}")
            }
        }
    }
}
