//! The CloudWatch Logs API, which uses JSON for requests and responses.

use serde_json::Value;

use super::{Answer, Service, send, strange};
use crate::Aws;

impl Aws {
    pub fn logs(&self, action: &str, input: &Value) -> Answer<Value> {
        let request = self
            .request(Service::Logs, "POST", "/")
            .header("content-type", "application/x-amz-json-1.1")
            .header("x-amz-target", format!("Logs_20140328.{action}"))
            .body(input.to_string());
        let response = send(action, &request, refusal)?;
        if response.body.is_empty() {
            return Ok(Value::Null);
        }
        serde_json::from_str(&response.text()).map_err(|_| strange(action, &response))
    }
}

fn refusal(body: &str) -> Option<(String, String)> {
    let error: Value = serde_json::from_str(body).ok()?;
    let code = error["__type"].as_str()?.rsplit('#').next()?;
    let message = error["message"].as_str().or(error["Message"].as_str());
    Some((code.into(), message.unwrap_or_default().into()))
}
