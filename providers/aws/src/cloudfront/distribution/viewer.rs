//! A distribution's geo restrictions and viewer certificate.

use tfbox_sdk::{Model, Set};

use crate::cloudfront::edit::{Edit, counted_texts};
use crate::xml::Xml;

const CERTIFICATE_ORDER: &str = "CloudFrontDefaultCertificate IAMCertificateId ACMCertificateArn
    SSLSupportMethod MinimumProtocolVersion";

#[derive(Model)]
pub struct Certificate {
    #[tf(default = false)]
    cloudfront_default_certificate: bool,
    #[tf(default = "")]
    acm_certificate_arn: String,
    #[tf(default = "")]
    iam_certificate_id: String,
    #[tf(default = "")]
    ssl_support_method: String,
    #[tf(default = "TLSv1")]
    minimum_protocol_version: String,
}

#[derive(Model)]
pub struct Restrictions {
    #[tf(block)]
    geo_restriction: Vec<Geo>,
}

#[derive(Model)]
struct Geo {
    restriction_type: String,
    #[tf(default = Set::default())]
    locations: Set<String>,
}

impl Certificate {
    pub fn read(live: &Xml, written: Option<&Self>) -> Self {
        let is_default = live.flag("CloudFrontDefaultCertificate");
        // With the default certificate, CloudFront returns "vip" and "TLSv1" whatever was sent.
        let (ssl_support_method, minimum_protocol_version) = match written {
            Some(it) if is_default => {
                (it.ssl_support_method.clone(), it.minimum_protocol_version.clone())
            }
            None if is_default => (String::new(), live.text("MinimumProtocolVersion")),
            _ => (live.text("SSLSupportMethod"), live.text("MinimumProtocolVersion")),
        };
        Self {
            cloudfront_default_certificate: is_default,
            acm_certificate_arn: live.text("ACMCertificateArn"),
            iam_certificate_id: live.text("IAMCertificateId"),
            ssl_support_method,
            minimum_protocol_version,
        }
    }

    pub fn write(&self) -> Xml {
        Edit::of("ViewerCertificate", &Xml::default(), CERTIFICATE_ORDER)
            .set("CloudFrontDefaultCertificate", self.cloudfront_default_certificate)
            .unless_empty("IAMCertificateId", &self.iam_certificate_id)
            .unless_empty("ACMCertificateArn", &self.acm_certificate_arn)
            .unless_empty("SSLSupportMethod", &self.ssl_support_method)
            .set("MinimumProtocolVersion", &self.minimum_protocol_version)
            .done()
    }
}

impl Restrictions {
    pub fn read(live: &Xml) -> Self {
        let restriction_type = live.text("GeoRestriction/RestrictionType");
        let locations = live.texts("GeoRestriction/Items");
        Self { geo_restriction: vec![Geo { restriction_type, locations }] }
    }

    pub fn write(&self) -> Xml {
        let write = |geo: &Geo| {
            let mut element = counted_texts("GeoRestriction", "Location", &geo.locations);
            element.children.insert(0, Xml::leaf("RestrictionType", &geo.restriction_type));
            element
        };
        Xml::parent("Restrictions", self.geo_restriction.iter().map(write))
    }
}
