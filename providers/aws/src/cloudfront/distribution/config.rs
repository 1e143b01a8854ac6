//! Converts a distribution's arguments to and from its `DistributionConfig`.

use tfbox_sdk::Result;
use tfbox_sdk::value::Value;

use super::{
    Behavior, CONFIG, Certificate, Distribution, Origin, PathBehavior, Restrictions, behavior,
};
use crate::checks::{self, AT_LEAST_ONE, AT_MOST_ONE, ONE};
use crate::cloudfront::edit::{Edit, counted, counted_texts};
use crate::xml::Xml;

const ORDER: &str = "CallerReference Aliases DefaultRootObject Origins OriginGroups
    DefaultCacheBehavior CacheBehaviors CustomErrorResponses Comment Logging PriceClass Enabled
    ViewerCertificate Restrictions WebACLId HttpVersion IsIPV6Enabled ContinuousDeploymentPolicyId
    Staging AnycastIpListId TenantConfig ConnectionMode ViewerMtlsConfig
    ConnectionFunctionAssociation CacheTagConfig";

pub fn validate(config: &Value) -> Result<()> {
    for (path, allowed) in [
        ("origin", AT_LEAST_ONE),
        ("origin.custom_origin_config", AT_MOST_ONE),
        ("origin.s3_origin_config", AT_MOST_ONE),
        ("default_cache_behavior", ONE),
        ("restrictions", ONE),
        ("restrictions.geo_restriction", ONE),
        ("viewer_certificate", ONE),
    ] {
        checks::count(config, path, &allowed)?;
    }
    for origin in checks::blocks(config, "origin") {
        checks::exclusive(origin, "custom_origin_config", "s3_origin_config")?;
    }
    let behaviors = ["default_cache_behavior", "ordered_cache_behavior"];
    behaviors.iter().flat_map(|name| checks::blocks(config, name)).try_for_each(behavior::validate)
}

pub fn disabled(live: &Xml) -> Xml {
    Edit::of(CONFIG, live, ORDER).set("Enabled", false).done()
}

impl Distribution {
    pub(super) fn config(&self, live: &Xml) -> Xml {
        let origins = self.origin.iter().map(|it| it.write(live.items("Origins/Items")));
        let mut origins: Vec<_> = origins.collect();
        origins.sort_by_key(|origin| origin.text("Id"));
        let paths = self.ordered_cache_behavior.iter();
        let paths = paths.map(|it| it.write(live.items("CacheBehaviors/Items")));
        let edit = Edit::of(CONFIG, live, ORDER)
            .or_put(Xml::leaf("CallerReference", &self.caller_reference))
            .put(counted_texts("Aliases", "CNAME", &self.aliases))
            .set("DefaultRootObject", &self.default_root_object)
            .put(counted("Origins", origins))
            .put(counted("CacheBehaviors", paths))
            .set("Comment", &self.comment)
            .set("PriceClass", &self.price_class)
            .set("Enabled", self.enabled)
            .set("WebACLId", &self.web_acl_id)
            .set("HttpVersion", &self.http_version)
            .set("IsIPV6Enabled", self.is_ipv6_enabled);
        (self.default_cache_behavior.iter().map(|it| it.write(live.at("DefaultCacheBehavior"))))
            .chain(self.viewer_certificate.iter().map(Certificate::write))
            .chain(self.restrictions.iter().map(Restrictions::write))
            .fold(edit, Edit::put)
            .done()
    }

    pub(super) fn with_config(self, live: &Xml) -> Self {
        let (origins, paths) = (live.items("Origins/Items"), live.items("CacheBehaviors/Items"));
        let certificate = live.at("ViewerCertificate");
        // AWS returns aliases in lower case, so keep the configured spelling.
        let spelt = |alias: String| {
            self.aliases.iter().find(|it| it.eq_ignore_ascii_case(&alias)).cloned().unwrap_or(alias)
        };
        Self {
            enabled: live.flag("Enabled"),
            comment: live.text("Comment"),
            aliases: live.texts::<Vec<_>>("Aliases/Items").into_iter().map(spelt).collect(),
            default_root_object: live.text("DefaultRootObject"),
            price_class: live.text("PriceClass"),
            http_version: live.text("HttpVersion").to_ascii_lowercase(),
            is_ipv6_enabled: live.flag("IsIPV6Enabled"),
            web_acl_id: live.text("WebACLId"),
            origin: origins.iter().map(|it| Origin::read(it, &self.origin)).collect(),
            default_cache_behavior: vec![Behavior::read(live.at("DefaultCacheBehavior"))],
            ordered_cache_behavior: paths.iter().map(PathBehavior::read).collect(),
            restrictions: vec![Restrictions::read(live.at("Restrictions"))],
            viewer_certificate: vec![Certificate::read(
                certificate,
                self.viewer_certificate.first(),
            )],
            ..self
        }
    }
}
