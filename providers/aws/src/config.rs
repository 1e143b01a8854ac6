//! The `provider` block, and the region, endpoints and default tags resolved from it.

use tfbox_sdk::{Diagnostic, Model, Result, Set, host};

use crate::client::Service;
use crate::tags::Tags;

/// A subset of the aws provider. tfbox signs its requests, so it never holds a key.
#[derive(Model)]
pub struct Config {
    /// Unless set, `AWS_REGION`, `AWS_DEFAULT_REGION` or the profile's.
    region: Option<String>,
    /// For tfbox to sign with.
    access_key: Option<String>,
    /// For tfbox to sign with.
    #[tf(sensitive)]
    secret_key: Option<String>,
    /// For tfbox to sign with.
    #[tf(sensitive)]
    token: Option<String>,
    /// The profile whose keys tfbox signs with.
    profile: Option<String>,
    /// Where tfbox looks for the profile's keys.
    shared_credentials_files: Option<Vec<String>>,
    /// Where tfbox looks for the profile's settings.
    shared_config_files: Option<Vec<String>>,
    /// This provider never makes that check.
    skip_credentials_validation: Option<bool>,
    /// This provider never makes that check.
    skip_metadata_api_check: Option<String>,
    /// This provider never makes that check.
    skip_region_validation: Option<bool>,
    /// This provider never makes that request.
    skip_requesting_account_id: Option<bool>,
    #[tf(block)]
    default_tags: Vec<DefaultTags>,
    #[tf(block)]
    endpoints: Set<Endpoints>,
}

/// Tags for every resource that has `tags`.
#[derive(Model)]
struct DefaultTags {
    tags: Option<Tags>,
}

/// URLs to use in place of AWS's own.
#[derive(Model)]
struct Endpoints {
    autoscaling: Option<String>,
    cloudfront: Option<String>,
    cloudwatchlogs: Option<String>,
    ec2: Option<String>,
    elasticloadbalancing: Option<String>,
    elb: Option<String>,
    /// This provider never calls IAM.
    iam: Option<String>,
    logs: Option<String>,
    /// This provider never calls STS.
    sts: Option<String>,
}

/// The configured provider.
pub struct Aws {
    region: String,
    endpoints: Set<Endpoints>,
    pub default_tags: Tags,
}

impl Config {
    pub fn resolve(self) -> Result<Aws> {
        let regions = self.region.into_iter().chain(host::env("AWS_REGION"));
        let Some(region) = { regions }.find(|region| !region.is_empty()) else {
            return Err(Diagnostic::error("No AWS region is set").detail(
                "Set `region` in the provider block or in the profile, or set AWS_REGION.",
            ));
        };
        // Validate the region, because it becomes part of a hostname.
        if !region.chars().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || it == '-') {
            return Err(Diagnostic::error(format!("{region:?} is not a region")).at("region"));
        }
        let default_tags = self.default_tags.into_iter().flat_map(|it| it.tags).flatten().collect();
        Ok(Aws { region, endpoints: self.endpoints, default_tags })
    }
}

impl Endpoints {
    fn of(&self, service: Service) -> Option<&str> {
        let (usual, alias) = match service {
            Service::AutoScaling => (&self.autoscaling, &None),
            Service::CloudFront => (&self.cloudfront, &None),
            Service::Ec2 => (&self.ec2, &None),
            Service::Elb => (&self.elb, &self.elasticloadbalancing),
            Service::Logs => (&self.logs, &self.cloudwatchlogs),
        };
        usual.iter().chain(alias).map(String::as_str).find(|url| !url.is_empty())
    }
}

impl Aws {
    /// Returns a service's URL, without a trailing slash.
    pub fn endpoint(&self, service: Service) -> String {
        // The host sets these variables, and may take their values from an AWS profile.
        let is_on = |name| host::env(name).is_some_and(|it| it.eq_ignore_ascii_case("true"));
        let variables = [format!("AWS_ENDPOINT_URL_{}", service.id()), "AWS_ENDPOINT_URL".into()];
        let in_block = self.endpoints.iter().find_map(|it| it.of(service)).map(String::from);
        let named = variables.iter().find_map(|name| host::env(name).filter(|url| !url.is_empty()));
        if let Some(url) =
            in_block.or(named.filter(|_| !is_on("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS")))
        {
            let scheme = if url.contains("://") { "" } else { "https://" };
            return format!("{scheme}{}", url.trim_end_matches('/'));
        }
        let is_dual_stack = is_on("AWS_USE_DUALSTACK_ENDPOINT");
        // GovCloud's standard endpoints are already FIPS endpoints.
        let has_no_twin =
            self.region.starts_with("us-gov-") && !is_dual_stack && service != Service::CloudFront;
        let fips = if is_on("AWS_USE_FIPS_ENDPOINT") && !has_no_twin { "-fips" } else { "" };
        let (name, region) = (service.name(), self.region_of(service));
        let domain = match (service, self.is_in_china(), is_dual_stack) {
            (_, true, false) => format!("{region}.amazonaws.com.cn"),
            (_, true, true) => format!("{region}.api.amazonwebservices.com.cn"),
            (Service::CloudFront, _, false) => "amazonaws.com".into(),
            (Service::CloudFront, _, true) => "global.api.aws".into(),
            (_, _, false) => format!("{region}.amazonaws.com"),
            (_, _, true) => format!("{region}.api.aws"),
        };
        format!("https://{name}{fips}.{domain}")
    }

    /// The region that a service's requests are signed for.
    pub fn region_of(&self, service: Service) -> &str {
        match service {
            Service::CloudFront if self.is_in_china() => "cn-northwest-1",
            Service::CloudFront => "us-east-1",
            _ => &self.region,
        }
    }

    /// Builds an EC2 ARN, because most EC2 responses contain only its parts.
    pub fn ec2_arn(&self, account: &str, kind: &str, id: &str) -> String {
        let partition = match &self.region {
            _ if self.is_in_china() => "aws-cn",
            region if region.starts_with("us-gov-") => "aws-us-gov",
            _ => "aws",
        };
        format!("arn:{partition}:ec2:{}:{account}:{kind}/{id}", self.region)
    }

    fn is_in_china(&self) -> bool {
        self.region.starts_with("cn-")
    }
}
