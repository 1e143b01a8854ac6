//! moto's server. All tests share one, and each has an account of its own there.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use super::{Answer, REGION};
use crate::{Reply, Request, TIMEOUT};

const PYTHON: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../.tools/moto/bin/python");

/// The server exits when its standard input closes, so it never outlives the tests. The services
/// are imported first, since two threads that import the same one at once can deadlock.
const SCRIPT: &str = "
import logging, os, sys
import moto.autoscaling.urls, moto.ec2.urls, moto.elb.urls, moto.logs.urls, moto.s3.urls
import moto.sts.urls
from moto.server import ThreadedMotoServer
logging.getLogger('werkzeug').setLevel(logging.ERROR)
server = ThreadedMotoServer('127.0.0.1', 0, verbose=False)
server.start()
print(server.get_host_and_port()[1], flush=True)
sys.stdin.read()
os._exit(0)
";

static SERVER: LazyLock<(Child, String)> = LazyLock::new(|| {
    let mut child = Command::new(PYTHON)
        .args(["-W", "ignore", "-c", SCRIPT])
        .env_clear()
        .env("AWS_EC2_METADATA_DISABLED", "true")
        // The default AMIs take seconds to load for each account.
        .env("MOTO_EC2_LOAD_DEFAULT_AMIS", "false")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("moto is installed: run scripts/setup");
    let mut port = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut port).unwrap();
    assert!(!port.is_empty(), "moto did not start: run scripts/setup");
    (child, format!("127.0.0.1:{}", port.trim()))
});

/// Returns moto's own URL, with no proxy in front. Starts moto on first use.
pub fn url() -> String {
    format!("http://{}", SERVER.1)
}

/// Like [`url`], but returns only the host and port.
pub fn address() -> &'static str {
    &SERVER.1
}

/// Runs a script with moto's Python, which has `cryptography`, and returns what it prints.
pub fn python(script: &str, arguments: &[&str]) -> String {
    let output = Command::new(PYTHON).args(["-c", script]).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Creates an S3 bucket, addressed path-style at [`url`]. All tests share one namespace.
pub fn create_bucket(name: &str) {
    let body = format!(
        "<CreateBucketConfiguration><LocationConstraint>{REGION}</LocationConstraint>\
         </CreateBucketConfiguration>"
    );
    let answer = s3("PUT", &format!("/{name}"), &body);
    assert_eq!(answer.status, 200, "{}", answer.body);
}

/// Calls S3, with a path such as `/bucket/key`.
pub fn s3(method: &str, path: &str, body: &str) -> Answer {
    let headers = [("authorization", authorization("s3")), ("content-type", "text/plain".into())];
    send(method, path, &headers, body)
}

/// Forwards a request with a text body to moto, as a TLS-terminating proxy does.
pub fn forward(request: &Request) -> Reply {
    let headers = request
        .headers
        .iter()
        .filter(|(name, _)| !["content-length", "host"].contains(&name.as_str()));
    let headers = Vec::from_iter(
        headers.map(|(name, value)| (name.as_str(), value.to_str().unwrap().into())),
    );
    let answer =
        send(&request.method, &request.path, &headers, str::from_utf8(&request.body).unwrap());
    Reply::new(answer.status, answer.body)
}

/// Builds an `Authorization` header. moto reads the service and region from it, but doesn't verify
/// the signature.
pub(super) fn authorization(service: &str) -> String {
    format!("AWS4-HMAC-SHA256 Credential=x/x/{REGION}/{service}/aws4_request, Signature=x")
}

pub(super) fn send(method: &str, path: &str, headers: &[(&str, String)], body: &str) -> Answer {
    let address = &SERVER.1;
    let headers = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n"));
    let (headers, length) = (headers.collect::<String>(), body.len());
    let head = format!("{method} {path} HTTP/1.0\r\nhost: {address}\r\ncontent-length: {length}");
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(TIMEOUT)).unwrap();
    stream.write_all(format!("{head}\r\n{headers}\r\n{body}").as_bytes()).unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    let (head, body) = reply.split_once("\r\n\r\n").expect("moto's reply has a head");
    Answer { status: head.split(' ').nth(1).unwrap().parse().unwrap(), body: body.into() }
}
