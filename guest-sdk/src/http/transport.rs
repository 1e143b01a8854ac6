//! Sends one request and reads its response over `wasi:http`.

use std::time::Duration;

use wasip2::clocks::monotonic_clock;
use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    ErrorCode, Fields, FutureIncomingResponse, HeaderError, IncomingResponse, Method, OutgoingBody,
    OutgoingRequest, RequestOptions, Scheme, http_error_code,
};
use wasip2::io::poll::{Pollable, poll};
use wasip2::io::streams::StreamError;

use super::{Error, ErrorKind, Request, Response, Target, find_header};
use crate::host;

const READ_SIZE: u64 = 1 << 20;

pub(super) fn exchange(
    request: &Request,
    target: &Target,
    deadline: Option<Duration>,
) -> Result<Response, Error> {
    let head = head(request, target).map_err(|why| Error::new(ErrorKind::Invalid, request, why))?;
    let timer = deadline.map(|at| monotonic_clock::subscribe_instant(host::nanoseconds(at)));
    let exchange = Exchange { timer };
    exchange
        .run(head, request.silence.map(options), &request.body)
        .map_err(|code| Error::from_code(request, code))
}

fn head(request: &Request, target: &Target) -> Result<OutgoingRequest, String> {
    let headers = Fields::new();
    let append = |name: &str, value: &str| {
        headers.append(name, value.as_bytes()).map_err(|error| match error {
            HeaderError::Forbidden => format!("only the host may set the header {name:?}"),
            _ => format!("the header {name:?} has an invalid name or value"),
        })
    };
    for (name, value) in &request.headers {
        if !name.eq_ignore_ascii_case("content-length") {
            append(name, value)?;
        }
    }
    if !request.body.is_empty() || matches!(&*request.method, "POST" | "PUT" | "PATCH") {
        append("content-length", &request.body.len().to_string())?;
    }
    if let Some(credentials) = &target.credentials
        && find_header(&request.headers, "authorization").is_none()
    {
        append("authorization", credentials)?;
    }

    let head = OutgoingRequest::new(headers);
    let scheme = if target.is_https { Scheme::Https } else { Scheme::Http };
    head.set_method(&method(&request.method)).map_err(|()| "the method is not valid")?;
    head.set_scheme(Some(&scheme))
        .and_then(|()| head.set_authority(Some(&target.authority)))
        .and_then(|()| head.set_path_with_query(Some(&target.path_and_query())))
        .map_err(|()| "the URL is not valid")?;
    Ok(head)
}

fn options(silence: Duration) -> RequestOptions {
    let (options, limit) = (RequestOptions::new(), Some(host::nanoseconds(silence)));
    let set = options.set_first_byte_timeout(limit).and(options.set_between_bytes_timeout(limit));
    set.expect("the host supports both");
    options
}

fn method(name: &str) -> Method {
    match name {
        "GET" => Method::Get,
        "HEAD" => Method::Head,
        "POST" => Method::Post,
        "PUT" => Method::Put,
        "PATCH" => Method::Patch,
        "DELETE" => Method::Delete,
        "OPTIONS" => Method::Options,
        other => Method::Other(other.into()),
    }
}

struct Exchange {
    timer: Option<Pollable>,
}

impl Exchange {
    fn run(
        &self,
        head: OutgoingRequest,
        options: Option<RequestOptions>,
        content: &[u8],
    ) -> Result<Response, ErrorCode> {
        let body = head.body().expect("the body is taken once");
        let reply = outgoing_handler::handle(head, options)?;
        if self.write(&body, content, &reply)? {
            // If this fails, the request fails too, and `reply` gives the cause.
            let _ = OutgoingBody::finish(body, None);
        }
        loop {
            match reply.get() {
                Some(result) => return self.read(&result.expect("the reply is taken once")?),
                None => self.wait(&[&reply.subscribe()])?,
            };
        }
    }

    /// Returns whether the whole body was written. A denial, failure or early reply stops it.
    fn write(
        &self,
        body: &OutgoingBody,
        mut content: &[u8],
        reply: &FutureIncomingResponse,
    ) -> Result<bool, ErrorCode> {
        let stream = body.write().expect("the stream is taken once");
        while !content.is_empty() {
            let Ok(room) = stream.check_write() else { return Ok(false) };
            if room == 0 {
                if self.wait(&[&stream.subscribe(), &reply.subscribe()])? == 1 {
                    return Ok(false);
                }
                continue;
            }
            let (chunk, rest) = content.split_at(room.min(content.len() as u64) as usize);
            if stream.write(chunk).is_err() {
                return Ok(false);
            }
            content = rest;
        }
        Ok(true)
    }

    fn read(&self, reply: &IncomingResponse) -> Result<Response, ErrorCode> {
        let text = |(name, value): (String, Vec<u8>)| {
            (name.to_ascii_lowercase(), String::from_utf8_lossy(&value).into_owned())
        };
        let headers = reply.headers().entries().into_iter().map(text).collect();
        let incoming = reply.consume().expect("the body is taken once");
        let stream = incoming.stream().expect("the stream is taken once");
        let readable = stream.subscribe();
        let mut body = Vec::new();
        loop {
            self.wait(&[&readable])?;
            match stream.read(READ_SIZE) {
                Ok(chunk) => body.extend(chunk),
                Err(StreamError::Closed) => break,
                Err(StreamError::LastOperationFailed(error)) => {
                    // The server has received the request, so return only codes that imply that.
                    return Err(match http_error_code(&error) {
                        Some(
                            code @ (ErrorCode::ConnectionReadTimeout
                            | ErrorCode::HttpResponseTimeout
                            | ErrorCode::HttpResponseBodySize(_)
                            | ErrorCode::InternalError(_)),
                        ) => code,
                        _ => ErrorCode::HttpResponseIncomplete,
                    });
                }
            }
        }
        Ok(Response { status: reply.status(), headers, body })
    }

    /// Blocks until one of `events` is ready, and returns the lowest index that is ready.
    fn wait(&self, events: &[&Pollable]) -> Result<u32, ErrorCode> {
        let all: Vec<&Pollable> = events.iter().copied().chain(&self.timer).collect();
        let ready = poll(&all);
        // The timeout takes priority, since otherwise an endless body would never time out.
        if ready.contains(&(events.len() as u32)) {
            return Err(ErrorCode::HttpResponseTimeout);
        }
        Ok(ready.into_iter().min().unwrap_or_default())
    }
}
