use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::{
    ARN, CloudFront, Refusal, Served, check_etag, element, inside, insides, parameter, shapes,
};
use crate::{Reply, Request};

/// How long a change takes to reach the edge locations.
const DEPLOYMENT: Duration = Duration::from_millis(150);

/// Elements that are optional in a create but required in an update: the name, the default
/// contents, and the element that follows.
const DEFAULTS: [(&str, &str, &str); 2] = [
    ("CustomErrorResponses", "<Quantity>0</Quantity>", "<Comment>"),
    ("Logging", "<Enabled>false</Enabled><Bucket></Bucket><Prefix></Prefix>", "<PriceClass>"),
];

pub(super) struct Distribution {
    id: String,
    etag: String,
    /// The contents of `DistributionConfig`.
    pub config: String,
    /// The configuration that edge locations serve until the change is deployed.
    previous: String,
    changed: Instant,
    tags: BTreeMap<String, String>,
}

impl Distribution {
    pub fn uses(&self, function: &str) -> bool {
        let has_it = |config: &str| insides(config, "FunctionARN").contains(&function);
        has_it(&self.config) || !self.is_deployed() && has_it(&self.previous)
    }

    pub fn reply(&self, status: u16) -> Reply {
        let inside = self.head() + &element("DistributionConfig", &self.config);
        Reply::new(status, element("Distribution", &inside)).header("etag", &self.etag)
    }

    fn is_deployed(&self) -> bool {
        self.changed.elapsed() >= DEPLOYMENT
    }

    fn head(&self) -> String {
        let id = &self.id;
        element("Id", id)
            + &element("ARN", &format!("{ARN}:distribution/{id}"))
            + &element("Status", if self.is_deployed() { "Deployed" } else { "InProgress" })
            + &element("DomainName", &format!("{}.cloudfront.net", id.to_lowercase()))
    }
}

impl CloudFront {
    pub(super) fn distribution(&mut self, id: &str) -> Result<&mut Distribution, Refusal> {
        self.distributions.get_mut(id).ok_or(Refusal(404, "NoSuchDistribution", id.into()))
    }

    pub(super) fn create_distribution(&mut self, request: &Request) -> Served {
        let body = shapes::checked(request, "DistributionConfigWithTags")?;
        let mut config = inside(&body, "DistributionConfig").to_owned();
        self.check_references(&config)?;
        let reference = inside(&config, "CallerReference");
        if self.distributions.values().any(|it| inside(&it.config, "CallerReference") == reference)
        {
            return Err(Refusal(409, "DistributionAlreadyExists", "the reference is taken".into()));
        }
        for (name, default, next) in DEFAULTS {
            if insides(&config, name).is_empty() {
                config = config.replace(next, &(element(name, default) + next));
            }
        }
        let (id, etag, tags) = (self.fresh(), self.fresh(), tags(&body));
        let (previous, changed) = (String::new(), Instant::now());
        let made = Distribution { id: id.clone(), etag, config, previous, changed, tags };
        let reply = made.reply(201);
        self.distributions.insert(id, made);
        Ok(if std::mem::take(&mut self.drops_next_create) { Reply::disconnect() } else { reply })
    }

    /// Lists one distribution per page, so that a client must follow the markers.
    pub(super) fn list_distributions(&self, request: &Request) -> Reply {
        let marker = parameter(request, "Marker").unwrap_or_default();
        let mut rest = self.distributions.range(marker..).map(|(_, it)| it);
        let summary = rest.next().map(|it| {
            let config = it.config.split_once("</CallerReference>").unwrap().1;
            element("Items", &element("DistributionSummary", &(it.head() + config)))
        });
        let next = rest.next().map(|it| element("NextMarker", &it.id));
        let truncated = element("IsTruncated", &next.is_some().to_string());
        let page = next.unwrap_or_default() + &truncated + &summary.unwrap_or_default();
        Reply::new(200, element("DistributionList", &page))
    }

    pub(super) fn update_distribution(&mut self, id: &str, request: &Request) -> Served {
        let config = shapes::checked(request, "DistributionConfig")?;
        self.check_references(&config)?;
        let etag = self.fresh();
        let distribution = self.distribution(id)?;
        check_etag(request, &distribution.etag)?;
        if inside(&config, "CallerReference") != inside(&distribution.config, "CallerReference") {
            return Err(Refusal(400, "IllegalUpdate", "CallerReference can't change".into()));
        }
        if let Some((name, ..)) = DEFAULTS.iter().find(|it| insides(&config, it.0).is_empty()) {
            return Err(Refusal(400, "IllegalUpdate", format!("{name} is missing")));
        }
        distribution.previous = std::mem::replace(&mut distribution.config, config);
        (distribution.etag, distribution.changed) = (etag, Instant::now());
        Ok(distribution.reply(200))
    }

    pub(super) fn delete_distribution(&mut self, id: &str, request: &Request) -> Served {
        let distribution = self.distribution(id)?;
        check_etag(request, &distribution.etag)?;
        let after_logging = distribution.config.split_once("</Logging>").unwrap().1;
        if inside(after_logging, "Enabled") != "false" || !distribution.is_deployed() {
            return Err(Refusal(409, "DistributionNotDisabled", "it is not disabled".into()));
        }
        self.distributions.remove(id);
        Ok(Reply::empty(204))
    }

    pub(super) fn tagging(&mut self, request: &Request) -> Served {
        let arn = parameter(request, "Resource").unwrap_or_default();
        let id = arn.strip_prefix(&format!("{ARN}:distribution/")).unwrap_or_default();
        let held = &mut self.distribution(id)?.tags;
        match (request.method.as_str(), parameter(request, "Operation").as_deref()) {
            ("POST", Some("Tag")) => held.extend(tags(&shapes::checked(request, "Tags")?)),
            ("POST", Some("Untag")) => {
                let keys = shapes::checked(request, "TagKeys")?;
                held.retain(|key, _| !insides(&keys, "Key").contains(&key.as_str()));
            }
            ("GET", None) => {
                let tag = |(key, value): (&String, &String)| {
                    element("Tag", &(element("Key", key) + &element("Value", value)))
                };
                let items: String = held.iter().map(tag).collect();
                return Ok(Reply::new(200, element("Tags", &element("Items", &items))));
            }
            _ => return Err(Refusal(400, "InvalidArgument", "no such operation".into())),
        }
        Ok(Reply::empty(204))
    }

    fn check_references(&self, config: &str) -> Result<(), Refusal> {
        let origins = insides(inside(config, "Origins"), "Id");
        if let Some(id) = insides(config, "TargetOriginId").iter().find(|id| !origins.contains(id))
        {
            return Err(Refusal(404, "NoSuchOrigin", id.to_string()));
        }
        for arn in insides(config, "FunctionARN") {
            if !self.functions.values().any(|it| it.arn() == arn && it.live.is_some()) {
                return Err(Refusal(
                    400,
                    "InvalidFunctionAssociation",
                    format!("{arn} is not live"),
                ));
            }
        }
        Ok(())
    }
}

fn tags(xml: &str) -> BTreeMap<String, String> {
    let tags = insides(xml, "Tag").into_iter();
    tags.map(|tag| (inside(tag, "Key").into(), inside(tag, "Value").into())).collect()
}
