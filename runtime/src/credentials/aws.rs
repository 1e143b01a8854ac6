//! AWS keys, from aws-config. Users' files and variables were written for the native provider, so
//! where the SDKs for Rust and Go differ, they are read as Go reads them.

mod block;
mod bridge;
mod executor;
mod keys;
mod profiles;
mod rewrite;
mod settings;

use std::path::PathBuf;
use std::time::Duration;

use aws_config::ecs::EcsCredentialsProvider;
use aws_config::imds::credentials::ImdsCredentialsProvider;
use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_config::retry::RetryConfig;
use aws_config::sso::SsoCredentialsProvider;
use aws_config::sts::AssumeRoleProvider;
use aws_config::{BehaviorVersion, Region};
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_runtime::env_config::file::{EnvConfigFileKind, EnvConfigFiles};

pub(crate) use block::Settings;
pub use executor::Executor;
pub(crate) use executor::Runner;
pub(crate) use profiles::{Profiles, SharedFiles};
pub(crate) use settings::{ca_bundle, guest_variables, program_variables, usual_region};

use crate::policy::credentials::{AWS_VARIABLES, Aws, Source};
use bridge::Bridge;
use profiles::Profile;
use rewrite::{OWN_SOURCE, OwnSource, Rewritten};

const WEB_TOKEN_FILE: &str = "AWS_WEB_IDENTITY_TOKEN_FILE";
const CONTAINER_TOKEN_FILE: &str = "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE";
const CONTAINER_URIS: [&str; 2] =
    ["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"];

/// The profile that a credential uses, and the files to find it in.
struct Choice {
    files: SharedFiles,
    name: String,
    /// The policy or the `provider` block names the profile, so it overrides environment variables.
    is_named: bool,
    /// The policy names the profile's file, so there is no fallback to other sources.
    is_only_source: bool,
}

impl Choice {
    fn of(aws: &Aws, block: &Settings) -> Self {
        let only_file = match &aws.keys {
            Some(Source::File(path)) if block.files().next().is_none() => Some(path.clone()),
            _ => None,
        };
        let named = block.profile.clone().or(aws.profile.clone());
        let usual = || variable("AWS_PROFILE").or_else(|| variable("AWS_DEFAULT_PROFILE"));
        Self {
            is_named: named.is_some(),
            is_only_source: only_file.is_some(),
            name: named.or_else(usual).unwrap_or("default".into()),
            files: only_file.map_or_else(
                || block.shared_files(),
                |file| SharedFiles { credentials: vec![file], ..Default::default() },
            ),
        }
    }
}

pub(crate) async fn get(
    aws: &Aws,
    block: &Settings,
    runner: Runner<'_>,
) -> Result<Credentials, String> {
    if let Some(keys) = block.keys()? {
        return Ok(keys);
    }
    let choice = Choice::of(aws, block);
    match &aws.keys {
        Some(command @ Source::Command(_)) if block.is_empty() => {
            return keys::from_command(command, runner).await;
        }
        // Unlike the default files, a file that the policy names must exist.
        Some(file) if choice.is_only_source => drop(runner.read(file).await?),
        _ => {}
    }
    let reads_variables = !choice.is_named && !choice.is_only_source;
    if let Some(keys) = reads_variables.then(keys::from_variables).flatten() {
        return keys;
    }
    let mut profiles = Profiles::read(&choice.files)?;
    if let Some(token_file) = variable(WEB_TOKEN_FILE).filter(|_| reads_variables) {
        let role = variable("AWS_ROLE_ARN");
        let role = role.ok_or_else(|| {
            format!("the variable {WEB_TOKEN_FILE} is set, and AWS_ROLE_ARN is not")
        })?;
        profiles.use_web_identity(
            &choice.name,
            role,
            token_file,
            variable("AWS_ROLE_SESSION_NAME"),
        );
    }
    let ignored = profiles.get(&choice.name).map(settings::ignored_endpoints).unwrap_or_default();
    Bridge::serve(runner, &ignored, |bridge| from_sdk(aws, choice, profiles, bridge)).await
}

async fn from_sdk(
    aws: &Aws,
    choice: Choice,
    profiles: Profiles,
    bridge: Bridge,
) -> Result<Credentials, String> {
    let (name, none) = (&choice.name, Profile::default());
    let found = profiles.get(name);
    let profile = found.as_ref().map_or(&none, |profile| profile);
    let is_on = |setting| Some(settings::is_on(profile, setting));
    let config = ProviderConfig::empty()
        .with_http_client(bridge.clone())
        .with_sleep_impl(aws_smithy_async::rt::sleep::TokioSleep::new())
        .with_region(Some(Region::new(settings::sts_region(aws, profile))))
        .with_use_fips(is_on("use_fips_endpoint"))
        .with_use_dual_stack(is_on("use_dualstack_endpoint"))
        // The gateway does the retrying.
        .with_retry_config(RetryConfig::disabled());
    let lack = match found {
        Ok(profile) if profile.has_a_source() => {
            let keys = from_profile(aws, &profiles, name, &config, &bridge).await;
            return keys.map_err(|problem| format!("the profile [{name}] gave no keys: {problem}"));
        }
        Ok(_) => format!("the profile [{name}] in {} has no aws_access_key_id", choice.files),
        // A misspelt profile name must not fall back on the machine's own role.
        Err(lack) if name != "default" => return Err(lack),
        Err(lack) => lack,
    };
    if choice.is_only_source {
        return Err(lack);
    }
    if CONTAINER_URIS.into_iter().any(|name| variable(name).is_some()) {
        return from_container(&config).await;
    }
    instance(&config, profile).provide_credentials().await.map_err(|error| {
        let unset = [AWS_VARIABLES[0], WEB_TOKEN_FILE].into_iter().filter(|_| !choice.is_named);
        let unset = String::from_iter(unset.map(|name| format!("the variable {name} is not set; ")));
        format!(
            "no AWS keys were found: {unset}{lack}; no AWS_CONTAINER_CREDENTIALS_* variable is set; \
             instance metadata failed: {}",
            causes(&error)
        )
    })
}

async fn from_profile(
    aws: &Aws,
    profiles: &Profiles,
    name: &str,
    config: &ProviderConfig,
    bridge: &Bridge,
) -> Result<Credentials, String> {
    let Rewritten { text, first, own_source, timed_role } = Rewritten::of(profiles, name)?;
    let files = EnvConfigFiles::builder().with_contents(EnvConfigFileKind::Config, text).build();
    let profile = profiles.get(name)?;
    let mut builder = ProfileFileCredentialsProvider::builder()
        .configure(config)
        .profile_files(files.clone())
        .profile_name(&first)
        .with_custom_provider("Environment", bridge.provider(None))
        .with_custom_provider("Ec2InstanceMetadata", instance(config, profile));
    builder = match own_source {
        None => builder,
        Some(OwnSource::Process(command)) => {
            builder.with_custom_provider(OWN_SOURCE, bridge.provider(Some(command)))
        }
        Some(OwnSource::Session { name, account, role, region, start_url }) => {
            let sso = SsoCredentialsProvider::builder()
                .configure(config)
                .session_name(name)
                .account_id(account);
            builder.with_custom_provider(
                OWN_SOURCE,
                sso.role_name(role).region(Region::new(region)).start_url(start_url).build(),
            )
        }
    };
    let source = builder.build();
    let Some((arn, seconds)) = timed_role else {
        return source.provide_credentials().await.map_err(|error| causes(&error));
    };
    let loader =
        aws_config::defaults(BehaviorVersion::latest()).profile_files(files).profile_name(first);
    let loader =
        loader.http_client(bridge.clone()).retry_config(RetryConfig::disabled()).no_credentials();
    let loader = loader.region(Region::new(settings::sts_region(aws, profile)));
    let loader = loader.use_fips(settings::is_on(profile, "use_fips_endpoint"));
    let loader = loader.use_dual_stack(settings::is_on(profile, "use_dualstack_endpoint"));
    let mut role = AssumeRoleProvider::builder(arn)
        .configure(&loader.load().await)
        .session_length(Duration::from_secs(seconds));
    if let Some(id) = profile.get("external_id") {
        role = role.external_id(id);
    }
    if let Some(name) = profile.get("role_session_name") {
        role = role.session_name(name);
    }
    role.build_from_provider(source)
        .await
        .provide_credentials()
        .await
        .map_err(|error| causes(&error))
}

async fn from_container(config: &ProviderConfig) -> Result<Credentials, String> {
    // Every SDK rejects a token with a line break, but aws-config doesn't say why.
    let ends_a_line = |path: &String| std::fs::read(path).is_ok_and(|it| it.contains(&b'\n'));
    if let Some(path) = variable(CONTAINER_TOKEN_FILE).filter(ends_a_line) {
        return Err(format!(
            "the token in {path} has a line break, which AWS's SDKs refuse. Remove it"
        ));
    }
    let provider = EcsCredentialsProvider::builder().configure(config).build();
    let keys = provider.provide_credentials().await;
    keys.map_err(|error| format!("the container's credentials endpoint failed: {}", causes(&error)))
}

fn instance(config: &ProviderConfig, profile: &Profile) -> ImdsCredentialsProvider {
    let client = || aws_config::imds::Client::builder().configure(config).max_attempts(1);
    let named = settings::setting(profile, "ec2_metadata_service_endpoint");
    let client = named.and_then(|url| client().endpoint(url).ok()).unwrap_or_else(client);
    ImdsCredentialsProvider::builder().configure(config).imds_client(client.build()).build()
}

/// Joins the messages of an error and its causes. Its `Debug` output would quote whole replies.
fn causes(error: &CredentialsError) -> String {
    const EMPTY_WORDS: [&str; 7] = [
        "could not communicate with IMDS",
        "an error occurred while loading credentials",
        "dispatch failure",
        "other",
        "service error",
        "the credential provider was not enabled",
        "unhandled error",
    ];
    let all = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    let mut causes = Vec::from_iter(
        all.map(ToString::to_string).filter(|it| !EMPTY_WORDS.contains(&it.as_str())),
    );
    causes.dedup();
    causes.join(": ")
}

/// Returns the user's own files that [`get`] may read, except those that a profile names.
pub(crate) fn usual_files() -> Vec<PathBuf> {
    let SharedFiles { config, credentials, .. } = SharedFiles::usual();
    let named = [WEB_TOKEN_FILE, CONTAINER_TOKEN_FILE, "AWS_LOGIN_CACHE_DIRECTORY"];
    let named = named.into_iter().filter_map(variable).map(PathBuf::from);
    let caches = ["~/.aws/sso/cache", "~/.aws/login/cache", "~/.aws/cli/cache"].map(expanded);
    credentials.into_iter().chain(config).chain(named).chain(caches).collect()
}

fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Expands a leading `~`, as a shell and AWS's tools do.
pub(super) fn expanded(path: &str) -> PathBuf {
    let in_home = path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    in_home.unwrap_or_else(|| path.into())
}
