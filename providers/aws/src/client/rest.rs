//! CloudFront's API, which is REST with XML bodies and ETags.

use tfbox_sdk::http::{Request, Response};

use super::{Answer, Service, send, strange, xml_refusal};
use crate::Aws;
use crate::xml::Xml;

const VERSION: &str = "2020-05-31";

/// A builder for a CloudFront request.
#[must_use]
pub struct Rest {
    action: &'static str,
    request: Request,
}

impl Aws {
    /// Starts a CloudFront request. `action` names the call in error messages.
    pub fn cloudfront(&self, action: &'static str, method: &str, target: &str) -> Rest {
        let target = format!("/{VERSION}/{target}");
        Rest { action, request: self.request(Service::CloudFront, method, &target) }
    }
}

impl Rest {
    pub fn if_match(self, etag: &str) -> Self {
        Self { request: self.request.header("if-match", etag), ..self }
    }

    pub fn body(self, body: &Xml) -> Self {
        let document = body.document(&format!("http://cloudfront.amazonaws.com/doc/{VERSION}/"));
        Self {
            request: self.request.header("content-type", "application/xml").body(document),
            ..self
        }
    }

    pub fn send(&self) -> Answer<Response> {
        send(self.action, &self.request, xml_refusal)
    }

    /// Sends the request and returns the response's XML document and ETag.
    pub fn fetch(&self) -> Answer<(Xml, String)> {
        let response = self.send()?;
        let reply = Xml::parse(&response.text()).ok_or_else(|| strange(self.action, &response))?;
        Ok((reply, response.header("etag").unwrap_or_default().into()))
    }
}
