//! Opens a bucket with the `s3` backend's settings.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use object_store::ClientOptions;
use object_store::aws::{AmazonS3, AmazonS3Builder, AwsAuthorizer, AwsCredential};
use tfbox_runtime::aws::{Block, Executor};
use tfbox_runtime::policy::parse_duration;

use super::client::{Client, form};
use super::renewed::{Expiring, Renewed};
use super::{Settings, retries};

const WEB_IDENTITY: &str = "assume_role_with_web_identity.";

struct Aws {
    client: Client,
    block: Block,
    region: String,
    /// The settings from the environment and the profile, keyed by environment variable name.
    shared: BTreeMap<String, String>,
}

/// Returns the bucket and the key of a workspace's state.
pub fn state(settings: &Settings, workspace: &str) -> Option<(String, String)> {
    let prefix = settings.value("workspace_key_prefix").as_str().unwrap_or("env:");
    let key = match (workspace, settings.text("key")?) {
        ("default", key) => key,
        (_, key) => format!("{prefix}/{workspace}/{key}"),
    };
    Some((settings.text("bucket")?, key))
}

pub async fn open(bucket: &str, settings: &Settings) -> Result<AmazonS3> {
    let aws = Arc::new(Aws::new(settings)?);
    let endpoint = aws.endpoint("s3", "endpoints.s3 endpoint AWS_ENDPOINT_URL_S3 AWS_S3_ENDPOINT");
    let mut url = url::Url::parse(&endpoint).context("the endpoint of S3 is no URL")?;
    // A legacy bucket name may be an invalid host name, and a dot would not match the certificate.
    let is_a_label = bucket.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    let is_hosted = is_a_label && !settings.is_on("use_path_style force_path_style");
    let hosted = url.domain().filter(|_| is_hosted).map(|domain| format!("{bucket}.{domain}"));
    if let Some(host) = &hosted {
        url.set_host(Some(host))?;
    }
    let acl = settings.text("acl").map(|acl| anyhow::Ok(("x-amz-acl".parse()?, acl.parse()?)));
    let options =
        ClientOptions::new().with_default_headers(acl.into_iter().collect::<Result<_>>()?);
    let mut store = AmazonS3Builder::new()
        .with_bucket_name(bucket)
        .with_region(&aws.region)
        .with_endpoint(url.as_str().trim_end_matches('/'))
        .with_virtual_hosted_style_request(hosted.is_some())
        .with_client_options(options.with_allow_http(true))
        .with_http_connector(aws.client.clone())
        .with_retry(retries());
    // A bucket's policy may refuse an object that isn't encrypted as the state is.
    if settings.is_on("encrypt") {
        store = match settings.text("sse_customer_key AWS_SSE_CUSTOMER_KEY") {
            Some(key) => store.with_ssec_encryption(key),
            None => match settings.text("kms_key_id") {
                Some(id) => store.with_sse_kms_encryption(id),
                None => store.with_config("aws_server_side_encryption".parse()?, "AES256"),
            },
        };
    }
    Ok(store.with_credentials(Renewed::start(move || aws.clone().keys()).await?).build()?)
}

impl Aws {
    fn new(settings: &Settings) -> Result<Self> {
        let paths = |names: Vec<String>| Vec::from_iter(names.iter().map(|it| settings.path(it)));
        let mut credentials_files = settings.list("shared_credentials_files");
        credentials_files.extend(settings.text("shared_credentials_file"));
        let block = Block {
            access_key: settings.text("access_key"),
            secret_key: settings.text("secret_key"),
            token: settings.text("token"),
            profile: settings.text("profile"),
            credentials_files: paths(credentials_files),
            config_files: paths(settings.list("shared_config_files")),
        };
        let shared = BTreeMap::from_iter(block.variables());
        let region = settings.text("region").or(shared.get("AWS_REGION").cloned());
        let mut client = Client::new(settings);
        client.ca_bundle =
            settings.text("custom_ca_bundle").or(shared.get("AWS_CA_BUNDLE").cloned());
        Ok(Self { client, block, region: region.context("AWS_REGION is not set")?, shared })
    }

    fn endpoint(&self, service: &str, names: &str) -> String {
        let (settings, region) = (&self.client.settings, &self.region);
        let shared = |name: &str| self.shared.get(&format!("AWS_{}", name.to_uppercase())).cloned();
        let named = settings.text(names).or(shared(&format!("endpoint_url_{service}")));
        match named.or(shared("endpoint_url")) {
            Some(url) if url.contains("://") => return url,
            Some(host) => return format!("https://{host}"),
            None => {}
        }
        let is_on = |name| settings.is_on(name) || shared(name).is_some();
        let fips = if is_on("use_fips_endpoint") { "-fips" } else { "" };
        let is_dual = is_on("use_dualstack_endpoint") && service == "s3";
        let domain = match region.split('-').next() {
            Some("cn") => "amazonaws.com.cn",
            Some("eusc") => "amazonaws.eu",
            _ => "amazonaws.com",
        };
        format!(
            "https://{service}{fips}.{}{region}.{domain}",
            if is_dual { "dualstack." } else { "" }
        )
    }

    async fn keys(self: Arc<Self>) -> Result<Expiring<AwsCredential>> {
        let settings = &self.client.settings;
        let own = if settings.value(WEB_IDENTITY.trim_end_matches('.')).is_null() {
            let keys = self.block.keys(&*self).await.map_err(|problem| anyhow!(problem))?;
            (
                AwsCredential { key_id: keys.id, secret_key: keys.secret, token: keys.token },
                keys.expires,
            )
        } else {
            self.assume_web_role().await?
        };
        let block =
            if settings.text("assume_role.role_arn").is_some() { "assume_role." } else { "" };
        if settings.text(&format!("{block}role_arn")).is_none() {
            return Ok(own);
        }
        self.ask_sts("AssumeRole", self.role(block)?, Some(&own.0)).await
    }

    async fn assume_web_role(&self) -> Result<Expiring<AwsCredential>> {
        let token = self.client.settings.text_or_file(
            &format!("{WEB_IDENTITY}web_identity_token AWS_WEB_IDENTITY_TOKEN"),
            &format!("{WEB_IDENTITY}web_identity_token_file AWS_WEB_IDENTITY_TOKEN_FILE"),
        )?;
        let mut fields = self.role(WEB_IDENTITY)?;
        fields.insert("WebIdentityToken".into(), token.context("there is no web identity token")?);
        self.ask_sts("AssumeRoleWithWebIdentity", fields, None).await
    }

    /// Returns the STS request's fields, from the settings whose names start with `block`. Some of
    /// the legacy top-level settings have an `assume_role_` prefix instead.
    fn role(&self, block: &str) -> Result<BTreeMap<String, String>> {
        let (settings, long) =
            (&self.client.settings, if block.is_empty() { "assume_role_" } else { block });
        let mut fields = BTreeMap::from([("RoleSessionName".to_owned(), "tfbox".to_owned())]);
        let mut add =
            |name: &str, value: Option<String>| fields.extend(value.map(|it| (name.into(), it)));
        let web = |name| if block == WEB_IDENTITY { name } else { "" };
        add("RoleArn", settings.text(&format!("{block}role_arn {}", web("AWS_ROLE_ARN"))));
        let session = format!("{block}session_name {}", web("AWS_ROLE_SESSION_NAME"));
        add("RoleSessionName", settings.text(&session));
        add("ExternalId", settings.text(&format!("{block}external_id")));
        add("SourceIdentity", settings.text(&format!("{block}source_identity")));
        add("Policy", settings.text(&format!("{long}policy")));
        let duration = settings.text(&format!("{block}duration")).map(|it| parse_duration(&it));
        add("DurationSeconds", duration.transpose()?.map(|it| it.as_secs().to_string()));
        for (arn, n) in settings.list(&format!("{long}policy_arns")).into_iter().zip(1..) {
            add(&format!("PolicyArns.member.{n}.arn"), Some(arn));
        }
        let tags = settings.value(&format!("{long}tags")).as_object().into_iter().flatten();
        for ((key, value), n) in tags.zip(1..) {
            add(&format!("Tags.member.{n}.Key"), Some(key.clone()));
            add(&format!("Tags.member.{n}.Value"), value.as_str().map(Into::into));
        }
        for (key, n) in settings.list(&format!("{long}transitive_tag_keys")).into_iter().zip(1..) {
            add(&format!("TransitiveTagKeys.member.{n}"), Some(key));
        }
        Ok(fields)
    }

    async fn ask_sts(
        &self,
        action: &str,
        fields: BTreeMap<String, String>,
        signer: Option<&AwsCredential>,
    ) -> Result<Expiring<AwsCredential>> {
        let url = self
            .endpoint("sts", "endpoints.sts sts_endpoint AWS_ENDPOINT_URL_STS AWS_STS_ENDPOINT");
        let fields = fields.iter().map(|(name, value)| (&**name, &**value));
        let mut request =
            form(&url, fields.chain([("Action", action), ("Version", "2011-06-15")]))?;
        if let Some(keys) = signer {
            let region = self.client.settings.text("sts_region").unwrap_or(self.region.clone());
            let mut signed = request.clone().map(Into::into);
            AwsAuthorizer::new(keys, "sts", &region).try_authorize(&mut signed, None)?;
            *request.headers_mut() = signed.into_parts().0.headers;
        }
        let reply = self.client.fetch(request, false).await.context("can't assume the role")?;
        let reply = roxmltree::Document::parse(str::from_utf8(&reply)?)?;
        let field = |name: &str| {
            let text =
                reply.descendants().find(|it| it.has_tag_name(name)).and_then(|it| it.text());
            text.map(|it| it.trim().to_owned()).with_context(|| format!("STS gave no {name}"))
        };
        let keys = AwsCredential {
            key_id: field("AccessKeyId")?,
            secret_key: field("SecretAccessKey")?,
            token: Some(field("SessionToken")?),
        };
        Ok((keys, Some(humantime::parse_rfc3339_weak(&field("Expiration")?)?)))
    }
}

impl Executor for Aws {
    fn send(
        &self,
        request: http::Request<Bytes>,
        nearby: bool,
    ) -> BoxFuture<'_, Result<http::Response<Bytes>, String>> {
        let settings = &self.client.settings;
        let is_elsewhere = settings.text("ec2_metadata_service_endpoint").is_some();
        if request.uri().path().starts_with("/latest/")
            && (is_elsewhere || settings.is_on("skip_metadata_api_check"))
        {
            return std::future::ready(
                Err("the backend's settings turn it off, or move it".into()),
            )
            .boxed();
        }
        self.client.send(request, nearby).map(|it| it.map_err(|cause| format!("{cause:#}"))).boxed()
    }

    fn run<'a>(&'a self, line: &'a str) -> BoxFuture<'a, Result<String, String>> {
        let run = async move { self.client.settings.run("/bin/sh", &["-c", line]).await };
        run.map(|it| it.map_err(|cause| format!("{cause:#}"))).boxed()
    }
}
