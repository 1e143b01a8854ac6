//! A user's checkout, with a home, a PATH and a provider mirror of its own.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::{Api, Engine, Outcome, Run};

/// A temporary repository. Commands run in it see nothing of the real environment, and can install
/// only `Mastercard/restapi` and hashicorp's `http`, `local` and `random`, from disk.
pub struct Project {
    tfbox: PathBuf,
    engine: Option<Engine>,
    root: TempDir,
    variables: Vec<(String, String)>,
}

impl Project {
    /// An empty repository, with `engine` alone on PATH. `tfbox` is the binary under test.
    pub fn new(tfbox: impl Into<PathBuf>, engine: Engine) -> Self {
        let mut project = Self::without_engine(tfbox);
        project.engine = Some(engine);
        project.put_on_path(engine);
        project.fill_mirror();
        project
    }

    /// An empty repository, with nothing on PATH.
    pub fn without_engine(tfbox: impl Into<PathBuf>) -> Self {
        let project = Self {
            tfbox: tfbox.into(),
            engine: None,
            variables: Vec::new(),
            // Sockets go in here, and macOS's TMPDIR would take up half of the 104 bytes they get.
            root: TempDir::with_prefix_in("tfbox-test-", "/tmp").unwrap(),
        };
        for folder in ["work/.git", "bin", "home", "mirror", "tmp"] {
            fs::create_dir_all(project.outside(folder)).unwrap();
        }
        let mirror = project.outside("mirror");
        let settings =
            format!("provider_installation {{\n  filesystem_mirror {{ path = {mirror:?} }}\n}}\n");
        fs::write(project.outside("cli.tfrc"), settings).unwrap();
        project
    }

    /// Another empty repository, for the same binary and engine.
    pub fn sibling(&self) -> Self {
        Self::new(&self.tfbox, self.engine())
    }

    /// Sets an environment variable for every later command.
    #[must_use]
    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Simulates a CI runner: sets `CI`, and uses the default journal folder in the home folder.
    #[must_use]
    pub fn in_ci(self) -> Self {
        self.with_variable("CI", "true").with_variable("TFBOX_JOURNAL_DIR", "")
    }

    /// Undoes [`Self::in_ci`], but keeps the default journal folder.
    #[must_use]
    pub fn not_in_ci(self) -> Self {
        self.with_variable("CI", "false")
    }

    /// Adds one of this machine's programs to the project's PATH.
    pub fn lend(&self, program: &str) {
        symlink(which::which(program).expect(program), self.outside("bin").join(program)).unwrap();
    }

    /// Prepares a run of a shell script, which finds `tfbox` on its PATH.
    pub fn shell(&self, script: &str) -> Run {
        let _ = symlink(&self.tfbox, self.outside("bin/tfbox"));
        self.command("/bin/sh".as_ref(), "-c").arg(script)
    }

    /// The engine that the project was made for.
    pub fn engine(&self) -> Engine {
        self.engine.expect("the project has an engine")
    }

    /// Adds an engine to the project's PATH.
    pub fn put_on_path(&self, engine: Engine) {
        symlink(engine.path(), self.outside("bin").join(engine.name())).unwrap();
    }

    /// The path of a file in the repository.
    pub fn path(&self, name: &str) -> PathBuf {
        self.outside("work").join(name)
    }

    /// A path beside the repository. `journal` is `TFBOX_JOURNAL_DIR`, and `tmp` is `TMPDIR`.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// Writes a file, creating its parent folders.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// Reads a text file.
    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Adds lines to the end of a file.
    pub fn append(&self, name: &str, lines: &str) {
        self.write(name, format!("{}{lines}\n", self.read(name)));
    }

    /// Adds lines to the start of a file, where TOML's top-level keys go.
    pub fn prepend(&self, name: &str, lines: &str) {
        self.write(name, format!("{lines}\n{}", self.read(name)));
    }

    /// Replaces every `old` in a file, which must contain at least one.
    #[track_caller]
    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "{name} lacks {old:?}:\n{text}");
        self.write(name, text.replace(old, new));
    }

    /// Writes `versions.tf` and `tfbox.toml` for one sandboxed provider. The latter ends inside
    /// the provider's table, so that more keys can be appended.
    pub fn sandbox(&self, source: &str, component: &str) {
        let (_, name) = source.rsplit_once('/').expect("a source has a namespace");
        let requirement = format!("{name} = {{ source = {source:?} }}");
        self.write(
            "versions.tf",
            format!("terraform {{\n  required_providers {{\n    {requirement}\n  }}\n}}\n"),
        );
        self.write(
            "tfbox.toml",
            format!("[providers.{name}]\nsource = {source:?}\ncomponent = {component:?}\n"),
        );
    }

    /// Sandboxes the bundled restapi provider, grants it access to `api`, and points it there in
    /// `provider.tf`. `settings` are extra lines for the `provider` block.
    pub fn use_restapi(&self, api: &Api, settings: &str) {
        let url = api.url();
        self.sandbox("Mastercard/restapi", "builtin:restapi");
        self.append("tfbox.toml", &format!("allow_hosts = [{url:?}]"));
        self.write(
            "provider.tf",
            format!("provider \"restapi\" {{\n  uri = {url:?}\n  {settings}\n}}\n"),
        );
    }

    /// Prepares a run of tfbox. `arguments` are split at spaces; use [`Run::arg`] to avoid that.
    pub fn tfbox(&self, arguments: &str) -> Run {
        self.command(&self.tfbox, arguments)
    }

    /// Prepares a run of the engine without tfbox, so that it uses native providers.
    pub fn plain(&self, arguments: &str) -> Run {
        self.command(&self.engine().path(), arguments)
    }

    /// Runs `tfbox init`, which must succeed.
    #[track_caller]
    pub fn init(&self) -> Outcome {
        self.tfbox("init").succeeds()
    }

    /// Runs `tfbox apply -auto-approve`, which must succeed.
    #[track_caller]
    pub fn apply(&self) -> Outcome {
        self.tfbox("apply -auto-approve").succeeds()
    }

    /// Runs `tfbox plan`, which must find nothing to do.
    #[track_caller]
    pub fn assert_no_changes(&self) {
        self.tfbox("plan -detailed-exitcode").succeeds();
    }

    /// The local state, or null if none has been written.
    pub fn state(&self) -> Value {
        match fs::read(self.path("terraform.tfstate")) {
            Ok(bytes) if !bytes.is_empty() => serde_json::from_slice(&bytes).unwrap(),
            _ => Value::Null,
        }
    }

    /// The instances in state of the resources at `address`, such as `restapi_object.a` or
    /// `data.restapi_object.a`, in any module. Each has `attributes`, and `status` if tainted.
    pub fn instances(&self, address: &str) -> Vec<Value> {
        let (mode, address) = match address.strip_prefix("data.") {
            Some(rest) => ("data", rest),
            None => ("managed", address),
        };
        let (kind, name) = address.split_once('.').expect("an address is TYPE.NAME");
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        list(&self.state()["resources"])
            .iter()
            .filter(|r| r["mode"] == mode && r["type"] == kind && r["name"] == name)
            .flat_map(|resource| list(&resource["instances"]))
            .collect()
    }

    /// The attributes of the only instance at `address`.
    #[track_caller]
    pub fn attributes(&self, address: &str) -> Value {
        let mut instances = self.instances(address);
        assert_eq!(instances.len(), 1, "instances of {address} in state");
        instances[0]["attributes"].take()
    }

    /// Edits the local state file directly.
    pub fn edit_state(&self, change: impl FnOnce(&mut Value)) {
        let mut state = self.state();
        change(&mut state);
        self.write("terraform.tfstate", state.to_string());
    }

    pub(crate) fn command(&self, program: &Path, arguments: &str) -> Run {
        let mut command = Command::new(program);
        command
            .args(arguments.split_whitespace())
            .current_dir(self.outside("work"))
            .env_clear()
            .env("PATH", self.outside("bin"))
            .env("HOME", self.outside("home"))
            .env("TMPDIR", self.outside("tmp"))
            .env("TF_CLI_CONFIG_FILE", self.outside("cli.tfrc"))
            .env("CHECKPOINT_DISABLE", "1")
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .env("TFBOX_JOURNAL_DIR", self.outside("journal"))
            // All tests share the cache, so that each component is compiled once.
            .env("TFBOX_CACHE_DIR", self.tfbox.with_file_name("test-cache"))
            .envs(self.variables.iter().cloned());
        Run::new(command)
    }
}
