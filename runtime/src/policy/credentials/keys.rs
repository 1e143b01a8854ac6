//! A credential's TOML form, and the validation that turns it into a [`Credential`].

use std::collections::BTreeMap;
use std::path::PathBuf;

use http::header;
use serde::Deserialize;

use super::{Aws, Azure, ClientAuth, Command, Credential, Kind, OAuth2, Source};
use crate::policy::{HeaderName, HostGrant, Origin};

/// The gateway sets these headers itself.
const RESERVED_HEADERS: [&str; 6] =
    ["accept-encoding", "connection", "content-length", "host", "transfer-encoding", "upgrade"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    hosts: Vec<HostGrant>,
    bearer_env: Option<String>,
    bearer_file: Option<String>,
    bearer_command: Option<Vec<String>>,
    basic: Option<BasicKeys>,
    header: Option<HeaderKeys>,
    oauth2: Option<OAuth2Keys>,
    aws: Option<AwsKeys>,
    azure: Option<AzureKeys>,
    login_env: Option<String>,
    login_file: Option<String>,
    login_command: Option<Vec<String>>,
    placeholder: Option<String>,
    #[serde(default)]
    share: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BasicKeys {
    username: Option<String>,
    username_env: Option<String>,
    username_file: Option<String>,
    username_command: Option<Vec<String>>,
    password_env: Option<String>,
    password_file: Option<String>,
    password_command: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct HeaderKeys {
    name: HeaderName,
    #[serde(default)]
    prefix: String,
    value_env: Option<String>,
    value_file: Option<String>,
    value_command: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OAuth2Keys {
    token_url: String,
    client_id: Option<String>,
    client_id_env: Option<String>,
    client_id_file: Option<String>,
    client_id_command: Option<Vec<String>>,
    client_secret_env: Option<String>,
    client_secret_file: Option<String>,
    client_secret_command: Option<Vec<String>>,
    #[serde(default)]
    client_auth: ClientAuth,
    #[serde(default)]
    scopes: Vec<String>,
    #[serde(default)]
    params: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AwsKeys {
    service: Option<String>,
    region: Option<String>,
    profile: Option<String>,
    file: Option<String>,
    command: Option<Vec<String>>,
    #[serde(default)]
    provider_block: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AzureKeys {
    authority: Option<String>,
}

/// The keys `NAME_env`, `NAME_file` and `NAME_command`.
struct Places(&'static str, Option<String>, Option<String>, Option<Vec<String>>);

impl TryFrom<Table> for Credential {
    type Error = String;

    fn try_from(table: Table) -> Result<Self, String> {
        if !table.hosts.iter().all(HostGrant::is_for_http) {
            return Err("tfbox can add a credential only to HTTP, and `hosts` has a socket".into());
        }
        if table.hosts.is_empty() {
            return Err("`hosts` is empty, so the credential would go nowhere".into());
        }
        let bearer = Places("bearer_", table.bearer_env, table.bearer_file, table.bearer_command);
        let bearer = bearer.at_most_one()?.map(|value| {
            Ok(Kind::Header { name: header::AUTHORIZATION, prefix: "Bearer ".into(), value })
        });
        let login = Places("login_", table.login_env, table.login_file, table.login_command);
        let kinds = [
            bearer,
            login.at_most_one()?.map(|secret| Ok(Kind::Login { secret, name: None })),
            table.basic.map(BasicKeys::kind),
            table.header.map(HeaderKeys::kind),
            table.oauth2.map(OAuth2Keys::kind),
            table.aws.map(AwsKeys::kind),
            table.azure.map(AzureKeys::kind),
        ];
        let Ok([kind]) = <[_; 1]>::try_from(Vec::from_iter(kinds.into_iter().flatten())) else {
            return Err("a credential needs exactly one of `bearer_env`, `bearer_file`, \
                        `bearer_command`, `login_env`, `login_file`, `login_command`, `basic`, \
                        `header`, `oauth2`, `aws` and `azure`"
                .into());
        };
        let Table { hosts, placeholder, share, .. } = table;
        let is_unusable =
            |it: &String| it.is_empty() || it.contains(|c: char| !c.is_ascii_graphic());
        if placeholder.as_ref().is_some_and(is_unusable) {
            return Err("`placeholder` must be one word, in ASCII".into());
        }
        let credential = Self { hosts, kind: kind?, placeholder, share, is_implied: false };
        if matches!(credential.kind, Kind::Azure(_)) && credential.placeholder.is_some() {
            return Err("an `azure` credential has no `placeholder`".into());
        }
        if credential.share && credential.named_variables().next().is_none() {
            return Err("`share` is for a variable, and this credential names none".into());
        }
        Ok(credential)
    }
}

impl BasicKeys {
    fn kind(self) -> Result<Kind, String> {
        let name =
            Places("username_", self.username_env, self.username_file, self.username_command);
        let password =
            Places("password_", self.password_env, self.password_file, self.password_command);
        let username = name.or_given(self.username)?;
        // Some APIs take their key as the user name, with no password.
        let password = match username {
            Source::Given(_) => password.one()?,
            _ => password.at_most_one()?.unwrap_or(Source::Given(String::new())),
        };
        Ok(Kind::Basic { username, password })
    }
}

impl HeaderKeys {
    fn kind(self) -> Result<Kind, String> {
        let HeaderName(name) = self.name;
        if RESERVED_HEADERS.contains(&name.as_str()) {
            return Err(format!("the header {name} can't carry a credential"));
        }
        let value = Places("value_", self.value_env, self.value_file, self.value_command).one()?;
        Ok(Kind::Header { name, prefix: self.prefix, value })
    }
}

impl OAuth2Keys {
    fn kind(self) -> Result<Kind, String> {
        let token_url = self.token_url.trim().parse().map_err(|_| "`token_url` is not a URL")?;
        Origin::of(&token_url).map_err(|problem| format!("`token_url` is no use: {problem}"))?;
        let id =
            Places("client_id_", self.client_id_env, self.client_id_file, self.client_id_command);
        let secret = Places(
            "client_secret_",
            self.client_secret_env,
            self.client_secret_file,
            self.client_secret_command,
        );
        let mut form = vec![("grant_type".to_owned(), "client_credentials".to_owned())];
        if !self.scopes.is_empty() {
            form.push(("scope".into(), self.scopes.join(" ")));
        }
        let taken = ["grant_type", "scope", "client_id", "client_secret"];
        if let Some(name) = taken.into_iter().find(|name| self.params.contains_key(*name)) {
            return Err(format!("`params` can't set {name}, which tfbox fills in"));
        }
        form.extend(self.params);
        Ok(Kind::OAuth2(Box::new(OAuth2 {
            token_url,
            client_id: id.or_given(self.client_id)?,
            client_secret: secret.one()?,
            client_auth: self.client_auth,
            form,
        })))
    }
}

impl AwsKeys {
    fn kind(self) -> Result<Kind, String> {
        let Self { service, region, profile, file, command, provider_block } = self;
        for (key, name) in [("service", &service), ("region", &region)] {
            if name.as_ref().is_some_and(|name| !Aws::is_name(name)) {
                return Err(format!("`{key}` may hold only letters, digits and hyphens"));
            }
        }
        if profile.is_some() && command.is_some() {
            return Err("a `profile` is part of a file, so it can't go with a `command`".into());
        }
        let keys = Places("", None, file, command).at_most_one()?;
        Ok(Kind::Aws(Aws { service, region, profile, keys, provider_block }))
    }
}

impl AzureKeys {
    fn kind(self) -> Result<Kind, String> {
        let origin = |url: String| {
            let url = url.trim().parse().map_err(|_| "`authority` is not a URL")?;
            Origin::of(&url).map_err(|problem| format!("`authority` is no use: {problem}"))
        };
        Ok(Kind::Azure(Azure { authority: self.authority.map(origin).transpose()? }))
    }
}

impl Aws {
    /// Returns whether `name` could be the name of a service or a region.
    pub(crate) fn is_name(name: &str) -> bool {
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    }
}

impl Places {
    fn at_most_one(self) -> Result<Option<Source>, String> {
        let Self(stem, variable, file, command) = self;
        Ok(Some(match (variable, file, command.as_deref()) {
            (None, None, None) => return Ok(None),
            (Some(name), None, None) if is_variable_name(&name) => Source::Variable(name),
            (Some(_), None, None) => return Err(format!("`{stem}env` is not a variable's name")),
            (None, Some(path), None) if !path.is_empty() => Source::File(path.into()),
            (None, Some(_), None) => return Err(format!("`{stem}file` is empty")),
            (None, None, Some([])) => return Err(format!("`{stem}command` is empty")),
            (None, None, Some([program, arguments @ ..])) => Source::Command(Command {
                program: program.clone(),
                arguments: arguments.into(),
                shell_line: None,
                folder: PathBuf::from("."),
            }),
            (None, ..) => return Err(format!("give only one of `{stem}file` and `{stem}command`")),
            _ => return Err(format!("give only one of {}", choices(stem))),
        }))
    }

    fn one(self) -> Result<Source, String> {
        let stem = self.0;
        self.at_most_one()?.ok_or_else(|| format!("give one of {}", choices(stem)))
    }

    /// Like [`Self::one`], for a value that may also be written literally in the policy.
    fn or_given(self, text: Option<String>) -> Result<Source, String> {
        let all = format!("`{}`, {}", self.0.trim_end_matches('_'), choices(self.0));
        match (text, self.at_most_one()?) {
            (Some(text), None) => Ok(Source::Given(text)),
            (None, Some(source)) => Ok(source),
            (None, None) => Err(format!("give one of {all}")),
            (Some(_), Some(_)) => Err(format!("give only one of {all}")),
        }
    }
}

pub(super) fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(['=', '$', ' ', '\0'])
}

fn choices(stem: &str) -> String {
    format!("`{stem}env`, `{stem}file` and `{stem}command`")
}
