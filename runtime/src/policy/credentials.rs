//! The credentials that the host adds to a provider's requests. A policy says only where each
//! secret is kept, and never holds one.

mod keys;
mod placeholders;

use std::path::{Path, PathBuf};

use serde::Deserialize;

pub(crate) use placeholders::MARK;

use super::{HostGrant, Origin, ParseError, Policy};

/// Where the usual AWS tools look for an access key's id, its secret and a session token.
pub(crate) const AWS_VARIABLES: [&str; 3] =
    ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];

/// The older names of the first two, which the SDK for Go still reads.
pub(crate) const AWS_OLD_VARIABLES: [&str; 2] = ["AWS_ACCESS_KEY", "AWS_SECRET_KEY"];

/// The variable with the token that a container presents to get its keys.
const AWS_CONTAINER_TOKEN: &str = "AWS_CONTAINER_AUTHORIZATION_TOKEN";

/// The variables that hold a secret for a login to Azure.
const AZURE_VARIABLES: [&str; 7] = [
    "ARM_CLIENT_SECRET",
    "ARM_CLIENT_CERTIFICATE",
    "ARM_CLIENT_CERTIFICATE_PASSWORD",
    "ARM_OIDC_TOKEN",
    "ARM_OIDC_REQUEST_TOKEN",
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
    "SYSTEM_ACCESSTOKEN",
];

/// One `[[providers.NAME.credentials]]` table.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "keys::Table")]
pub struct Credential {
    pub(crate) hosts: Vec<HostGrant>,
    pub(crate) kind: Kind,
    /// The text that the provider sends in place of the secret, if the user has chosen one.
    placeholder: Option<String>,
    /// Whether other programs may see the variables that the credential is read from.
    share: bool,
    /// Whether tfbox added it, for whatever `allow_hosts` has.
    pub(crate) is_implied: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    /// A secret that is sent in a header, such as a bearer token.
    Header {
        name: http::HeaderName,
        prefix: String,
        value: Source,
    },
    Basic {
        username: Source,
        password: Source,
    },
    OAuth2(Box<OAuth2>),
    /// A secret that the provider uses to log in by itself. The host adds no header for it.
    Login {
        secret: Source,
        name: Option<Source>,
    },
    Aws(Aws),
    Azure(Azure),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Source {
    /// A literal value. This is only for what isn't secret, such as a user name.
    Given(String),
    Variable(String),
    File(PathBuf),
    Command(Command),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Command {
    pub(crate) program: String,
    pub(crate) arguments: Vec<String>,
    /// For an AWS profile's command, the line that a shell runs. `program` and `arguments` then
    /// only identify the files that it uses.
    pub(crate) shell_line: Option<String>,
    pub(crate) folder: PathBuf,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct OAuth2 {
    pub(crate) token_url: http::Uri,
    pub(crate) client_id: Source,
    pub(crate) client_secret: Source,
    pub(crate) client_auth: ClientAuth,
    /// The fields of the token request, except the client's id and secret.
    pub(crate) form: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ClientAuth {
    #[default]
    Basic,
    Form,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Aws {
    pub(crate) service: Option<String>,
    pub(crate) region: Option<String>,
    pub(crate) profile: Option<String>,
    /// A credentials file or a command.
    pub(crate) keys: Option<Source>,
    /// Whether the `provider` block may give keys, a profile or files, which then take precedence.
    pub(crate) provider_block: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Azure {
    /// A login service besides Microsoft's, as in Azure Stack.
    pub(crate) authority: Option<Origin>,
}

impl Aws {
    /// Whether the keys may come from [`AWS_VARIABLES`].
    fn reads_variables(&self) -> bool {
        self.provider_block || self.keys.is_none() && self.profile.is_none()
    }
}

impl Credential {
    /// Returns the header that carries the credential.
    pub(crate) fn header(&self) -> &http::HeaderName {
        static AUTHORIZATION: http::HeaderName = http::header::AUTHORIZATION;
        match &self.kind {
            Kind::Header { name, .. } => name,
            _ => &AUTHORIZATION,
        }
    }

    /// For an OAuth client, returns the login credential for a provider that gets its own token.
    pub(crate) fn for_own_login(&self) -> Option<Self> {
        let Kind::OAuth2(client) = &self.kind else { return None };
        let hosts = vec![Origin::of(&client.token_url).ok()?.to_string().parse().ok()?];
        let (secret, name) = (client.client_secret.clone(), Some(client.client_id.clone()));
        Some(Self { hosts, kind: Kind::Login { secret, name }, ..self.clone() })
    }

    pub(crate) fn reads_provider_block(&self) -> bool {
        matches!(self.kind, Kind::Aws(Aws { provider_block: true, .. }))
    }

    pub(super) fn anchor(&mut self, folder: &Path) {
        let sources = match &mut self.kind {
            Kind::Header { value, .. } => vec![value],
            Kind::Basic { username, password } => vec![username, password],
            Kind::OAuth2(client) => vec![&mut client.client_id, &mut client.client_secret],
            Kind::Login { secret, name } => [secret].into_iter().chain(name).collect(),
            Kind::Aws(aws) => aws.keys.iter_mut().collect(),
            Kind::Azure(_) => Vec::new(),
        };
        for source in sources {
            if let Source::File(path) | Source::Command(Command { folder: path, .. }) = source {
                *path = folder.join(&*path);
            }
        }
    }

    pub(crate) fn sources(&self) -> Vec<&Source> {
        match (&self.kind, self.parts()) {
            (Kind::Aws(aws), _) => aws.keys.iter().collect(),
            (_, (secret, name)) => name.into_iter().chain(secret).collect(),
        }
    }

    fn named_variables(&self) -> impl Iterator<Item = &str> {
        self.sources().into_iter().filter_map(|source| match source {
            Source::Variable(name) => Some(name.as_str()),
            _ => None,
        })
    }
}

impl Policy {
    /// Treats the provider as an AWS provider. Its `aws` credentials take keys from its `provider`
    /// block. If it has no such credential, one is added for all of `allow_hosts`.
    pub fn sign_for_aws(&mut self) {
        if !self.credentials.iter().any(|it| matches!(it.kind, Kind::Aws(_))) {
            let (hosts, kind) = (self.allow_hosts.clone(), Kind::Aws(Aws::default()));
            self.credentials.push(Credential {
                hosts,
                kind,
                placeholder: None,
                share: false,
                is_implied: true,
            });
        }
        for credential in &mut self.credentials {
            if let Kind::Aws(aws) = &mut credential.kind {
                aws.provider_block = true;
            }
        }
    }

    /// Returns the `azure` credential's own keys, and the hosts that may get its tokens.
    pub(crate) fn azure(&self) -> Option<(&Azure, &[HostGrant])> {
        self.credentials.iter().find_map(|it| match &it.kind {
            Kind::Azure(azure) => Some((azure, &it.hosts[..])),
            _ => None,
        })
    }

    /// The variables that credentials are read from, which the provider may not be granted.
    pub fn credential_variables(&self) -> Vec<&str> {
        let reads_aws =
            |it: &Credential| matches!(&it.kind, Kind::Aws(aws) if aws.reads_variables());
        let usual = AWS_VARIABLES.into_iter().chain(AWS_OLD_VARIABLES).chain([AWS_CONTAINER_TOKEN]);
        let usual = usual.filter(|_| self.credentials.iter().any(reads_aws));
        let usual = usual.chain(AZURE_VARIABLES.into_iter().filter(|_| self.azure().is_some()));
        self.credentials.iter().flat_map(Credential::named_variables).chain(usual).collect()
    }

    /// Returns the credential variables without `share`, which must be withheld from other
    /// programs.
    pub fn private_variables(&self) -> impl Iterator<Item = &str> {
        self.credentials.iter().filter(|it| !it.share).flat_map(Credential::named_variables)
    }

    /// Whether getting a credential would run a program.
    pub fn runs_commands(&self) -> bool {
        let mut sources = self.credentials.iter().flat_map(Credential::sources);
        sources.any(|source| matches!(source, Source::Command(_)))
    }

    /// Finds settings that contradict each other. Loading a provider does this too.
    pub fn check(&self) -> Result<(), ParseError> {
        if self.credentials.iter().filter(|it| matches!(it.kind, Kind::Azure(_))).count() > 1 {
            return Err(ParseError(
                "a provider can have only one `azure` credential: list all the hosts in that one"
                    .into(),
            ));
        }
        let held = self.credential_variables();
        if let Some(name) = self.allow_env.iter().find(|name| held.contains(&name.as_str())) {
            return Err(ParseError(format!(
                "a credential is read from {name}, so the provider may not see it: \
                 take it out of allow_env. The provider finds a placeholder there"
            )));
        }
        if let Some(name) = self.hide_env.iter().find(|name| self.allow_env.contains(name)) {
            return Err(ParseError(format!(
                "{name} is in allow_env and in hide_env: keep one of them"
            )));
        }
        if let Some(name) = self.hide_env.iter().find(|name| !keys::is_variable_name(name)) {
            return Err(ParseError(format!("{name:?} in `hide_env` is not a variable's name")));
        }
        self.env.iter().try_for_each(|(name, value)| {
            let problem = if !keys::is_variable_name(name) {
                "is not a variable's name"
            } else if value.contains('\0') {
                "has a value with a NUL in it"
            } else if self.azure().is_some() && AZURE_VARIABLES.contains(&name.as_str()) {
                "would give the provider a secret of its `azure` credential: set it in your shell"
            } else if self.allow_env.contains(name) {
                "is in allow_env too: keep one of them"
            } else {
                return Ok(());
            };
            Err(ParseError(format!("{name:?} in `env` {problem}")))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(keys: &str) -> Result<Policy, toml::de::Error> {
        toml::from_str(&format!("[[credentials]]\nhosts = ['https://a.test']\n{keys}"))
    }

    #[test]
    fn unknown_missing_and_contradictory_keys_are_errors() {
        for (keys, complaint) in [
            ("", "exactly one of"),
            ("bearer = 'x'", "unknown field `bearer`"),
            ("bearer_env = 'A'\naws = {}", "exactly one of"),
            ("bearer_env = 'A'\nbearer_file = 'a'", "only one of"),
            ("bearer_env = '$A'", "not a variable's name"),
            ("bearer_file = ''", "`bearer_file` is empty"),
            ("bearer_command = []", "`bearer_command` is empty"),
            ("bearer_command = 'gh auth token'", "expected a sequence"),
            ("bearer_env = 'A'\nplaceholder = ' '", "`placeholder`"),
            ("login_env = 'A'\nbearer_env = 'B'", "exactly one of"),
            ("bearer_file = 'a'\nshare = true", "`share`"),
            ("basic = { username = 'u' }", "`password_env`"),
            ("basic = { username = 'u', password = 'p' }", "unknown field `password`"),
            ("basic = { username = 'u', username_env = 'U', password_env = 'P' }", "only one of"),
            ("header = { name = 'Host', value_env = 'A' }", "can't carry a credential"),
            ("oauth2 = { token_url = 'a.test', client_id = 'a' }", "`token_url`"),
            ("aws = { file = 'a', command = ['b'] }", "only one of"),
            ("aws = { profile = 'a', command = ['b'] }", "`profile`"),
            ("aws = { region = 'us east' }", "`region`"),
        ] {
            let error = policy(keys).unwrap_err();
            assert!(error.message().contains(complaint), "{keys}: {error}");
        }
        let unbound = toml::from_str::<Policy>("[[credentials]]\nhosts = []\nbearer_env = 'A'");
        assert!(unbound.unwrap_err().message().contains("`hosts` is empty"));
    }

    #[test]
    fn relative_files_start_at_the_policy() {
        let mut policy = policy("basic = { username_file = '/u', password_file = 'p' }").unwrap();
        policy.anchor_paths(Path::new("/repo"));
        assert_eq!(policy.credential_files(), [Path::new("/u"), Path::new("/repo/p")]);
    }

    #[test]
    fn the_aws_variables_are_kept_from_the_guest_alone() {
        let mut policy = policy("aws = {}").unwrap();
        assert_eq!(policy.private_variables().count(), 0);
        policy.allow_env.push("AWS_REGION".into());
        assert_eq!(policy.check(), Ok(()));
        policy.allow_env.push("AWS_SECRET_ACCESS_KEY".into());
        assert!(policy.check().is_err());
    }
}
