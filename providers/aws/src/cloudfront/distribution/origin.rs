use tfbox_sdk::{Model, Set};

use crate::cloudfront::edit::{Edit, counted, counted_texts};
use crate::xml::Xml;

const ORDER: &str = "Id DomainName OriginPath CustomHeaders S3OriginConfig CustomOriginConfig
    VpcOriginConfig ConnectionAttempts ConnectionTimeout ResponseCompletionTimeout OriginShield
    OriginAccessControlId";
const CUSTOM_ORDER: &str = "HTTPPort HTTPSPort OriginProtocolPolicy OriginSslProtocols
    OriginReadTimeout OriginKeepaliveTimeout IpAddressType OriginMtlsConfig OriginHttpVersion";
const S3_ORDER: &str = "OriginAccessIdentity OriginReadTimeout";

/// Where content comes from. With neither kind of block, it is a bucket.
#[derive(Model)]
pub struct Origin {
    origin_id: String,
    domain_name: String,
    #[tf(default = "")]
    origin_path: String,
    #[tf(default = "")]
    origin_access_control_id: String,
    #[tf(block)]
    custom_origin_config: Vec<Custom>,
    #[tf(block)]
    s3_origin_config: Vec<Bucket>,
}

#[derive(Model)]
struct Custom {
    http_port: u16,
    https_port: u16,
    origin_protocol_policy: String,
    origin_ssl_protocols: Set<String>,
}

#[derive(Model)]
struct Bucket {
    origin_access_identity: String,
}

impl Origin {
    pub fn read(live: &Xml, written: &[Self]) -> Self {
        let (origin_id, custom) = (live.text("Id"), live.at("CustomOriginConfig"));
        let custom = live.has("CustomOriginConfig").then(|| Custom {
            http_port: custom.number("HTTPPort"),
            https_port: custom.number("HTTPSPort"),
            origin_protocol_policy: custom.text("OriginProtocolPolicy"),
            origin_ssl_protocols: custom.texts("OriginSslProtocols/Items"),
        });
        let origin_access_identity = live.text("S3OriginConfig/OriginAccessIdentity");
        let had_block =
            written.iter().any(|it| it.origin_id == origin_id && !it.s3_origin_config.is_empty());
        let has_block =
            live.has("S3OriginConfig") && (had_block || !origin_access_identity.is_empty());
        Self {
            origin_id,
            domain_name: live.text("DomainName"),
            origin_path: live.text("OriginPath"),
            origin_access_control_id: live.text("OriginAccessControlId"),
            custom_origin_config: Vec::from_iter(custom),
            s3_origin_config: Vec::from_iter(
                has_block.then_some(Bucket { origin_access_identity }),
            ),
        }
    }

    pub fn write(&self, origins: &[Xml]) -> Xml {
        let new = Xml::default();
        let live = origins.iter().find(|it| it.text("Id") == self.origin_id).unwrap_or(&new);
        let edit = Edit::of("Origin", live, ORDER)
            .set("Id", &self.origin_id)
            .set("DomainName", &self.domain_name)
            .set("OriginPath", &self.origin_path)
            .or_put(counted("CustomHeaders", []))
            .set("OriginAccessControlId", &self.origin_access_control_id);
        let kind = match (self.custom_origin_config.first(), self.s3_origin_config.first()) {
            (None, None) if live.has("VpcOriginConfig") => return edit.done(),
            (Some(custom), _) => custom.write(live.at("CustomOriginConfig")),
            (None, bucket) => Edit::of("S3OriginConfig", live.at("S3OriginConfig"), S3_ORDER)
                .set("OriginAccessIdentity", bucket.map_or("", |it| &it.origin_access_identity))
                .done(),
        };
        let kinds = ["S3OriginConfig", "CustomOriginConfig", "VpcOriginConfig"];
        kinds.into_iter().fold(edit, Edit::remove).put(kind).done()
    }
}

impl Custom {
    fn write(&self, live: &Xml) -> Xml {
        Edit::of("CustomOriginConfig", live, CUSTOM_ORDER)
            .set("HTTPPort", self.http_port)
            .set("HTTPSPort", self.https_port)
            .set("OriginProtocolPolicy", &self.origin_protocol_policy)
            .put(counted_texts("OriginSslProtocols", "SslProtocol", &self.origin_ssl_protocols))
            .or_put(Xml::leaf("OriginReadTimeout", 30))
            .or_put(Xml::leaf("OriginKeepaliveTimeout", 5))
            .done()
    }
}
