//! Gets a role's keys from the Security Token Service.

use std::path::PathBuf;
use std::time::SystemTime;

use aws_credential_types::Credentials;
use bytes::Bytes;
use http::header;
use url::form_urlencoded::Serializer;

use super::keys::Keys;
use super::profiles::Profile;
use super::{WEB_TOKEN_FILE, usual_region, variable};
use crate::credentials::sign;
use crate::mask::Secrets;
use crate::operation::Operation;
use crate::policy::Origin;
use crate::policy::credentials::{Aws, Source};
use crate::{gateway, text};

pub(super) struct Role {
    arn: String,
    session_name: Option<String>,
    external_id: Option<String>,
    seconds: Option<String>,
    region: String,
}

impl Role {
    pub(super) fn from_variables(aws: &Aws) -> Result<Self, String> {
        let arn = variable("AWS_ROLE_ARN").ok_or_else(|| {
            format!("the variable {WEB_TOKEN_FILE} is set, and AWS_ROLE_ARN is not")
        })?;
        Ok(Self {
            region: region(aws, None, &arn),
            arn,
            session_name: variable("AWS_ROLE_SESSION_NAME"),
            external_id: None,
            seconds: None,
        })
    }

    pub(super) fn of(profile: &Profile, aws: &Aws) -> Option<Self> {
        let arn = profile.get("role_arn")?;
        Some(Self {
            region: region(aws, profile.get("region"), &arn),
            arn,
            session_name: profile.get("role_session_name"),
            external_id: profile.get("external_id"),
            seconds: profile.get("duration_seconds"),
        })
    }

    pub(super) async fn assume(
        &self,
        keys: &Credentials,
        operation: &Operation,
    ) -> Result<Credentials, String> {
        let external_id = self.external_id.as_deref().map(|id| ("ExternalId", id));
        let (mut head, body) = self.request("AssumeRole", external_id)?.into_parts();
        let scope = Aws {
            service: Some("sts".into()),
            region: Some(self.region.clone()),
            ..Aws::default()
        };
        let origin =
            Origin::of(&head.uri).map_err(|problem| format!("STS's URL is no use: {problem}"))?;
        let line = (&head.method, &origin, head.uri.path());
        sign((&scope, keys), line, &mut head.headers, &body, SystemTime::now())?;
        let request = http::Request::from_parts(head, body);
        self.send(request, keys.session_token().unwrap_or_default(), operation).await
    }

    pub(super) async fn assume_with_token(
        &self,
        file: PathBuf,
        operation: &Operation,
    ) -> Result<Credentials, String> {
        let token = Source::File(file).line(operation).await?;
        let field = Some(("WebIdentityToken", token.as_str()));
        self.send(self.request("AssumeRoleWithWebIdentity", field)?, &token, operation).await
    }

    fn request(
        &self,
        action: &str,
        field: Option<(&str, &str)>,
    ) -> Result<http::Request<Bytes>, String> {
        let form = Serializer::new(String::new())
            .extend_pairs([("Action", action), ("Version", "2011-06-15"), ("RoleArn", &self.arn)])
            .append_pair("RoleSessionName", self.session_name.as_deref().unwrap_or("tfbox"))
            .extend_pairs(self.seconds.as_deref().map(|seconds| ("DurationSeconds", seconds)))
            .extend_pairs(field)
            .finish();
        let named = variable("AWS_ENDPOINT_URL_STS").or_else(|| variable("AWS_ENDPOINT_URL"));
        http::Request::post(named.map_or_else(|| endpoint(&self.region), Ok)?)
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
            .body(form.into())
            .map_err(|cause| format!("STS's URL is no use: {cause}"))
    }

    /// `secret` is the part of the request that an error must not quote.
    async fn send(
        &self,
        request: http::Request<Bytes>,
        secret: &str,
        operation: &Operation,
    ) -> Result<Credentials, String> {
        let failed = |problem| format!("the role {} can't be assumed: {problem}", self.arn);
        let reply = gateway::send_own(operation, request).await.map_err(failed)?;
        let body = text::decode(reply.body());
        let document = roxmltree::Document::parse(body.trim()).ok();
        let field = |name: &str| {
            let node = document.as_ref()?.descendants().find(|it| it.tag_name().name() == name)?;
            Some(node.text()?.trim().to_owned())
        };
        if let Some((access_key_id, secret_access_key)) =
            field("AccessKeyId").zip(field("SecretAccessKey"))
        {
            let (session_token, expiration) = (field("SessionToken"), field("Expiration"));
            return Keys { access_key_id, secret_access_key, session_token, expiration }.checked();
        }
        let said = ["Code", "Message"].into_iter().filter_map(field);
        let said = String::from_iter(said.map(|part| format!(": {part}")));
        let mut sent = Secrets::default();
        sent.add_with_base64(secret);
        let said = sent.starred(said.as_bytes()).unwrap_or(said.into());
        let said = text::line(&String::from_utf8_lossy(&said), 400);
        Err(failed(format!("STS answered {}{said}", reply.status())))
    }
}

/// Any region of the role's partition will do.
fn region(aws: &Aws, of_profile: Option<String>, arn: &str) -> String {
    let fallback = match arn.split(':').nth(1) {
        Some("aws-cn") => "cn-north-1",
        Some("aws-us-gov") => "us-gov-west-1",
        _ => "us-east-1",
    };
    aws.region.clone().or_else(usual_region).or(of_profile).unwrap_or(fallback.into())
}

/// A checkout may choose the region, so it must not be able to spell another host, such as a bucket.
fn endpoint(region: &str) -> Result<String, String> {
    let parts = Vec::from_iter(region.split('-'));
    let is_word = |part: &&str| part.bytes().all(|byte| byte.is_ascii_lowercase());
    match parts.split_last() {
        Some((number, words @ [area, _, ..]))
            if words.iter().all(is_word) && number.parse::<u8>().is_ok() =>
        {
            let country = if *area == "cn" { ".cn" } else { "" };
            Ok(format!("https://sts.{region}.amazonaws.com{country}/"))
        }
        _ => Err(format!("{region:?} is not an AWS region")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_regions_name_makes_an_endpoint() {
        assert_eq!(endpoint("us-gov-west-1").unwrap(), "https://sts.us-gov-west-1.amazonaws.com/");
        assert_eq!(endpoint("cn-north-1").unwrap(), "https://sts.cn-north-1.amazonaws.com.cn/");
        for region in ["", "s3", "s3-us-west-2", "compute-1", "a.test/us-east-1"] {
            assert!(endpoint(region).is_err(), "{region}");
        }
    }
}
