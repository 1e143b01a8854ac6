//! How the server responds to a request.

use std::convert::Infallible;
use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::Response;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Frame;
use serde_json::Value;
use tokio::time::sleep;

type Body = UnsyncBoxBody<Bytes, Infallible>;

/// A response, or a way of failing to send one.
#[must_use]
pub struct Reply {
    head: http::response::Builder,
    body: Bytes,
    delay: Duration,
    manner: Manner,
}

enum Manner {
    Whole,
    Drip(Duration),
    Endless,
    Hang,
    Disconnect,
}

impl Reply {
    /// A reply with any status and body.
    pub fn new(status: u16, body: impl Into<Bytes>) -> Self {
        Self {
            head: Response::builder().status(status),
            body: body.into(),
            delay: Duration::ZERO,
            manner: Manner::Whole,
        }
    }

    /// A reply with no body.
    pub fn empty(status: u16) -> Self {
        Self::new(status, "")
    }

    /// A reply with a JSON body.
    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, body.to_string()).header("content-type", "application/json")
    }

    /// Never answers, and keeps the connection open.
    pub fn hang() -> Self {
        Self::empty(200).manner(Manner::Hang)
    }

    /// Closes the connection without responding.
    pub fn disconnect() -> Self {
        Self::empty(200).manner(Manner::Disconnect)
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.head = self.head.header(name, value);
        self
    }

    /// Delays the reply.
    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Sends the body a byte at a time, with a pause before each.
    pub fn drip(self, pause: Duration) -> Self {
        self.manner(Manner::Drip(pause))
    }

    /// Repeats the body for as long as the client reads.
    pub fn endless(self) -> Self {
        self.manner(Manner::Endless)
    }

    fn manner(self, manner: Manner) -> Self {
        Self { manner, ..self }
    }

    /// Builds the response. Returning an error makes hyper close the connection.
    pub(super) async fn deliver(self) -> io::Result<Response<Body>> {
        // Even a sleep of zero would wait for the timer's next tick.
        if !self.delay.is_zero() {
            sleep(self.delay).await;
        }
        let body = match self.manner {
            Manner::Whole => Full::new(self.body).boxed_unsync(),
            Manner::Drip(pause) => chunked(stream::iter(self.body).then(move |byte| async move {
                sleep(pause).await;
                Bytes::from(vec![byte])
            })),
            Manner::Endless => chunked(stream::repeat(self.body)),
            Manner::Hang => std::future::pending().await,
            Manner::Disconnect => return Err(io::ErrorKind::ConnectionAborted.into()),
        };
        Ok(self.head.body(body).expect("the reply's head is valid"))
    }
}

fn chunked(chunks: impl stream::Stream<Item = Bytes> + Send + 'static) -> Body {
    StreamBody::new(chunks.map(|chunk| Ok(Frame::data(chunk)))).boxed_unsync()
}
