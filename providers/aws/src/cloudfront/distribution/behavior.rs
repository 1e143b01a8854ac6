//! A distribution's cache behaviors: the default one, and those for path patterns.

use tfbox_sdk::value::Value;
use tfbox_sdk::{Model, Result, Set};

use crate::checks::{self, AT_MOST_ONE, ONE};
use crate::cloudfront::edit::{Edit, counted, counted_texts};
use crate::xml::Xml;

const ORDER: &str = "PathPattern TargetOriginId TrustedSigners TrustedKeyGroups
    ViewerProtocolPolicy AllowedMethods SmoothStreaming Compress LambdaFunctionAssociations
    FunctionAssociations FieldLevelEncryptionId RealtimeLogConfigArn CachePolicyId
    OriginRequestPolicyId ResponseHeadersPolicyId GrpcConfig ForwardedValues MinTTL DefaultTTL MaxTTL";
const FORWARDED_ORDER: &str = "QueryString Cookies Headers QueryStringCacheKeys";

const DAY: u64 = 86_400;
const YEAR: u64 = 365 * DAY;

/// Defines a cache behavior model. The two blocks differ only in `path_pattern`, and a model can't
/// include another model's fields.
macro_rules! behavior {
    ($name:ident $(, $path:ident)?) => {
        #[derive(Model)]
        pub struct $name {
            $($path: String,)?
            target_origin_id: String,
            viewer_protocol_policy: String,
            allowed_methods: Set<String>,
            cached_methods: Set<String>,
            #[tf(default = false)]
            compress: bool,
            #[tf(default = String::new())]
            cache_policy_id: String,
            #[tf(default = String::new())]
            origin_request_policy_id: String,
            #[tf(default = String::new())]
            response_headers_policy_id: String,
            #[tf(default = 0)]
            min_ttl: u64,
            #[tf(default = DAY)]
            default_ttl: u64,
            #[tf(default = YEAR)]
            max_ttl: u64,
            #[tf(block)]
            forwarded_values: Vec<Forwarded>,
            #[tf(block)]
            function_association: Set<Association>,
        }

        impl $name {
            pub fn read(live: &Xml) -> Self {
                // A cache policy sets its own TTLs, so the behavior's TTLs then have no effect.
                let is_legacy = live.text("CachePolicyId").is_empty();
                let ttl = |name| live.parsed(name).filter(|_| is_legacy);
                let forwarded = is_legacy.then(|| Forwarded::read(live.at("ForwardedValues")));
                let functions = live.items("FunctionAssociations/Items").iter();
                Self {
                    $($path: live.text("PathPattern"),)?
                    target_origin_id: live.text("TargetOriginId"),
                    viewer_protocol_policy: live.text("ViewerProtocolPolicy"),
                    allowed_methods: live.texts("AllowedMethods/Items"),
                    cached_methods: live.texts("AllowedMethods/CachedMethods/Items"),
                    compress: live.flag("Compress"),
                    cache_policy_id: live.text("CachePolicyId"),
                    origin_request_policy_id: live.text("OriginRequestPolicyId"),
                    response_headers_policy_id: live.text("ResponseHeadersPolicyId"),
                    min_ttl: ttl("MinTTL").unwrap_or(0),
                    default_ttl: ttl("DefaultTTL").unwrap_or(DAY),
                    max_ttl: ttl("MaxTTL").unwrap_or(YEAR),
                    forwarded_values: Vec::from_iter(forwarded),
                    function_association: functions.map(Association::read).collect(),
                }
            }

            fn edit(&self, name: &str, live: &Xml) -> Edit {
                let mut methods = counted_texts("AllowedMethods", "Method", &self.allowed_methods);
                methods.children.push(counted_texts("CachedMethods", "Method", &self.cached_methods));
                let functions = self.function_association.iter().map(Association::write);
                let edit = Edit::of(name, live, ORDER)
                    .set("TargetOriginId", &self.target_origin_id)
                    .set("ViewerProtocolPolicy", &self.viewer_protocol_policy)
                    .put(methods)
                    .or_put(Xml::leaf("SmoothStreaming", false))
                    .set("Compress", self.compress)
                    .or_put(counted("LambdaFunctionAssociations", []))
                    .put(counted("FunctionAssociations", functions))
                    .or_put(Xml::leaf("FieldLevelEncryptionId", ""))
                    .unless_empty("CachePolicyId", &self.cache_policy_id)
                    .unless_empty("OriginRequestPolicyId", &self.origin_request_policy_id)
                    .unless_empty("ResponseHeadersPolicyId", &self.response_headers_policy_id);
                let Some(forwarded) = self.forwarded_values.first() else {
                    let legacy = ["ForwardedValues", "MinTTL", "DefaultTTL", "MaxTTL"];
                    return legacy.into_iter().fold(edit, Edit::remove);
                };
                edit.put(forwarded.write(live.at("ForwardedValues")))
                    .set("MinTTL", self.min_ttl)
                    .set("DefaultTTL", self.default_ttl)
                    .set("MaxTTL", self.max_ttl)
            }
        }
    };
}

behavior!(Behavior);
behavior!(PathBehavior, path_pattern);

/// What goes to the origin, where there is no cache policy.
#[derive(Model)]
struct Forwarded {
    query_string: bool,
    #[tf(default = Set::default())]
    headers: Set<String>,
    #[tf(block)]
    cookies: Vec<Cookies>,
}

#[derive(Model)]
struct Cookies {
    forward: String,
    #[tf(default = Set::default())]
    whitelisted_names: Set<String>,
}

/// A function that runs on each request or response.
#[derive(Model)]
struct Association {
    event_type: String,
    function_arn: String,
}

pub fn validate(behavior: &Value) -> Result<()> {
    checks::count(behavior, "forwarded_values", &AT_MOST_ONE)?;
    checks::count(behavior, "forwarded_values.cookies", &ONE)?;
    let legacy = ["forwarded_values", "min_ttl", "default_ttl", "max_ttl"];
    legacy.iter().try_for_each(|name| checks::exclusive(behavior, "cache_policy_id", name))
}

impl Behavior {
    pub fn write(&self, live: &Xml) -> Xml {
        self.edit("DefaultCacheBehavior", live).done()
    }
}

impl PathBehavior {
    pub fn write(&self, behaviors: &[Xml]) -> Xml {
        let live = behaviors.iter().find(|it| it.text("PathPattern") == self.path_pattern);
        let edit = self.edit("CacheBehavior", live.unwrap_or(&Xml::default()));
        edit.set("PathPattern", &self.path_pattern).done()
    }
}

impl Forwarded {
    fn read(live: &Xml) -> Self {
        let forward = live.text("Cookies/Forward");
        let whitelisted_names = live.texts("Cookies/WhitelistedNames/Items");
        Self {
            query_string: live.flag("QueryString"),
            headers: live.texts("Headers/Items"),
            cookies: vec![Cookies { forward, whitelisted_names }],
        }
    }

    fn write(&self, live: &Xml) -> Xml {
        let cookies = self.cookies.iter().flat_map(|cookies| {
            let names = counted_texts("WhitelistedNames", "Name", &cookies.whitelisted_names);
            [Xml::leaf("Forward", &cookies.forward), names]
        });
        Edit::of("ForwardedValues", live, FORWARDED_ORDER)
            .set("QueryString", self.query_string)
            .put(Xml::parent("Cookies", cookies))
            .put(counted_texts("Headers", "Name", &self.headers))
            .or_put(counted("QueryStringCacheKeys", []))
            .done()
    }
}

impl Association {
    fn read(live: &Xml) -> Self {
        Self { event_type: live.text("EventType"), function_arn: live.text("FunctionARN") }
    }

    fn write(&self) -> Xml {
        let (arn, event) = (&self.function_arn, &self.event_type);
        Xml::parent(
            "FunctionAssociation",
            [Xml::leaf("FunctionARN", arn), Xml::leaf("EventType", event)],
        )
    }
}
