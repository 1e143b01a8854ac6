//! Rejects credential arguments and explains what to configure instead. The host holds the token.

use tfbox_sdk::value::Value;
use tfbox_sdk::{Diagnostic, Partial};

const PREFIXES: [&str; 7] = ["ado_", "auxiliary_", "client_", "msi_", "oidc_", "tenant_", "use_"];

pub fn refuse_arguments(config: &Partial) {
    let Value::Map(arguments) = config.value() else { return };
    for (name, value) in arguments {
        // An unknown value may turn out to be null, and is validated again once it is known.
        let is_set = !matches!(value, Value::Null | Value::Unknown | Value::Bool(false));
        if is_set && PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
            Diagnostic::error(format!("`{name}` belongs in tfbox.toml"))
                .detail(advice(crate::config::PUBLIC))
                .at(name)
                .report();
        }
    }
}

pub fn advice(endpoint: &str) -> String {
    let login = match endpoint {
        _ if endpoint.ends_with(".usgovcloudapi.net") => "login.microsoftonline.us",
        _ if endpoint.ends_with(".chinacloudapi.cn") => "login.chinacloudapi.cn",
        _ => "login.microsoftonline.com",
    };
    format!(
        r#"tfbox adds the token to each request, so the provider takes no credential. For a service principal, write in tfbox.toml:

  [[providers.azurerm.credentials]]
  hosts = ["{endpoint}"]
  [providers.azurerm.credentials.oauth2]
  token_url = "https://{login}/TENANT_ID/oauth2/v2.0/token"
  client_id_env = "ARM_CLIENT_ID"
  client_secret_env = "ARM_CLIENT_SECRET"
  client_auth = "form"
  scopes = ["{endpoint}/.default"]

For any sign-in of the Azure CLI, put this in place of the oauth2 table, in a file that TFBOX_CONFIG names:

  bearer_command = ["az", "account", "get-access-token", "--query", "accessToken", "--output", "tsv"]"#
    )
}
