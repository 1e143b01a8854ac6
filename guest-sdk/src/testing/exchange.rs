use std::fmt;

use super::Json;
use crate::http::{Error, ErrorKind, Request, Response, find_header};

/// A request that the provider must send, and the response to it. The default is an empty 200.
#[derive(Clone, Debug)]
#[must_use = "give it to `Harness::expect`"]
pub struct Exchange {
    method: String,
    target: String,
    headers: Vec<(String, String)>,
    body: Body,
    reply: Response,
    failure: Option<ErrorKind>,
}

#[derive(Clone, Debug)]
enum Body {
    Any,
    Bytes(Vec<u8>),
    Json(Json),
}

impl Exchange {
    /// `target` is a whole URL, or a path with its query.
    pub fn new(method: &str, target: &str) -> Self {
        Self {
            method: method.into(),
            target: target.into(),
            headers: Vec::new(),
            body: Body::Any,
            reply: Response { status: 200, headers: Vec::new(), body: Vec::new() },
            failure: None,
        }
    }

    /// The request must have this header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// The request must have exactly this body.
    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: Body::Bytes(body.into()), ..self }
    }

    /// The request's body must equal this JSON, ignoring formatting.
    pub fn json(self, body: Json) -> Self {
        Self { body: Body::Json(body), ..self }
    }

    /// Answers with this status and body.
    pub fn reply(mut self, status: u16, body: impl Into<Vec<u8>>) -> Self {
        (self.reply.status, self.reply.body) = (status, body.into());
        self
    }

    /// Answers with this status and JSON.
    pub fn reply_json(self, status: u16, body: Json) -> Self {
        self.reply(status, body.to_string()).reply_header("content-type", "application/json")
    }

    /// Adds a header to the answer.
    pub fn reply_header(mut self, name: &str, value: &str) -> Self {
        self.reply.headers.push((name.to_ascii_lowercase(), value.into()));
        self
    }

    /// Gives the provider an error instead of an answer.
    pub fn fail(self, kind: ErrorKind) -> Self {
        Self { failure: Some(kind), ..self }
    }

    pub(super) fn mismatch(&self, request: &Request, path: &str) -> Option<String> {
        if request.method != self.method || ![path, &request.url].contains(&&*self.target) {
            return Some(format!("the script has {self} next"));
        }
        for (name, value) in &self.headers {
            let sent = find_header(&request.headers, name);
            if sent != Some(value) {
                return Some(format!("its {name} header is {sent:?}, not {value:?}"));
            }
        }
        let wanted = match &self.body {
            Body::Bytes(bytes) if *bytes != request.body => String::from_utf8_lossy(bytes).into(),
            Body::Json(json)
                if serde_json::from_slice(&request.body).ok().as_ref() != Some(json) =>
            {
                json.to_string()
            }
            _ => return None,
        };
        Some(format!("its body is `{}`, not `{wanted}`", String::from_utf8_lossy(&request.body)))
    }

    pub(super) fn answer(self, request: &Request) -> Result<Response, Error> {
        match self.failure {
            Some(kind) => Err(Error::new(kind, request, "the script says so")),
            None => Ok(self.reply),
        }
    }
}

impl fmt::Display for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.target)
    }
}
