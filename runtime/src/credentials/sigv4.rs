//! Signs a request with AWS Signature Version 4.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    self, PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
    UriPathNormalizationMode,
};
use aws_sigv4::sign::v4::SigningParams;
use http::{HeaderMap, HeaderValue, Method, header};

use super::aws::usual_region;
use crate::policy::Origin;
use crate::policy::credentials::Aws;

/// Adds the signature to `headers`, in place of any that the guest made.
pub(crate) fn sign(
    (aws, keys): (&Aws, &Credentials),
    (method, origin, target): (&Method, &Origin, &str),
    headers: &mut HeaderMap,
    body: &[u8],
    time: SystemTime,
) -> Result<(), String> {
    let (service, region) = scope(aws, origin, headers)?;
    for own in ["authorization", "x-amz-date", "x-amz-security-token"] {
        headers.remove(own);
    }
    let mut settings = SigningSettings::default();
    if service == "s3" || service.starts_with("s3-") {
        headers.remove("x-amz-content-sha256");
        settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        settings.percent_encoding_mode = PercentEncodingMode::Single;
        settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
    }
    let failed = |cause: &dyn std::error::Error| format!("the request can't be signed: {cause}");
    let identity = keys.clone().into();
    let parameters = SigningParams::builder()
        .identity(&identity)
        .name(&service)
        .region(&region)
        .time(time)
        .settings(settings)
        .build()
        .map_err(|cause| failed(&cause))?;
    // A proxy takes its own header off, and the signer takes only text.
    let signed = headers.iter().filter(|(name, _)| *name != header::PROXY_AUTHORIZATION);
    let signed = signed.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    let url = format!("{origin}{target}");
    let output = SignableRequest::new(method.as_str(), url, signed, SignableBody::Bytes(body))
        .and_then(|request| http_request::sign(request, &parameters.into()))
        .map_err(|cause| failed(&cause))?;
    for added in output.into_parts().0.into_parts().0 {
        let mut value = HeaderValue::from_str(added.value()).map_err(|cause| failed(&cause))?;
        value.set_sensitive(true);
        headers.insert(added.name(), value);
    }
    Ok(())
}

/// The service and the region. The signature covers the host, so a guest gains nothing by naming
/// them, and only the guest knows them where one endpoint serves many services.
fn scope(aws: &Aws, origin: &Origin, headers: &HeaderMap) -> Result<(String, String), String> {
    let host = origin.host.to_string();
    let (service, region) = claimed(headers).or_else(|| of_host(&host)).unzip();
    let lacking = |key| format!("the host's name gives no AWS {key}: set aws.{key}");
    let service = aws.service.clone().or(service.map(Into::into));
    let region = aws.region.clone().or(region.map(Into::into)).or_else(usual_region);
    Ok((service.ok_or_else(|| lacking("service"))?, region.ok_or_else(|| lacking("region"))?))
}

/// From a guest's own `AWS4-HMAC-SHA256 Credential=KEY/DATE/REGION/SERVICE/aws4_request`.
fn claimed(headers: &HeaderMap) -> Option<(&str, &str)> {
    let value = headers.get(header::AUTHORIZATION)?.to_str().ok()?.strip_prefix("AWS4-")?;
    let mut parts = value.split_once("/aws4_request")?.0.rsplit('/').filter(|it| Aws::is_name(it));
    parts.next().zip(parts.next())
}

fn of_host(host: &str) -> Option<(&str, &str)> {
    let suffixes = [".amazonaws.com", ".amazonaws.com.cn", ".api.aws", ".on.aws"];
    let name = suffixes.into_iter().find_map(|suffix| host.strip_suffix(suffix))?;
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
        sign((&aws, &keys), (&Method::GET, &origin, target), &mut headers, b"", time).unwrap();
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
