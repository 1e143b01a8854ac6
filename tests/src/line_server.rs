//! A server of a protocol that is not HTTP: it reads a line, and answers with one.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, UdpSocket};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread;

use crate::poll;

/// Listens on one port for TCP, on another for UDP, and on a Unix socket. Its threads end with the tests.
pub struct LineServer {
    /// Where it listens for TCP.
    pub tcp: SocketAddr,
    /// Where it listens for UDP.
    pub udp: SocketAddr,
    shared: Arc<Mutex<Shared>>,
}

struct Shared {
    connections: usize,
    lines: usize,
    answer: Option<&'static str>,
}

impl LineServer {
    /// Starts a server that answers `pong`.
    pub fn start(unix: &Path) -> Self {
        let shared =
            Arc::new(Mutex::new(Shared { connections: 0, lines: 0, answer: Some("pong\n") }));
        let (tcp, udp) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
        let server =
            Self { tcp: tcp.local_addr().unwrap(), udp: udp.local_addr().unwrap(), shared };
        server.serve(move || tcp.accept().unwrap().0);
        let unix = UnixListener::bind(unix).unwrap();
        server.serve(move || unix.accept().unwrap().0);
        thread::spawn(move || {
            while let Ok((_, sender)) = udp.recv_from(&mut [0; 64]) {
                udp.send_to(b"pong\n", sender).unwrap();
            }
        });
        server
    }

    fn serve<Stream: Read + Write + Send + 'static>(
        &self,
        accept: impl Fn() -> Stream + Send + 'static,
    ) {
        let shared = self.shared.clone();
        thread::spawn(move || {
            loop {
                let (mut stream, shared) = (BufReader::new(accept()), shared.clone());
                shared.lock().unwrap().connections += 1;
                thread::spawn(move || {
                    while stream.read_line(&mut String::new()).is_ok_and(|length| length > 0) {
                        let mut shared = shared.lock().unwrap();
                        shared.lines += 1;
                        if let Some(answer) = shared.answer {
                            return drop(stream.get_mut().write_all(answer.as_bytes()));
                        }
                    }
                });
            }
        });
    }

    /// Sets what a stream is sent before it is closed. With `None` it stays open, unanswered.
    pub fn answer(&self, answer: Option<&'static str>) {
        self.shared.lock().unwrap().answer = answer;
    }

    /// How many streams have been opened.
    pub fn connections(&self) -> usize {
        self.shared.lock().unwrap().connections
    }

    /// How many lines have arrived on streams.
    pub fn lines(&self) -> usize {
        self.shared.lock().unwrap().lines
    }

    /// Waits until `count` lines have arrived on streams.
    pub fn wait_for(&self, count: usize) {
        poll(|| (self.lines() >= count).then_some(())).expect("the lines arrive");
    }
}
