//! An HTTP proxy that leads to one server, whatever host it is asked for.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::{Api, PATIENCE};

/// A proxy on a free loopback port. It stops when dropped.
pub struct Proxy {
    address: SocketAddr,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    /// Starts a proxy whose every tunnel and forwarded request goes to `api`.
    pub fn start(api: &Api) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a loopback port is free");
        let proxy = Self { address: listener.local_addr().unwrap(), heads: Arc::default() };
        let (server, heads) = (api.address(), Arc::downgrade(&proxy.heads));
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(heads) = heads.upgrade() else { return };
                thread::spawn(move || relay(client, server, heads));
            }
        });
        proxy
    }

    /// The value for a proxy variable.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The head of the first request on each connection, in lower case.
    pub fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.heads = Arc::default();
        // Wakes the listener, which then finds nobody left to report to.
        let _ = TcpStream::connect(self.address);
    }
}

fn relay(
    mut client: TcpStream,
    server: SocketAddr,
    heads: Arc<Mutex<Vec<String>>>,
) -> io::Result<()> {
    client.set_read_timeout(Some(PATIENCE))?;
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        let mut byte = [0];
        client.read_exact(&mut byte)?;
        head.extend(byte);
    }
    heads.lock().unwrap().push(String::from_utf8_lossy(&head).to_lowercase());
    drop(heads);
    let mut server = TcpStream::connect(server)?;
    if head.starts_with(b"CONNECT ") {
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    } else {
        server.write_all(&head)?;
    }
    let (mut from_server, mut to_client) = (server.try_clone()?, client.try_clone()?);
    thread::spawn(move || io::copy(&mut from_server, &mut to_client));
    let copied = io::copy(&mut client, &mut server);
    server.shutdown(Shutdown::Both).and(copied.map(drop))
}
