//! A subset of the aws provider. `docs/aws.md` lists what it has, and where it differs.

mod autoscaling;
mod checks;
mod client;
mod cloudfront;
mod config;
mod ec2;
mod elb;
mod in_use;
mod log_group;
mod names;
mod sets;
mod tags;
mod user_data;
mod wait;
mod xml;

use tfbox_sdk::value::manifest::Rule;
use tfbox_sdk::{Manifest, Provider, Registry, Result};

use config::{Aws, Config};

/// The error that CloudWatch Logs returns when it was busy and did nothing. The host already
/// recognizes AWS's throttling errors.
const BUSY: &str = "OperationAbortedException";

/// Transient server errors. The request may still have taken effect, so only reads are retried.
const PASSING_FAULTS: [u16; 4] = [500, 502, 503, 504];

impl Provider for Aws {
    type Config = Config;
    const NAME: &str = "aws";
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    fn register(registry: &mut Registry<Self>) {
        registry
            .resource::<autoscaling::Group>()
            .resource::<autoscaling::LaunchConfiguration>()
            .resource::<cloudfront::Distribution>()
            .resource::<cloudfront::Function>()
            .resource::<ec2::Instance>()
            .resource::<ec2::InternetGateway>()
            .resource::<ec2::KeyPair>()
            .resource::<ec2::SecurityGroup>()
            .resource::<ec2::Subnet>()
            .resource::<ec2::Vpc>()
            .resource::<elb::LoadBalancer>()
            .resource::<log_group::LogGroup>();
    }

    fn manifest(manifest: &mut Manifest) {
        manifest.asks.hosts = vec!["https://*.amazonaws.com".into()];
        let mut busy = Rule::default();
        busy.body = Some(BUSY.into());
        manifest.rules.retry.push(busy);
        for status in PASSING_FAULTS {
            let mut rule = Rule::default();
            rule.status = Some(status);
            let [mut get, mut query, mut describe, mut list] = std::array::repeat(rule);
            get.method = Some("GET".into());
            query.form.insert("Action".into(), "Describe*".into());
            describe.header.insert("x-amz-target".into(), "Logs_20140328.Describe*".into());
            list.header.insert("x-amz-target".into(), "Logs_20140328.List*".into());
            manifest.rules.retry.extend([get, query, describe, list]);
        }
    }

    fn configure(config: Config) -> Result<Self> {
        config.resolve()
    }
}

tfbox_sdk::export!(Aws);
