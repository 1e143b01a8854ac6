//! A real OCI registry on loopback, and the real `oras` and `cosign`.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::{Api, Project, Reply, Run, poll};

/// [`Registry::USER`], with the bcrypt hash of [`Registry::PASSWORD`].
const HTPASSWD: &str = "ada:$2b$04$abcdefghijklmnopqrstuuXcjcm5avyCiJoD2uS24xa2lb6fjMB3G\n";

/// A `docker-registry` process that speaks plain HTTP. It is stopped when dropped.
pub struct Registry {
    process: Child,
    host: String,
    folder: TempDir,
}

impl Registry {
    /// The user name for a registry that requires a password.
    pub const USER: &str = "ada";
    /// The password of [`Registry::USER`].
    pub const PASSWORD: &str = "open-sesame";

    /// Starts a registry that allows anonymous access.
    pub fn start() -> Self {
        Self::launch(false)
    }

    /// Starts a registry that requires the password.
    pub fn start_with_password() -> Self {
        Self::launch(true)
    }

    fn launch(has_password: bool) -> Self {
        let folder = TempDir::new().unwrap();
        let [settings, users, log] = ["settings", "users", "log"].map(|it| folder.path().join(it));
        let mut text = format!(
            "version: 0.1\nhttp: {{addr: '127.0.0.1:0'}}\nstorage: {{filesystem: {{rootdirectory: {:?}}}}}\n",
            folder.path()
        );
        if has_password {
            fs::write(&users, HTPASSWD).unwrap();
            text += &format!("auth: {{htpasswd: {{realm: test, path: {users:?}}}}}\n");
        }
        fs::write(&settings, text).unwrap();
        let process = Command::new(crate::tool("oci", "docker-registry"))
            .arg("serve")
            .arg(settings)
            .env_clear()
            .stdout(Stdio::null())
            .stderr(File::create(&log).unwrap())
            .spawn()
            .unwrap();
        let mut registry = Self { process, host: String::new(), folder };
        let host = poll(|| {
            let log = fs::read_to_string(&log).unwrap();
            assert!(registry.process.try_wait().unwrap().is_none(), "the registry ended: {log}");
            Some(log.split_once("listening on ")?.1.split_once('"')?.0.to_owned())
        });
        registry.host = host.expect("the registry listens");
        registry
    }

    /// The registry's address and port.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// Makes `front` serve pulls from this registry's files, so that later hooks can inject faults.
    pub fn serve_on(&self, front: &Api) {
        let root = self.folder.path().join("docker/registry/v2");
        front.on("GET", "/v2/", move |request, _| {
            stored(&root, &request.path).map_or(Reply::empty(404), |bytes| Reply::new(200, bytes))
        });
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn stored(root: &Path, path: &str) -> Option<Vec<u8>> {
    let (folder, name) = path.strip_prefix("/v2/")?.rsplit_once('/')?;
    let (repository, kind) = folder.rsplit_once('/')?;
    let link = root.join(format!("repositories/{repository}/_manifests/tags/{name}/current/link"));
    let digest = fs::read_to_string(link).unwrap_or_else(|_| name.into());
    let hex = digest.strip_prefix("sha256:").filter(|_| kind != "referrers")?;
    fs::read(root.join(format!("blobs/sha256/{}/{hex}/data", hex.get(..2)?))).ok()
}

impl Project {
    /// Prepares a run of `oras`.
    pub fn oras(&self, arguments: &str) -> Run {
        self.command(&crate::tool("oci", "oras"), arguments).arg("--plain-http")
    }

    /// Runs `cosign`, with keys that have no password. The command must succeed without connecting
    /// beyond loopback: Go sends all other requests to a dead-end proxy, which must see none.
    #[track_caller]
    pub fn cosign(&self, arguments: &str) {
        let dead_end = Api::start();
        self.command(&crate::tool("oci", "cosign"), arguments)
            .env("COSIGN_PASSWORD", "")
            .env("HTTPS_PROXY", dead_end.url())
            .env("HTTP_PROXY", dead_end.url())
            .succeeds();
        assert!(dead_end.connections().is_empty(), "cosign tried to dial out");
    }
}
