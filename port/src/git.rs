//! Runs git on a repository that is not trusted.
//!
//! A repository's config can name programs for git to run: hooks, a file system monitor, filters,
//! and the transport for a missing object. Its attributes can choose among the user's own filters.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process_group};
use tfbox_engine::terminal::{self, Terminal};
use tfbox_runtime::text;
use tokio::process::Command;

/// The variables that point git to a repository, which are set when tfbox runs from a hook.
const LOCATING: &str = "GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE GIT_OBJECT_DIRECTORY \
    GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_NAMESPACE GIT_PREFIX GIT_SHALLOW_FILE GIT_GRAFT_FILE";

const SETTINGS: [&str; 6] = [
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "gc.auto=0",
    "maintenance.auto=false",
    // A transfer that stalls for a minute fails.
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
];

pub struct Git {
    program: PathBuf,
    folder: PathBuf,
    pub environment: Vec<(&'static str, PathBuf)>,
}

/// Ends git's helpers too, such as ssh, when a command is dropped.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        self.0.map(|group| kill_process_group(group, Signal::KILL));
    }
}

impl Git {
    pub fn new(folder: &Path) -> Result<Self> {
        let program = std::path::absolute(which::which("git").ok().context("git is not on PATH")?)?;
        Ok(Self { program, folder: folder.into(), environment: Vec::new() })
    }

    /// From now on git ignores the user's settings, which could change or filter a file's bytes.
    pub fn ignore_settings(&mut self) {
        let files = ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "XDG_CONFIG_HOME", "HOME"];
        self.environment.extend(files.map(|name| (name, "/dev/null".into())));
        self.environment.push(("GIT_ATTR_NOSYSTEM", "1".into()));
    }

    /// Runs a command that may reach no other repository.
    pub async fn output(&self, arguments: &[&str]) -> Result<String> {
        let mut command = self.command(arguments, |name| name.starts_with("GIT_"));
        command.env("GIT_ALLOW_PROTOCOL", "");
        Self::run(command).await
    }

    /// Runs a command with the user's own credentials and transports. It may prompt for a password.
    pub async fn online(&self, arguments: &[&str]) -> Result<String> {
        Self::run(self.command(arguments, |name| LOCATING.split(' ').any(|it| it == name))).await
    }

    fn command(&self, arguments: &[&str], is_dropped: impl Fn(&str) -> bool) -> Command {
        let is_kept = |(name, _): &(OsString, _)| !is_dropped(&name.to_string_lossy());
        let mut command = Command::new(&self.program);
        command
            .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
            .args(arguments)
            .current_dir(&self.folder)
            .env_clear()
            .envs(std::env::vars_os().filter(is_kept))
            .envs(self.environment.iter().cloned());
        command
    }

    async fn run(mut command: Command) -> Result<String> {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut terminal = Terminal::start_session(&mut command);
        let child = command.spawn().context("can't run git")?;
        let mut group = Group(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
        let output = tokio::select! {
            output = child.wait_with_output() => output?,
            never = terminal::relay(&mut terminal) => match never {},
        };
        // A credential cache may have started a daemon, which is the user's to keep.
        group.0 = None;
        let complaint = String::from_utf8_lossy(&output.stderr);
        let lines = complaint.lines().filter(|line| !line.trim().is_empty()).take(3);
        let complaint = text::line(&Vec::from_iter(lines).join(" "), 600);
        ensure!(output.status.success(), "git says: {complaint}");
        Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').into())
    }
}
