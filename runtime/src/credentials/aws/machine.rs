//! The keys that AWS serves to a container or an instance for its own role.

use std::net::IpAddr;

use aws_credential_types::Credentials;
use bytes::Bytes;
use http::request::Builder;
use http::{Request, header};

use super::{keys, variable};
use crate::operation::Operation;
use crate::policy::Origin;
use crate::policy::credentials::{AWS_CONTAINER_TOKEN, Source};
use crate::{gateway, text};

pub(super) const TOKEN_FILE: &str = "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE";
pub(super) const NO_CONTAINER: &str = "no AWS_CONTAINER_CREDENTIALS_* variable is set";

/// Those of ECS, and of EKS's pod identity agent.
const CONTAINER_ADDRESSES: [&str; 3] = ["169.254.170.2", "169.254.170.23", "fd00:ec2::23"];

/// `None` if no variable says that this is such a container.
pub(super) async fn container(operation: &Operation) -> Result<Option<Credentials>, String> {
    let relative = variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    let relative = relative.map(|path| format!("http://{}{path}", CONTAINER_ADDRESSES[0]));
    let Some(url) = relative.or_else(|| variable("AWS_CONTAINER_CREDENTIALS_FULL_URI")) else {
        return Ok(None);
    };
    if !may_serve_a_container(&url) {
        return Err(
            "the URL in AWS_CONTAINER_CREDENTIALS_* must be https, or lead to loopback or \
                    to the address of ECS or EKS"
                .into(),
        );
    }
    let mut request = Request::get(url);
    let token = match variable(TOKEN_FILE) {
        Some(file) => Some(Source::File(file.into())),
        None => variable(AWS_CONTAINER_TOKEN).map(|_| Source::Variable(AWS_CONTAINER_TOKEN.into())),
    };
    if let Some(token) = token {
        request = request.header(header::AUTHORIZATION, token.line(operation).await?);
    }
    let failed = |problem| format!("the container's credentials endpoint failed: {problem}");
    let json = fetch(request, operation).await.map_err(failed)?;
    keys::from_json(json.as_bytes(), "the container's credentials endpoint gave").map(Some)
}

/// Version 2 only, in which every request needs a session's token.
pub(super) async fn instance(operation: &Operation) -> Result<Credentials, String> {
    let is = |name, value| variable(name).is_some_and(|it| it.eq_ignore_ascii_case(value));
    if is("AWS_EC2_METADATA_DISABLED", "true") {
        return Err("AWS_EC2_METADATA_DISABLED turns instance metadata off".into());
    }
    let usual = match is("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", "ipv6") {
        true => "http://[fd00:ec2::254]",
        false => "http://169.254.169.254",
    };
    let base = variable("AWS_EC2_METADATA_SERVICE_ENDPOINT").unwrap_or(usual.into());
    let base = base.trim_end_matches('/');
    let json = async {
        let session = Request::put(format!("{base}/latest/api/token"))
            .header("x-aws-ec2-metadata-token-ttl-seconds", "60");
        let token = fetch(session, operation).await?;
        let get = |role: &str| {
            Request::get(format!("{base}/latest/meta-data/iam/security-credentials/{role}"))
                .header("x-aws-ec2-metadata-token", &token)
        };
        let roles = fetch(get(""), operation).await?;
        fetch(get(roles.lines().next().unwrap_or_default()), operation).await
    };
    let json = json.await.map_err(|problem| format!("instance metadata failed: {problem}"))?;
    keys::from_json(json.as_bytes(), "instance metadata gave")
}

async fn fetch(request: Builder, operation: &Operation) -> Result<String, String> {
    let request = request.body(Bytes::new()).map_err(|cause| cause.to_string())?;
    let reply = gateway::send_nearby(operation, request).await?;
    match reply.status() {
        status if status.is_success() => Ok(text::decode(reply.body()).trim().into()),
        status => Err(format!("it answered {status}")),
    }
}

/// The request holds a token, so it may not cross a network in the clear.
fn may_serve_a_container(url: &str) -> bool {
    let Some(origin) = url.parse().ok().and_then(|url| Origin::of(&url).ok()) else { return false };
    let is_near = |it: IpAddr| it.is_loopback() || CONTAINER_ADDRESSES.contains(&&*it.to_string());
    origin.https || origin.host.to_string() == "localhost" || origin.address().is_some_and(is_near)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_containers_token_crosses_no_network_in_the_clear() {
        for url in ["https://a.test/x", "http://localhost:1", "http://[fd00:ec2::23]/v1"] {
            assert!(may_serve_a_container(url), "{url}");
        }
        for url in ["http://a.test/x", "http://10.0.0.1", "http://169.254.170.2.a.test/", "x"] {
            assert!(!may_serve_a_container(url), "{url}");
        }
    }
}
