//! Azurite, Microsoft's emulator of Azure Storage, served under the real service's host names.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use crate::{Api, Authority, Project, Proxy, Run, TOOLS, tool};

/// The name of the only account.
pub const ACCOUNT: &str = "account";
/// The access key of [`ACCOUNT`].
pub const KEY: &str = "a2V5IG9mIHRoZSBlbXVsYXRlZCBhY2NvdW50";

/// The emulator exits when its standard input closes, so it never outlives the test.
const SCRIPT: &str = "
process.stdin.on('end', () => process.exit()).resume();
require('azurite/dist/src/blob/main');
";

const CREATE_CONTAINER: &str = r"
const [account, key] = process.env.AZURITE_ACCOUNTS.split(':');
const headers = { 'x-ms-date': new Date().toUTCString(), 'x-ms-version': '2021-08-06' };
const signed = ['PUT', ...Array(11).fill(''), ...Object.entries(headers).map(it => it.join(':'))];
signed.push(`/${account}/${account}/states`, 'restype:container');
const hash = require('crypto').createHmac('sha256', Buffer.from(key, 'base64'));
headers.authorization = `SharedKey ${account}:${hash.update(signed.join('\n')).digest('base64')}`;
fetch(`http://${process.argv[1]}/${account}/states?restype=container`, { method: 'PUT', headers })
  .then(reply => process.exit(reply.ok ? 0 : 1));
";

/// An emulator with one container, `states`.
pub struct Azurite {
    /// The server that every host name is routed to. Tests can script replies here for anything but
    /// the container.
    pub front: Api,
    proxy: Proxy,
    authority: Authority,
    process: Child,
    address: String,
}

impl Azurite {
    /// Starts the emulator, and creates the container.
    pub fn start() -> Self {
        let node = |script: &str| {
            let mut node = Command::new(tool("node", "node"));
            node.current_dir(format!("{TOOLS}/azurite")).env_clear().args(["-e", script, "--"]);
            node.env("AZURITE_ACCOUNTS", format!("{ACCOUNT}:{KEY}"));
            node
        };
        let mut process = node(SCRIPT)
            .args([
                "azurite",
                "--blobHost",
                "127.0.0.1",
                "--blobPort",
                "0",
                "--inMemoryPersistence",
            ])
            .args(["--disableTelemetry", "--skipApiVersionCheck", "--silent"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("Azurite is installed: run scripts/setup");
        let mut lines =
            BufReader::new(process.stdout.as_mut().unwrap()).lines().map_while(Result::ok);
        let address = lines.find_map(|it| Some(it.split_once("listens on http://")?.1.to_owned()));
        let address = address.expect("Azurite did not start: run scripts/setup");

        let authority = Authority::generate();
        let front = Api::start_tls(&authority);
        assert!(node(CREATE_CONTAINER).arg(&address).status().unwrap().success());
        let this = Self { proxy: Proxy::start(&front), front, authority, process, address };
        this.serve_container();
        this
    }

    /// Makes `front` forward the container's requests to the emulator, overriding earlier hooks.
    pub fn serve_container(&self) {
        let address = self.address.clone();
        self.front.on("*", "/states", move |request, _| request.forward(&address));
    }

    /// Prepares a run of tfbox in which Azure's host names are routed to the emulator.
    pub fn tfbox(&self, project: &Project, arguments: &str) -> Run {
        let roots = project.outside("roots.pem");
        std::fs::write(&roots, self.authority.certificate()).unwrap();
        project.tfbox(arguments).env("HTTPS_PROXY", self.proxy.url()).env("SSL_CERT_FILE", roots)
    }
}

impl Drop for Azurite {
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
