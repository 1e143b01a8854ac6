//! Lets the fake server act as a reverse proxy for a real one.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::{Reply, Request};
use crate::TIMEOUT;

impl Request {
    /// Forwards the request unchanged to the plain HTTP server at `address`.
    pub fn forward(&self, address: &str) -> Reply {
        let is_framing = |name: &str| ["connection", "expect", "transfer-encoding"].contains(&name);
        let mut head = format!("{} HTTP/1.0\r\n", self.line());
        for (name, value) in self.headers.iter().filter(|(name, _)| !is_framing(name.as_str())) {
            head += &format!("{name}: {}\r\n", value.to_str().unwrap());
        }
        let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), Vec::new());
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        stream.write_all(&[head.as_bytes(), b"\r\n", &self.body].concat()).unwrap();
        stream.read_to_end(&mut answer).unwrap();

        let end = answer.windows(4).position(|it| it == b"\r\n\r\n").expect("the reply has a head");
        let mut lines = str::from_utf8(&answer[..end]).unwrap().lines();
        let status = lines.next().unwrap().split(' ').nth(1).unwrap().parse().unwrap();
        let headers = lines.filter_map(|it| it.split_once(": "));
        let headers = headers.filter(|(name, _)| !is_framing(&name.to_lowercase()));
        let reply = Reply::new(status, answer[end + 4..].to_vec());
        headers.fold(reply, |reply, (name, value)| reply.header(name, value))
    }
}
