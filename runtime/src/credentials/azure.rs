//! Logs in to Microsoft Entra, by the method that the azurerm provider and backend would choose for
//! the same settings. Any other order could act as another identity.

mod block;
mod certificate;
mod cli;
mod token;

use std::path::PathBuf;

pub(super) use block::take_login;
pub(crate) use cli::{is_login_command, withhold_token};
pub use token::Sender;

use super::source::read_file;
use crate::placeholder::AZURE_SECRET;
use crate::policy::Policy;

// Each setting is the name of an attribute, and then those of its variables.
const TENANT: &str = "tenant_id ARM_TENANT_ID";
const CLIENT: &str = "client_id ARM_CLIENT_ID";
const CLIENT_FILE: &str = "client_id_file_path ARM_CLIENT_ID_FILE_PATH";
const CERTIFICATE: &str = "client_certificate ARM_CLIENT_CERTIFICATE";
const CERTIFICATE_FILE: &str = "client_certificate_path ARM_CLIENT_CERTIFICATE_PATH";
const PASSWORD: &str = "client_certificate_password ARM_CLIENT_CERTIFICATE_PASSWORD";
const SECRET: &str = "client_secret ARM_CLIENT_SECRET";
const SECRET_FILE: &str = "client_secret_file_path ARM_CLIENT_SECRET_FILE_PATH";
const USE_OIDC: &str = "use_oidc ARM_USE_OIDC";
const USE_AKS: &str = "use_aks_workload_identity ARM_USE_AKS_WORKLOAD_IDENTITY";
const OIDC_TOKEN: &str = "oidc_token ARM_OIDC_TOKEN";
const OIDC_FILE: &str = "oidc_token_file_path ARM_OIDC_TOKEN_FILE_PATH";
const AKS_FILE: &str = "AZURE_FEDERATED_TOKEN_FILE";
const JOB_URL: &str =
    "oidc_request_url ARM_OIDC_REQUEST_URL ACTIONS_ID_TOKEN_REQUEST_URL SYSTEM_OIDCREQUESTURI";
const JOB_TOKEN: &str = "oidc_request_token ARM_OIDC_REQUEST_TOKEN ACTIONS_ID_TOKEN_REQUEST_TOKEN \
    SYSTEM_ACCESSTOKEN";
const CONNECTION: &str = "ado_pipeline_service_connection_id ado_service_connection_id \
    ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID ARM_OIDC_AZURE_SERVICE_CONNECTION_ID \
    AZURESUBSCRIPTION_SERVICE_CONNECTION_ID";
const USE_MSI: &str = "use_msi ARM_USE_MSI";
const MSI_URL: &str = "msi_endpoint ARM_MSI_ENDPOINT";
const MSI_VERSION: &str = "msi_api_version ARM_MSI_API_VERSION";
const ENVIRONMENT: &str = "environment ARM_ENVIRONMENT";
const USE_CLI: &str = "use_cli ARM_USE_CLI";

const FILES: [&str; 5] = [CLIENT_FILE, CERTIFICATE_FILE, SECRET_FILE, OIDC_FILE, AKS_FILE];

/// These hold no secret, and say where and how the provider works.
const PASSED_ON: &str = "ARM_SUBSCRIPTION_ID ARM_ENVIRONMENT ARM_METADATA_HOSTNAME \
    ARM_AUXILIARY_TENANT_IDS ARM_USE_CLI ARM_STORAGE_USE_AZUREAD ARM_SKIP_PROVIDER_REGISTRATION \
    ARM_RESOURCE_PROVIDER_REGISTRATIONS AZUREPS_HOST_ENVIRONMENT";

/// The settings of a `provider` or `backend` block, with the variables that stand in for them.
pub trait Settings {
    /// Returns the first of the space-separated `names` that is set and not empty. Those in upper
    /// case are variables.
    fn text(&self, names: &str) -> Option<String>;

    /// Returns where a path in the settings leads.
    fn path(&self, path: &str) -> PathBuf;
}

/// One identity, and how to prove it. The type has no `Debug`, since it holds secrets.
#[derive(Clone)]
pub struct Login {
    tenant: Option<String>,
    client: Option<String>,
    method: Method,
    /// Microsoft's login services for the cloud that the settings choose.
    authorities: &'static [&'static str],
}

#[derive(Clone)]
enum Method {
    Certificate {
        bundle: Input,
        password: String,
    },
    Secret(Input),
    Oidc(Input),
    /// A CI system issues the OIDC token: Azure Pipelines with a `connection`, or else GitHub.
    Job {
        url: String,
        bearer: String,
        connection: Option<String>,
    },
    ManagedIdentity {
        url: Option<String>,
        version: Option<String>,
    },
    Cli,
    /// No login can work, for this reason.
    Impossible(String),
}

/// A file is read at each login, since a cluster replaces its token every hour.
#[derive(Clone)]
enum Input {
    Text(String),
    File(PathBuf),
}

impl Login {
    /// Chooses the method. A problem with the settings is reported when a token is needed.
    pub fn new(settings: &dyn Settings) -> Self {
        Self::choose(settings).unwrap_or_else(Self::impossible)
    }

    fn choose(settings: &dyn Settings) -> Result<Self, String> {
        let text = |names: &str| settings.text(names).map(|it| it.trim().to_owned());
        let flag = |names| text(names).map(|it| ["1", "t", "true"].contains(&&*it.to_lowercase()));
        let given = |names| text(names).map(Input::Text);
        let file = |names| text(names).map(|path| Input::File(settings.path(&path)));
        let is_on_aks = flag(USE_AKS) == Some(true);
        let of_aks = |input: Option<Input>| input.filter(|_| is_on_aks);
        let tenant = agreed("tenant id", [given(TENANT), of_aks(given("AZURE_TENANT_ID"))])?;
        let client = [given(CLIENT), file(CLIENT_FILE), of_aks(given("AZURE_CLIENT_ID"))];
        let [tenant, client] =
            [tenant, agreed("client id", client)?].map(|it| it.map(|it| it.read()));
        let (tenant, client) = (tenant.transpose()?, client.transpose()?);
        let secret = agreed("client secret", [file(SECRET_FILE), given(SECRET)])?;
        let token =
            agreed("OIDC token", [of_aks(file(AKS_FILE)), file(OIDC_FILE), given(OIDC_TOKEN)])?;

        let certificate = given(CERTIFICATE).or(file(CERTIFICATE_FILE)).map(|bundle| {
            Method::Certificate { bundle, password: settings.text(PASSWORD).unwrap_or_default() }
        });
        let of_job = text(JOB_URL).zip(text(JOB_TOKEN));
        let of_job =
            of_job.map(|(url, bearer)| Method::Job { url, bearer, connection: text(CONNECTION) });
        let federated = token.map(Method::Oidc).or(of_job);
        let as_application = certificate
            .or(secret.map(Method::Secret))
            .or(federated.filter(|_| is_on_aks || flag(USE_OIDC) == Some(true)));

        let method = match as_application {
            Some(method) if tenant.is_some() && client.is_some() => method,
            _ if flag(USE_MSI) == Some(true) => {
                Method::ManagedIdentity { url: text(MSI_URL), version: text(MSI_VERSION) }
            }
            _ if flag(USE_CLI) != Some(false) => Method::Cli,
            Some(_) => Method::Impossible("it needs ARM_TENANT_ID and ARM_CLIENT_ID".into()),
            None => Method::Impossible("no way to log in to Azure is set".into()),
        };
        let authorities: &[_] = match text(ENVIRONMENT).unwrap_or_default().to_lowercase() {
            name if name.starts_with("usgov") || name == "dod" => {
                &["https://login.microsoftonline.us"]
            }
            name if name == "china" => {
                &["https://login.chinacloudapi.cn", "https://login.partner.microsoftonline.cn"]
            }
            _ => &["https://login.microsoftonline.com"],
        };
        Ok(Self { tenant, client, method, authorities })
    }

    fn impossible(problem: String) -> Self {
        Self { tenant: None, client: None, method: Method::Impossible(problem), authorities: &[] }
    }

    /// Whether tokens come from the Azure CLI, and so not from [`Self::token`].
    pub fn uses_cli(&self) -> bool {
        matches!(self.method, Method::Cli)
    }

    /// The tenant that the settings name.
    pub fn tenant(&self) -> Option<&str> {
        self.tenant.as_deref()
    }

    /// Returns the variables that make a guest log in with a placeholder for a client secret, which
    /// the gateway answers, or else ask the CLI.
    pub(super) fn guest_variables(&self) -> Vec<(String, String)> {
        // The provider takes the real ids from its token's claims.
        let or = |id: &Option<String>, stand_in: &str| {
            id.clone().or_else(|| (!self.uses_cli()).then(|| stand_in.into()))
        };
        let own = [
            ("ARM_TENANT_ID", or(&self.tenant, "organizations")),
            ("ARM_CLIENT_ID", or(&self.client, "00000000-0000-0000-0000-000000000000")),
            ("ARM_CLIENT_SECRET", or(&None, AZURE_SECRET)),
        ];
        let all = own.into_iter().chain(PASSED_ON.split(' ').map(|name| (name, variable(name))));
        all.filter_map(|(name, value)| Some((name.into(), value?))).collect()
    }

    /// Returns the login of a `provider` block that sets nothing, if the policy asks for one.
    pub(crate) fn usual(policy: &Policy) -> Option<Self> {
        policy.azure().map(|_| Self::new(&block::Block::empty(policy)))
    }
}

/// Returns the first input that is set. Taking one of two that differ could act as the wrong identity.
fn agreed<const N: usize>(noun: &str, inputs: [Option<Input>; N]) -> Result<Option<Input>, String> {
    let mut inputs = inputs.into_iter().flatten();
    let Some(first) = inputs.next() else { return Ok(None) };
    for other in inputs {
        if other.read()? != first.read()? {
            return Err(format!("the {noun} is set in two ways that differ: remove one of them"));
        }
    }
    Ok(Some(first))
}

impl Input {
    fn read(&self) -> Result<String, String> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            Self::File(path) => match read_file(path) {
                Ok(text) => Ok(text.trim().into()),
                Err(problem) => Err(format!("the file {} {problem}", path.display())),
            },
        }
    }
}

/// Returns the CLI's folder, and the files that variables name for a login.
pub(super) fn usual_files(policy: &Policy) -> Vec<PathBuf> {
    let of_cli = variable("AZURE_CONFIG_DIR").map(PathBuf::from);
    let in_home = std::env::home_dir().map(|home| home.join(".azure"));
    block::Block::empty(policy).files().chain(of_cli).chain(in_home).collect()
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|it| !it.is_empty())
}

#[cfg(test)]
mod tests;
