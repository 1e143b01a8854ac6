mod behavior;
mod config;
mod origin;
mod viewer;

use tfbox_sdk::http::escape;
use tfbox_sdk::{Model, Partial, Plan, Resource, Result, Set, checkpoint, host};

use self::behavior::{Behavior, PathBehavior};
use self::origin::Origin;
use self::viewer::{Certificate, Restrictions};
use super::{distributions, unraced};
use crate::client::{Answer, found};
use crate::tags::{self, Tags};
use crate::wait::{self, Status};
use crate::xml::Xml;
use crate::{Aws, in_use};

const CONFIG: &str = "DistributionConfig";

/// A content delivery network.
#[derive(Model, Default)]
pub struct Distribution {
    #[tf(computed, keep)]
    id: String,
    #[tf(computed, keep)]
    arn: String,
    #[tf(computed, keep)]
    domain_name: String,
    #[tf(computed, keep)]
    hosted_zone_id: String,
    #[tf(computed, keep)]
    caller_reference: String,
    #[tf(computed)]
    etag: String,
    #[tf(computed)]
    status: String,
    enabled: bool,
    #[tf(default = "")]
    comment: String,
    #[tf(default = Set::default())]
    aliases: Set<String>,
    #[tf(default = "")]
    default_root_object: String,
    #[tf(default = "PriceClass_All")]
    price_class: String,
    #[tf(default = "http2")]
    http_version: String,
    #[tf(default = false)]
    is_ipv6_enabled: bool,
    #[tf(default = "")]
    web_acl_id: String,
    /// Whether a create or an update lasts until the edges have it.
    #[tf(default = true)]
    wait_for_deployment: bool,
    #[tf(block)]
    origin: Set<Origin>,
    #[tf(block)]
    default_cache_behavior: Vec<Behavior>,
    #[tf(block)]
    ordered_cache_behavior: Vec<PathBehavior>,
    #[tf(block)]
    restrictions: Vec<Restrictions>,
    #[tf(block)]
    viewer_certificate: Vec<Certificate>,
    #[tf(default = Tags::new())]
    tags: Tags,
    /// With the provider's `default_tags`.
    #[tf(computed)]
    tags_all: Tags,
}

impl Resource for Distribution {
    type Provider = Aws;
    const NAME: &str = "aws_cloudfront_distribution";
    const VERSION: i64 = 1;

    fn validate(config: &Partial) -> Result<()> {
        config::validate(config.value())
    }

    fn plan(plan: &mut Plan, _: Option<&Self>, aws: Option<&Aws>) -> Result<()> {
        tags::plan(plan, aws)
    }

    fn create(mut self, aws: &Aws) -> Result<Self> {
        self.caller_reference = host::idempotency_key();
        let parts = [self.config(&Xml::default()), tag_list(&self.tags_all)];
        let create = aws.cloudfront("CreateDistribution", "POST", "distribution?WithTags");
        self.id = match create.body(&Xml::parent("DistributionConfigWithTags", parts)).fetch() {
            // The caller reference is unique to this create, so an earlier attempt succeeded.
            Err(error) if error.code == "DistributionAlreadyExists" => {
                wait::visible("the new distribution", || self.find_by_reference(aws))?
            }
            answer => answer?.0.text("Id"),
        };
        checkpoint(&self)?;
        self.finish(aws)
    }

    fn resume(self, _: Self, aws: &Aws) -> Result<Self> {
        self.finish(aws)
    }

    fn read(self, aws: &Aws) -> Result<Option<Self>> {
        let Some((live, etag)) = found(get(aws, &self.id))? else { return Ok(None) };
        let target = format!("tagging?Resource={}", escape(&live.text("ARN")));
        let (tagged, _) = aws.cloudfront("ListTagsForResource", "GET", &target).fetch()?;
        let (tags, tags_all) = tags::split(tags::listed(tagged.items("Items")), &self.tags, aws);
        Ok(Some(Self {
            tags,
            tags_all,
            ..self.with_config(live.at(CONFIG)).with_computed(&live, etag)
        }))
    }

    fn update(self, prior: Self, aws: &Aws) -> Result<Self> {
        if self.config(&Xml::default()) != prior.config(&Xml::default()) {
            self.edit(aws, |live| self.config(live))?;
        }
        let retag = |action, operation, body: Xml| -> Result<_> {
            let target = format!("tagging?Operation={operation}&Resource={}", escape(&self.arn));
            Ok(aws.cloudfront(action, "POST", &target).body(&body).send()?)
        };
        tags::update(
            (&prior.tags_all, &self.tags_all),
            |keys| {
                let keys = Xml::parent("Items", keys.iter().map(|key| Xml::leaf("Key", key)));
                retag("UntagResource", "Untag", Xml::parent("TagKeys", [keys]))
            },
            |tags| retag("TagResource", "Tag", tag_list(&tags)),
        )?;
        self.finish(aws)
    }

    /// CloudFront deletes only a distribution that is disabled at every edge.
    fn delete(self, aws: &Aws) -> Result<()> {
        let Some((live, _)) = found(get(aws, &self.id))? else { return Ok(()) };
        if live.at(CONFIG).flag("Enabled") {
            self.edit(aws, config::disabled)?;
        }
        let target = format!("distribution/{}", escape(&self.id));
        let delete = || {
            let (_, etag) = wait::until(|| {
                Ok(match get(aws, &self.id) {
                    Ok((live, _)) if !is_deployed(&live) => deploying(&live),
                    answer => Status::Ready(answer),
                })
            })??;
            aws.cloudfront("DeleteDistribution", "DELETE", &target).if_match(&etag).send()
        };
        in_use::delete(|| unraced(delete), Vec::new)
    }

    fn import(id: &str, _: &Aws) -> Result<Self> {
        Ok(Self { id: id.into(), wait_for_deployment: true, ..Self::default() })
    }
}

impl Distribution {
    fn edit(&self, aws: &Aws, change: impl Fn(&Xml) -> Xml) -> Answer<()> {
        let target = format!("distribution/{}/config", escape(&self.id));
        unraced(|| {
            let (live, etag) = get(aws, &self.id)?;
            let update = aws.cloudfront("UpdateDistribution", "PUT", &target).if_match(&etag);
            update.body(&change(live.at(CONFIG))).send().map(drop)
        })
    }

    /// Finds the distribution with this caller reference. Summaries omit the reference, so each
    /// candidate has to be fetched.
    fn find_by_reference(&self, aws: &Aws) -> Result<Option<String>> {
        for summary in distributions(aws)?.iter().filter(|it| it.text("Comment") == self.comment) {
            if let Some((live, _)) = found(get(aws, &summary.text("Id")))?
                && live.at(CONFIG).text("CallerReference") == self.caller_reference
            {
                return Ok(Some(live.text("Id")));
            }
        }
        Ok(None)
    }

    fn finish(self, aws: &Aws) -> Result<Self> {
        let (live, etag) = wait::until(|| {
            Ok(match found(get(aws, &self.id))? {
                None => wait::unseen(&format!("distribution {}", self.id)),
                Some((live, _)) if self.wait_for_deployment && !is_deployed(&live) => {
                    deploying(&live)
                }
                Some(found) => Status::Ready(found),
            })
        })?;
        Ok(self.with_computed(&live, etag))
    }

    fn with_computed(self, live: &Xml, etag: String) -> Self {
        let arn = live.text("ARN");
        // Route 53 has one zone for all the distributions of a partition.
        let zone = if arn.starts_with("arn:aws-cn:") { "Z3RFFRIM2A3IF5" } else { "Z2FDTNDATAQYW2" };
        Self {
            arn,
            etag,
            hosted_zone_id: zone.into(),
            domain_name: live.text("DomainName"),
            caller_reference: live.at(CONFIG).text("CallerReference"),
            status: live.text("Status"),
            ..self
        }
    }
}

fn get(aws: &Aws, id: &str) -> Answer<(Xml, String)> {
    aws.cloudfront("GetDistribution", "GET", &format!("distribution/{}", escape(id))).fetch()
}

fn is_deployed(live: &Xml) -> bool {
    live.text("Status") == "Deployed"
}

fn deploying<T>(live: &Xml) -> Status<T> {
    Status::Waiting(format!("distribution {} is {}", live.text("Id"), live.text("Status")))
}

fn tag_list(tags: &Tags) -> Xml {
    let tag = |(key, value)| Xml::parent("Tag", [Xml::leaf("Key", key), Xml::leaf("Value", value)]);
    Xml::parent("Tags", [Xml::parent("Items", tags.iter().map(tag))])
}
