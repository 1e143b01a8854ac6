//! AWS settings other than keys, such as the region and endpoints. A guest can't read the files
//! that hold them, so it gets them as the standard `AWS_*` environment variables.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::profiles::{Profile, Profiles};
use super::{Choice, Settings, expanded, variable};
use crate::policy::Policy;
use crate::policy::credentials::{Aws, Kind};

const ENDPOINT: &str = "AWS_ENDPOINT_URL";
const SWITCHES: [&str; 3] =
    ["ignore_configured_endpoint_urls", "use_dualstack_endpoint", "use_fips_endpoint"];

pub(crate) fn guest_variables(policy: &Policy, block: Option<&Settings>) -> Vec<(String, String)> {
    let Some((profiles, profile)) = chosen(policy, block) else { return Vec::new() };
    variables(&profiles, &profile, &policy.env)
}

pub(crate) fn program_variables(block: &Settings) -> Vec<(String, String)> {
    let Some((profiles, profile)) = profile_of(&Aws::default(), block) else { return Vec::new() };
    let mut all = variables(&profiles, &profile, &BTreeMap::new());
    all.extend(setting(&profile, "ca_bundle").map(|path| (variable_for("ca_bundle"), path)));
    all
}

/// Converts a profile's settings to variables. The `given` variables take precedence, and a given
/// global endpoint also overrides the per-service ones.
fn variables(
    profiles: &Profiles,
    profile: &Profile,
    given: &BTreeMap<String, String>,
) -> Vec<(String, String)> {
    let endpoints =
        endpoints(profiles, profile).into_iter().filter(|_| !given.contains_key(ENDPOINT));
    let endpoints = endpoints.map(|(service, url)| match &*service {
        "" => (ENDPOINT.into(), url),
        _ => (format!("{ENDPOINT}_{}", service.to_uppercase()), url),
    });
    let switches = SWITCHES.into_iter().filter(|key| is_on(profile, key));
    let switches = switches.map(|key| (variable_for(key), "true".into()));
    let region = given.get("AWS_DEFAULT_REGION").cloned().or_else(usual_region);
    let region = region.or(profile.get("region").map(Into::into));
    endpoints.chain(switches).chain(region.map(|region| ("AWS_REGION".into(), region))).collect()
}

/// Returns the CA bundle that AWS's tools are configured with, for a provider that signs for AWS. A
/// missing file is not an error yet, since the `provider` block may choose another profile.
pub(crate) fn ca_bundle(policy: &Policy) -> Option<PathBuf> {
    setting(&chosen(policy, None)?.1, "ca_bundle")
        .map(|path| expanded(&path))
        .filter(|path| path.is_file())
}

pub(super) fn ignored_endpoints(profile: &Profile) -> Vec<String> {
    let names =
        ["", "_SIGNIN", "_SSO", "_SSO_OIDC", "_STS"].map(|service| format!("{ENDPOINT}{service}"));
    let is_ignored = is_on(profile, "ignore_configured_endpoint_urls");
    names.iter().filter(|_| is_ignored).filter_map(|name| variable(name)).collect()
}

fn chosen(policy: &Policy, block: Option<&Settings>) -> Option<(Profiles, Profile)> {
    let aws = policy.credentials.iter().find_map(|credential| match &credential.kind {
        Kind::Aws(aws) => Some(aws),
        _ => None,
    })?;
    profile_of(aws, block.unwrap_or(&Settings::default()))
}

/// A file that can't be read is reported when a request needs its keys.
fn profile_of(aws: &Aws, block: &Settings) -> Option<(Profiles, Profile)> {
    let choice = Choice::of(aws, block);
    let profiles =
        Profiles::read(&choice.files).or_else(|_| Profiles::read(&Default::default())).ok()?;
    let profile = profiles.get(&choice.name).cloned().unwrap_or_default();
    Some((profiles, profile))
}

/// Returns each service's URL by its lower-case name, with the default URL under the empty name.
/// Environment variables take precedence over files.
pub(super) fn endpoints(profiles: &Profiles, profile: &Profile) -> BTreeMap<String, String> {
    let mut all = BTreeMap::new();
    if is_on(profile, "ignore_configured_endpoint_urls") {
        return all;
    }
    if variable(ENDPOINT).is_none() {
        all.extend(profile.get("endpoint_url").map(|url| (String::new(), url.to_owned())));
        let services = profile.get("services").and_then(|name| profiles.section("services", name));
        for (key, url) in services.into_iter().flat_map(|section| &section.settings) {
            all.extend(
                key.strip_suffix(".endpoint_url").map(|service| (service.into(), url.clone())),
            );
        }
    }
    for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        let service =
            name.strip_prefix(ENDPOINT).map(|rest| rest.trim_start_matches('_').to_lowercase());
        all.extend(service.zip(variable(&name)));
    }
    all
}

/// Returns a setting from its environment variable, or else from the profile.
pub(super) fn setting(profile: &Profile, key: &str) -> Option<String> {
    variable(&variable_for(key)).or(profile.get(key).map(Into::into))
}

pub(super) fn is_on(profile: &Profile, key: &str) -> bool {
    setting(profile, key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

fn variable_for(key: &str) -> String {
    format!("AWS_{}", key.to_uppercase())
}

pub(crate) fn usual_region() -> Option<String> {
    variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION"))
}

/// Returns the region for STS requests. Any region in the role's partition works.
pub(super) fn sts_region(aws: &Aws, profile: &Profile) -> String {
    let fallback = match profile.get("role_arn").and_then(|arn| arn.split(':').nth(1)) {
        Some("aws-cn") => "cn-north-1",
        Some("aws-us-gov") => "us-gov-west-1",
        _ => "us-east-1",
    };
    aws.region
        .clone()
        .or_else(usual_region)
        .unwrap_or(profile.get("region").unwrap_or(fallback).into())
}
