//! The placeholders that a provider gets instead of its credentials.

use sha2::{Digest, Sha256};

use super::{AWS_VARIABLES, Credential, Kind, Source};
use crate::policy::Policy;

/// The prefix of each placeholder that tfbox generates for a credential, by which it is recognised.
pub(crate) const MARK: &str = "tfboxplaceholder";

/// A placeholder that has the length of a real access key id, and contains [`MARK`] in upper case.
const AWS_KEY_ID: &str = "AKIATFBOXPLACEHOLDER";

impl Credential {
    /// Returns the sources of the secret and of any user name or client id.
    pub(crate) fn parts(&self) -> (Option<&Source>, Option<&Source>) {
        match &self.kind {
            Kind::Header { value, .. } => (Some(value), None),
            Kind::Basic { username, password: Source::Given(_) } => (Some(username), None),
            Kind::Basic { username, password } => (Some(password), Some(username)),
            Kind::OAuth2(client) => (Some(&client.client_secret), Some(&client.client_id)),
            Kind::Login { secret, name } => (Some(secret), name.as_ref()),
            Kind::Aws(_) | Kind::Azure(_) => (None, None),
        }
    }

    /// Returns the placeholder for the secret or, for AWS, for the access key id.
    pub(crate) fn placeholder(&self) -> String {
        let made_up = || self.parts().0.map_or(AWS_KEY_ID.into(), made_up);
        self.placeholder.clone().unwrap_or_else(made_up)
    }

    /// Returns the placeholder for the user name or client id.
    pub(crate) fn name_placeholder(&self) -> Option<String> {
        self.parts().1.map(made_up)
    }

    /// Returns the variables that the credential is read from, each with its placeholder.
    fn guest_variables(&self) -> Vec<(String, String)> {
        if let Kind::Aws(_) = self.kind {
            let [id, secret, _] = AWS_VARIABLES;
            return vec![(id.into(), self.placeholder()), (secret.into(), format!("{MARK:0<40}"))];
        }
        let (secret, name) = self.parts();
        let parts = [secret.zip(Some(self.placeholder())), name.zip(self.name_placeholder())];
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let variables = parts.into_iter().flatten().filter_map(|part| match part {
            (Source::Variable(name), placeholder) if is_set(name) => {
                Some((name.clone(), placeholder))
            }
            _ => None,
        });
        variables.collect()
    }
}

impl Policy {
    /// Returns the variables that the provider sees. If a name repeats, the first value wins.
    pub(crate) fn guest_variables(&self) -> Vec<(String, String)> {
        let granted = |name: &String| Some((name.clone(), std::env::var(name).ok()?));
        let granted = self.allow_env.iter().filter_map(granted);
        let placeholders = self.credentials.iter().flat_map(Credential::guest_variables);
        self.env.clone().into_iter().chain(granted).chain(placeholders).collect()
    }
}

/// Generates a placeholder of 64 letters and digits, which passes providers' usual token checks. It
/// is the same in every run, so that the journal can recognise a repeated request.
fn made_up(source: &Source) -> String {
    format!("{MARK}{}", hex::encode(&Sha256::digest(format!("{source:?}"))[..24]))
}
