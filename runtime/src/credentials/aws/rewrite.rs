//! Rewrites a profile and its source profiles for aws-config, keeping in each only the source that
//! the SDK for Go would use. The profiles are renamed, since aws-config rejects some names.

use super::profiles::{Profile, Profiles};
use super::settings;
use crate::policy::credentials::Source;

const ROLE: [&str; 3] = ["role_arn", "external_id", "role_session_name"];
const KEYS: [&str; 3] = ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"];

pub(super) const OWN_SOURCE: &str = "own";

/// The AWS services that issue keys.
const SERVICES: [&str; 4] = ["signin", "sso", "sso_oidc", "sts"];

pub(super) struct Rewritten {
    pub(super) text: String,
    /// The profile to start from.
    pub(super) first: String,
    /// The source that `text` refers to as [`OWN_SOURCE`].
    pub(super) own_source: Option<OwnSource>,
    /// The final role and its `duration_seconds`, which aws-config would not read from `text`.
    pub(super) timed_role: Option<(String, u64)>,
}

/// A credential source that can't be expressed in the rewritten text.
pub(super) enum OwnSource {
    Process(Source),
    /// An SSO session. Its name may contain a space, and is also the key of its cached token.
    Session {
        name: String,
        account: String,
        role: String,
        region: String,
        start_url: String,
    },
}

impl Rewritten {
    pub(super) fn of(profiles: &Profiles, name: &str) -> Result<Self, String> {
        let selected = profiles.get(name)?;
        let mut this =
            Self { text: String::new(), first: "p0".into(), own_source: None, timed_role: None };
        let endpoints = settings::endpoints(profiles, selected);
        this.text += "[services own]\n";
        for service in SERVICES {
            if let Some(url) = endpoints.get(service).or(endpoints.get("")) {
                this.text += &format!("{service} =\n  endpoint_url = {url}\n");
            }
        }

        let (mut visited, mut name) = (Vec::new(), name);
        loop {
            let profile = profiles.get(name)?;
            let is_repeat = visited.contains(&name);
            let is_its_own_source = visited.last() == Some(&name) && has_own_source(profile);
            if is_repeat && !is_its_own_source {
                return Err(format!("the source_profile settings of [{name}] form a loop"));
            }
            this.text += &format!("[profile p{}]\nservices = own\n", visited.len());
            visited.push(name);
            let has_role = profile.get("role_arn").is_some() && !is_repeat;
            let is_web_role =
                profile.token_file().is_some() && profile.get("source_profile").is_none();
            if !has_role || is_web_role {
                this.add_source(profiles, profile, name)?;
                return Ok(this);
            }
            if profile.get("mfa_serial").is_some() {
                return Err(format!(
                    "the profile [{name}] asks for an MFA code, which the native provider can't take either. \
                     Get its keys first, with `aws configure export-credentials --profile {name}`"
                ));
            }
            // The SDK for Go ignores a duration of 15 minutes or less.
            let seconds = profile
                .get("duration_seconds")
                .and_then(|it| it.parse().ok())
                .filter(|it| *it >= 16 * 60);
            match profile.get("role_arn").zip(seconds).filter(|_| visited.len() == 1) {
                Some((arn, seconds)) => {
                    (this.timed_role, this.first) = (Some((arn.into(), seconds)), "p1".into())
                }
                None => this.copy(profile, &ROLE),
            }
            this.text += &format!("source_profile = p{}\n", visited.len());
            if profile.get("source_profile").is_none() && !has_own_source(profile) {
                return Err(format!(
                    "the profile [{name}] has a role_arn, so it needs a source_profile or a credential_source"
                ));
            }
            // A source profile that has its own keys ends the chain.
            let ends_chain = visited.len() > 1 && profile.get("aws_access_key_id").is_some();
            name = profile.get("source_profile").filter(|_| !ends_chain).unwrap_or(name);
        }
    }

    fn add_source(
        &mut self,
        profiles: &Profiles,
        profile: &Profile,
        name: &str,
    ) -> Result<(), String> {
        let has = |key| profile.get(key).is_some();
        if has("aws_access_key_id") {
            profile
                .get("aws_secret_access_key")
                .ok_or_else(|| format!("the profile [{name}] has no aws_secret_access_key"))?;
            self.copy(profile, &KEYS);
        } else if has("credential_source") {
            self.copy(profile, &["credential_source"]);
        } else if let Some(file) = profile.token_file() {
            self.copy(profile, &ROLE);
            self.text += &format!("web_identity_token_file = {}\n", file.display());
        } else if let Some(session) = profile.get("sso_session") {
            let section = profiles.section("sso-session", session);
            let section = section.ok_or_else(|| format!("there is no [sso-session {session}]"))?;
            let need = |of: &Profile, key| {
                of.get(key)
                    .map(String::from)
                    .ok_or_else(|| format!("its single sign-on has no {key}"))
            };
            self.own_source = Some(OwnSource::Session {
                name: session.into(),
                account: need(profile, "sso_account_id")?,
                role: need(profile, "sso_role_name")?,
                region: need(section, "sso_region")?,
                start_url: need(section, "sso_start_url")?,
            });
        } else if has("sso_start_url") {
            self.copy(profile, &["sso_account_id", "sso_role_name", "sso_region", "sso_start_url"]);
        } else if has("login_session") {
            self.copy(profile, &["login_session"]);
        } else if let Some(process) = &profile.process {
            self.own_source = Some(OwnSource::Process(process.clone()?));
        } else {
            return Err(format!("the source_profile [{name}] has no keys"));
        }
        self.text.extend(
            self.own_source.as_ref().map(|_| format!("credential_source = {OWN_SOURCE}\n")),
        );
        Ok(())
    }

    fn copy(&mut self, profile: &Profile, keys: &[&str]) {
        self.text
            .extend(keys.iter().filter_map(|key| Some(format!("{key} = {}\n", profile.get(key)?))));
    }
}

fn has_own_source(profile: &Profile) -> bool {
    super::profiles::SOURCE_KEYS.iter().any(|key| *key != "role_arn" && profile.get(key).is_some())
}
