//! An HTTP and SOCKS5 proxy that routes every host to one server.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::{Api, TIMEOUT};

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

    /// The proxy's URL, for a variable such as `HTTPS_PROXY`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The head of the first request on each connection, in lower case. For SOCKS it is
    /// `socks5 LOGIN TARGET`.
    pub fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.heads = Arc::default();
        // Wake the listener thread, which then sees that the proxy was dropped and exits.
        let _ = TcpStream::connect(self.address);
    }
}

fn relay(
    mut client: TcpStream,
    server: SocketAddr,
    heads: Arc<Mutex<Vec<String>>>,
) -> io::Result<()> {
    client.set_read_timeout(Some(TIMEOUT))?;
    let mut head = take(&mut client, 1)?;
    let is_socks = head == [5];
    if is_socks {
        head = greet(&mut client)?.into();
    }
    while !is_socks && !head.ends_with(b"\r\n\r\n") {
        head.extend(take(&mut client, 1)?);
    }
    heads.lock().unwrap().push(String::from_utf8_lossy(&head).to_lowercase());
    drop(heads);
    let mut server = TcpStream::connect(server)?;
    if is_socks {
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    } else if head.starts_with(b"CONNECT ") {
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    } else {
        server.write_all(&head)?;
    }
    let (mut from_server, mut to_client) = (server.try_clone()?, client.try_clone()?);
    thread::spawn(move || io::copy(&mut from_server, &mut to_client));
    let copied = io::copy(&mut client, &mut server);
    server.shutdown(Shutdown::Both).and(copied.map(drop))
}

/// Finishes a SOCKS5 handshake (RFC 1928 and 1929). The client must ask for a host name.
fn greet(client: &mut TcpStream) -> io::Result<String> {
    let counted = |client: &mut TcpStream| {
        let length = take(client, 1)?[0];
        Ok::<_, io::Error>(String::from_utf8_lossy(&take(client, length.into())?).into_owned())
    };
    let has_login = counted(client)?.contains('\x02');
    client.write_all(&[5, if has_login { 2 } else { 0 }])?;
    let mut login = String::new();
    if has_login {
        take(client, 1)?;
        login = format!("{}:{}", counted(client)?, counted(client)?);
        client.write_all(&[1, 0])?;
    }
    assert_eq!(take(client, 4)?, [5, 1, 0, 3]);
    let (name, port) = (counted(client)?, take(client, 2)?);
    Ok(format!("socks5 {login} {name}:{}", u16::from_be_bytes([port[0], port[1]])))
}

fn take(client: &mut TcpStream, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    client.read_exact(&mut bytes).map(|()| bytes)
}
