//! Runs the `go` command.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process_group};
use serde::Deserialize;
use tfbox_runtime::Run;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::Command;

use super::Options;

/// The first minor version of Go that supports `go:wasmexport`.
const LEAST_MINOR: u32 = 24;

pub struct Go<'a> {
    program: PathBuf,
    pub folder: PathBuf,
    environment: Vec<(&'static str, PathBuf)>,
    run: &'a Run,
    pub tags: String,
    pub settings: Settings,
}

#[derive(Default, Deserialize)]
pub struct Settings {
    #[serde(rename = "GOROOT")]
    pub root: PathBuf,
    #[serde(rename = "GOMOD")]
    pub module_file: PathBuf,
    #[serde(rename = "GOMODCACHE")]
    pub module_cache: PathBuf,
    #[serde(rename = "GOVERSION")]
    pub version: String,
    #[serde(rename = "GOHOSTOS")]
    host_system: String,
    #[serde(rename = "GOHOSTARCH")]
    host_architecture: String,
}

#[derive(Clone, Copy)]
pub enum Target<'a> {
    WebAssembly,
    Linux(&'a str),
    ThisMachine,
}

/// The result of a `go` command that wasn't cancelled.
pub struct Ended {
    pub succeeded: bool,
    pub complaints: String,
}

impl<'a> Go<'a> {
    pub async fn find(options: &Options, scratch: &Path, run: &'a Run) -> Result<Self> {
        let shown = options.folder.display();
        let folder =
            options.folder.canonicalize().with_context(|| format!("can't open {shown}"))?;
        ensure!(folder.is_dir(), "{shown} is not a folder");
        let mut go = Self {
            program: program()?,
            environment: vec![("GOTMPDIR", scratch.into()), ("PWD", folder.clone())],
            folder,
            run,
            tags: options.tags.clone(),
            settings: Settings::default(),
        };
        go.settings = serde_json::from_str(&go.output(&["env", "-json"]).await?)?;
        let Settings { root, module_file, module_cache, version, .. } = &mut go.settings;
        let is_own = options.fetched.is_none() || module_file.starts_with(&go.folder);
        ensure!(is_own, "there is no go.mod at the top of the repository");
        ensure!(module_file.is_file(), "there is no go.mod in {shown} or above it");
        ensure!(
            minor(version).is_none_or(|minor| minor >= LEAST_MINOR),
            "porting needs Go 1.{LEAST_MINOR} or later, and the one on PATH is {version}"
        );
        // Go refuses an overlay in its module cache, where it also keeps downloaded toolchains.
        if root.starts_with(module_cache) {
            let link = scratch.join("toolchain");
            symlink(&root, &link)?;
            go.program = link.join("bin/go");
            go.environment.extend([("GOROOT", link.clone()), ("GOTOOLCHAIN", "local".into())]);
            *root = link;
        }
        Ok(go)
    }

    /// Runs `go` for WebAssembly and returns its standard output, or fails if the command does.
    pub async fn output(&self, arguments: &[&str]) -> Result<String> {
        let mut command = self.command(Target::WebAssembly);
        command.args(arguments);
        self.output_of(command, &format!("`go {}`", arguments[0])).await
    }

    pub async fn output_of(&self, command: Command, name: &str) -> Result<String> {
        let mut output = String::new();
        let ended = self.run(command, |line| output.extend([line, "\n"])).await?;
        ensure!(ended.succeeded, "{name} failed:\n{}", ended.complaints);
        Ok(output)
    }

    pub fn command(&self, target: Target<'_>) -> Command {
        let (program, system, architecture) = match target {
            Target::WebAssembly => (self.program.clone(), "wasip1", "wasm"),
            Target::Linux(architecture) => (self.program.clone(), "linux", architecture),
            // This is the toolchain that the provider's go.mod has chosen.
            Target::ThisMachine => {
                let Settings { root, host_system, host_architecture, .. } = &self.settings;
                (root.join("bin/go"), &**host_system, &**host_architecture)
            }
        };
        let mut command = Command::new(program);
        command
            .current_dir(&self.folder)
            .envs([("GOOS", system), ("GOARCH", architecture), ("CGO_ENABLED", "0")])
            // The user's own flags, or a Go workspace, could make Go write to the checkout.
            .envs([("GOFLAGS", "-buildvcs=false"), ("GOWORK", "off"), ("GO111MODULE", "on")])
            .envs(self.environment.iter().cloned());
        command
    }

    /// Returns only after the command and its children exit, so none writes to a deleted folder.
    pub async fn run(&self, mut command: Command, mut on_line: impl FnMut(&str)) -> Result<Ended> {
        let program = Path::new(command.as_std().get_program()).to_owned();
        let mut child = command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .kill_on_drop(true)
            .spawn()
            .with_context(|| format!("can't run {}", program.display()))?;
        let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let (stdout, mut stderr) =
            child.stdout.take().zip(child.stderr.take()).context("no pipe")?;
        let mut complaints = Vec::new();
        let lines = async {
            let mut lines = BufReader::new(stdout).lines();
            while let Some(line) = lines.next_line().await? {
                on_line(&line);
            }
            Ok(())
        };
        let work = async { tokio::try_join!(lines, stderr.read_to_end(&mut complaints)) };
        tokio::select! {
            read = work => drop(read?),
            () = self.run.cancelled() => {
                group.map(|group| kill_process_group(group, Signal::KILL));
                child.wait().await?;
                bail!("cancelled");
            }
        }
        let complaints = String::from_utf8_lossy(&complaints);
        let complaints = complaints.lines().filter(|line| !line.starts_with("go: downloading "));
        Ok(Ended {
            complaints: complaints.collect::<Vec<_>>().join("\n"),
            succeeded: child.wait().await?.success(),
        })
    }
}

fn program() -> Result<PathBuf> {
    let program = which::which("go").ok().with_context(|| {
        format!("porting needs Go 1.{LEAST_MINOR} or later on PATH: see https://go.dev/dl")
    })?;
    Ok(std::path::absolute(program)?)
}

/// Returns the version of the Go on PATH, with the settings that choose or change its toolchain.
pub async fn version() -> Result<String> {
    let mut command = Command::new(program()?);
    command.args(["env", "GOVERSION", "GOTOOLCHAIN", "GOEXPERIMENT", "GOWASM"]).current_dir("/");
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output().await?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`go env` failed:\n{complaint}");
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

fn minor(version: &str) -> Option<u32> {
    let (_, rest) = version.split_once("go1.")?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
