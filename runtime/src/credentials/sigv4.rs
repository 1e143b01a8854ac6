//! Signs a request with AWS Signature Version 4.

mod chunks;

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    self, PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
    UriPathNormalizationMode,
};
use aws_sigv4::sign::v4::{SigningParams, generate_signing_key};
use bytes::Bytes;
use http::uri::PathAndQuery;
use http::{HeaderMap, HeaderValue, Method, header};

use super::aws::usual_region;
use crate::policy::credentials::Aws;
use crate::policy::{AWS_SUFFIXES, Origin};

const CONTENT_HASH: &str = "x-amz-content-sha256";
const S3_SESSION_TOKEN: &str = "x-amz-s3session-token";

/// The fields that make a URL a presigned one.
const PRESIGNED: [&str; 7] = [
    "X-Amz-Algorithm",
    "X-Amz-Credential",
    "X-Amz-Date",
    "X-Amz-Expires",
    "X-Amz-Security-Token",
    "X-Amz-Signature",
    "X-Amz-SignedHeaders",
];

pub(crate) type Parts<'a> = (&'a Method, &'a Origin, &'a PathAndQuery, &'a HeaderMap);

/// A request, and what the guest's own signature on it says.
pub(crate) struct Signing<'a> {
    parts: Parts<'a>,
    /// The access key id, if the header or the URL has a complete or partial signature.
    pub(crate) key_id: Option<String>,
    /// False for a partial signature, which names only a region and a service, and no identity.
    pub(crate) is_signed: bool,
    /// The signature's service and region.
    scope: Option<(String, String)>,
    is_multi_region: bool,
}

impl<'a> Signing<'a> {
    /// Parses a presigned URL, or a header such as
    /// `AWS4-HMAC-SHA256 Credential=KEY/DATE/REGION/SERVICE/aws4_request, …`.
    pub(crate) fn of(parts @ (_, _, target, headers): Parts<'a>) -> Self {
        let field = |name| {
            let mut fields =
                url::form_urlencoded::parse(target.query().unwrap_or_default().as_bytes());
            fields.find(|(field, _)| field == name).map(|(_, value)| value.into_owned())
        };
        let value =
            headers.get(header::AUTHORIZATION).and_then(|it| it.to_str().ok()).unwrap_or_default();
        let in_header = value
            .strip_prefix("AWS4-")
            .map(|rest| rest.split_once("Credential=").map_or("", |it| it.1));
        let credential = in_header
            .map(Into::into)
            .or_else(|| field("X-Amz-Credential"))
            .or_else(|| field("AWSAccessKeyId"));
        let words = Vec::from_iter(credential.iter().flat_map(|it| it.split(['/', ','])));
        let scope = match words.iter().position(|it| *it == "aws4_request").map(|end| &words[..end])
        {
            Some([.., region, service]) if Aws::is_name(region) && Aws::is_name(service) => {
                Some((service.to_string(), region.to_string()))
            }
            _ => None,
        };
        Self {
            parts,
            key_id: words.first().map(|id| id.to_string()),
            is_signed: in_header.is_none() || value.contains("Signature="),
            scope,
            is_multi_region: value.starts_with("AWS4-ECDSA"),
        }
    }

    /// Returns the service to sign for. The guest may name it, since the signature covers the
    /// service and a wrong one gains nothing. Only the guest knows it when one endpoint serves many
    /// services.
    pub(crate) fn service(&self, aws: &Aws) -> Option<String> {
        aws.service.clone().or_else(|| Some(self.claimed_or_of_host()?.0))
    }

    fn claimed_or_of_host(&self) -> Option<(String, String)> {
        let host = self.parts.1.host.to_string();
        self.scope
            .clone()
            .or_else(|| of_host(&host).map(|(service, region)| (service.into(), region.into())))
    }

    /// Returns the target, headers and body with the host's signature in place of the guest's.
    pub(crate) fn sign(
        &self,
        (aws, keys): (&Aws, &Credentials),
        body: &Bytes,
        time: SystemTime,
    ) -> Result<(PathAndQuery, HeaderMap, Bytes), String> {
        if self.is_multi_region {
            return Err("the request needs Signature Version 4A, which tfbox can't make".into());
        }
        let lacking = |key| format!("the host's name gives no AWS {key}: set aws.{key}");
        let service = self.service(aws).ok_or_else(|| lacking("service"))?;
        let region =
            aws.region.clone().or_else(|| Some(self.claimed_or_of_host()?.1)).or_else(usual_region);
        let region = region.ok_or_else(|| lacking("region"))?;
        let (method, origin, target, headers) = self.parts;
        let (target, mut headers) = (without_presigning(target), headers.clone());

        let mut settings = SigningSettings::default();
        if headers.remove(S3_SESSION_TOKEN).is_some() {
            settings.session_token_name_override = Some(S3_SESSION_TOKEN);
        }
        for own in ["authorization", "x-amz-date", "x-amz-security-token"] {
            headers.remove(own);
        }
        let is_s3 = service == "s3" || service == "s3express" || service.starts_with("s3-");
        if is_s3 {
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        }
        let own_hash = headers.remove(CONTENT_HASH);
        if is_s3 || own_hash.is_some() {
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        }
        // Keep the guest's `STREAMING-` or unsigned marker, which also describes the body's
        // framing.
        let form = own_hash.as_ref().and_then(|value| value.to_str().ok());
        let form = form.filter(|it| it.starts_with("STREAMING-") || *it == "UNSIGNED-PAYLOAD");
        let signable =
            form.map_or(SignableBody::Bytes(body), |form| SignableBody::Precomputed(form.into()));

        let failed =
            |cause: &dyn std::error::Error| format!("the request can't be signed: {cause}");
        let identity = keys.clone().into();
        let parameters =
            SigningParams::builder().identity(&identity).name(&service).region(&region);
        let parameters =
            parameters.time(time).settings(settings).build().map_err(|cause| failed(&cause))?;
        // A proxy strips its own header, and the signer accepts only text values.
        let signed = headers.iter().filter(|(name, _)| *name != header::PROXY_AUTHORIZATION);
        let signed = signed.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let (instructions, seed) =
            SignableRequest::new(method.as_str(), format!("{origin}{target}"), signed, signable)
                .and_then(|request| http_request::sign(request, &parameters.into()))
                .map_err(|cause| failed(&cause))?
                .into_parts();
        for added in instructions.into_parts().0 {
            let mut value = HeaderValue::from_str(added.value()).map_err(|cause| failed(&cause))?;
            value.set_sensitive(true);
            headers.insert(added.name(), value);
        }
        if !form.is_some_and(|form| form.starts_with("STREAMING-AWS4-HMAC-SHA256-PAYLOAD")) {
            return Ok((target, headers, body.clone()));
        }
        let date = headers.get("x-amz-date").and_then(|it| it.to_str().ok()).unwrap_or_default();
        let context = format!("{date}\n{date:.8}/{region}/{service}/aws4_request");
        let key = generate_signing_key(keys.secret_access_key(), time, &region, &service);
        let body = chunks::signed(body, key.as_ref(), &context, &seed)
            .ok_or("its body is not in signed chunks, as its header says")?;
        Ok((target, headers, body.into()))
    }
}

fn without_presigning(target: &PathAndQuery) -> PathAndQuery {
    let Some(query) = target.query().filter(|query| query.contains("X-Amz-Credential=")) else {
        return target.clone();
    };
    let is_kept = |field: &&str| !PRESIGNED.contains(&field.split('=').next().unwrap_or_default());
    let rest =
        format!("{}?{}", target.path(), Vec::from_iter(query.split('&').filter(is_kept)).join("&"));
    rest.trim_end_matches('?').parse().unwrap_or_else(|_| target.clone())
}

fn of_host(host: &str) -> Option<(&str, &str)> {
    let name =
        AWS_SUFFIXES.into_iter().chain([".on.aws"]).find_map(|suffix| host.strip_suffix(suffix))?;
    let mut labels = name.rsplit('.').filter(|label| !["dualstack", "vpce"].contains(label));
    let is_region = |label: &str| {
        label.matches('-').count() >= 2 && label.ends_with(|it: char| it.is_ascii_digit())
    };
    let (service, region) = match (labels.next()?, labels.next()) {
        (last, _) if last.starts_with("s3-") && is_region(&last[3..]) => ("s3", &last[3..]),
        (region, Some(service)) if is_region(region) => (service, region),
        ("us-gov", Some(service)) => (service, "us-gov-west-1"),
        (service @ ("es" | "aoss"), Some(region)) => (service, region),
        // A global service.
        (service, _) => (service, "us-east-1"),
    };
    let service = match service.trim_end_matches("-fips") {
        "email" => "ses",
        "lambda-url" => "lambda",
        "s3-control" | "s3-accesspoint" | "s3-accelerate" => "s3",
        service => service,
    };
    Some((service, region))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The signature of a GET in AWS's published test suite.
    fn signature(target: &str, token: Option<&str>) -> String {
        let secret = "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY";
        let keys = Credentials::new("AKIDEXAMPLE", secret, token.map(Into::into), None, "test");
        let aws = Aws { service: Some("service".into()), ..Aws::default() };
        let origin = Origin::of(&"https://example.amazonaws.com".parse().unwrap()).unwrap();
        let time = humantime::parse_rfc3339("2015-08-30T12:36:00Z").unwrap();
        let mut headers = HeaderMap::new();
        for forged in ["authorization", "x-amz-date", "x-amz-security-token"] {
            headers.insert(forged, HeaderValue::from_static("forged"));
        }
        let target = target.parse().unwrap();
        let signing = Signing::of((&Method::GET, &origin, &target, &headers));
        let (_, headers, _) = signing.sign((&aws, &keys), &Bytes::new(), time).unwrap();
        headers["authorization"].to_str().unwrap().split_once("Signature=").unwrap().1.into()
    }

    #[test]
    fn signatures_match_the_published_vectors() {
        let token = "6e86291e8372ff2a2260956d9b8aae1d763fbf315fa00fa31553b73ebf194267";
        assert_eq!(
            [
                signature("/", None),
                signature("/?Param2=value2&Param1=value1", None),
                signature("//example//", None),
                signature("/", Some(token)),
            ],
            [
                "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31",
                "b97d918cfa904a5beff61c982a1b6f458b799221646efd99d3219ec94cdf2500",
                "9a624bd73a37c9a373b5312afbebe7a714a789de108f0bdfe846570885f57e84",
                "07ec1639c89043aa0e3e2de82b96708f198cceab042d4a97044c66dd9f74e7f8",
            ]
        );
    }

    #[test]
    fn a_hosts_name_gives_its_service_and_region() {
        for (host, service, region) in [
            ("ec2.eu-west-1.amazonaws.com", "ec2", "eu-west-1"),
            ("ec2-fips.us-east-2.api.aws", "ec2", "us-east-2"),
            ("logs.cn-north-1.amazonaws.com.cn", "logs", "cn-north-1"),
            ("cloudfront.amazonaws.com", "cloudfront", "us-east-1"),
            ("iam.us-gov.amazonaws.com", "iam", "us-gov-west-1"),
            ("my-bucket-1.s3.amazonaws.com", "s3", "us-east-1"),
            ("a.b.s3.dualstack.ap-south-1.amazonaws.com", "s3", "ap-south-1"),
            ("a.s3-us-west-2.amazonaws.com", "s3", "us-west-2"),
            ("a.execute-api.eu-west-1.amazonaws.com", "execute-api", "eu-west-1"),
            ("search-a.eu-west-1.es.amazonaws.com", "es", "eu-west-1"),
        ] {
            assert_eq!(of_host(host), Some((service, region)), "{host}");
        }
        assert_eq!(of_host("ec2.eu-west-1.amazonaws.com.example"), None);
    }
}
