//! The engine runs that make up an apply and its repair. All are supervised in the same way.

use std::io::{Read, Seek, Write};
use std::os::unix::fs::symlink;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};
use tfbox_engine::{Arguments, Backend, Engine, Invocation, MemoryFile, variable};
use tfbox_runtime::journal::Journal;
use tfbox_runtime::observer::Observer;
use tokio::process::Command;

use super::error_log::{ErrorLog, Errors};
use super::plan::{Observed, Plan};
use crate::host::Loaded;
use crate::host::sockets::Sockets;
use crate::stop::Stop;
use crate::supervisor;

/// The most that one variable may add to the environment, whose size the system limits.
const MAX_VARIABLE_BYTES: usize = 16 << 10;

pub struct Steps {
    pub arguments: Arguments,
    pub engine: Engine,
    pub backend: Backend,
    pub journal: Journal,
    pub providers: Vec<Loaded>,
    pub stop: Stop,
}

/// A saved plan. Its file holds the state in plain text, so it is kept in memory.
pub struct Saved {
    pub plan: Arc<Plan>,
    file: MemoryFile,
}

/// How an apply ended.
pub struct Ended {
    pub status: ExitStatus,
    pub errors: Errors,
}

impl Steps {
    /// Runs the user's own command.
    pub async fn apply_as_typed(
        &self,
        invocation: &Invocation,
        observer: Arc<dyn Observer>,
        may_repair: bool,
    ) -> Result<Ended> {
        let (command, sockets) = (self.engine.command(), self.serve(observer)?);
        if may_repair {
            return self.apply(command, invocation, &sockets).await;
        }
        let status =
            supervisor::run(&self.engine, command, invocation, &sockets, &self.stop).await?;
        Ok(Ended { status, errors: Errors::default() })
    }

    pub async fn apply_saved(&self, saved: Saved, observer: Arc<dyn Observer>) -> Result<Ended> {
        ensure!(!self.stop.run().is_cancelled(), "the run was cancelled");
        // Ephemeral variables must be passed again. Engines that predate them refuse any -var here.
        let is_tofu = self.engine.is_tofu();
        let takes_variables = saved.plan.is_from_at_least(if is_tofu { 11 } else { 10 });
        let apply = self.arguments.to_apply(&saved.file.path(), takes_variables);
        let mut command = self.command(&apply, &[&saved.file])?;
        if is_tofu && !takes_variables && self.arguments.has_variables() {
            // OpenTofu may need the variables for its backend and encryption, to open the plan.
            for (name, given) in &saved.plan.variables {
                let value = &given["value"];
                let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
                if !value.is_null() && text.len() <= MAX_VARIABLE_BYTES && !text.contains('\0') {
                    command.env(format!("TF_VAR_{name}"), text);
                }
            }
        }
        self.apply(command, &apply, &self.serve(observer)?).await
    }

    /// Makes a copy of the running apply's plan, which the engine doesn't expose. That apply holds
    /// the state lock. The copy may see later drift, so it only limits what a repair does.
    pub async fn plan_alongside(&self) -> Result<Arc<Plan>> {
        let (sockets, file) = (Sockets::serve(&self.providers, &self.engine)?, MemoryFile::new()?);
        self.unseen(&self.arguments.to_copy(&file.path()), &sockets, &[&file]).await?;
        let copied_at = SystemTime::now();
        let mut plan = self.read(&file.path(), &sockets, &[&file]).await?;
        plan.copied_at = Some(copied_at);
        Ok(Arc::new(plan))
    }

    /// Plans again, limited to `targets` if there are any. `approved` is what the sandbox planned
    /// for the user's run.
    pub async fn plan_again(
        &self,
        replace: &[&str],
        targets: &[&str],
        approved: &Observed,
    ) -> Result<Saved> {
        let mut more: Vec<_> = targets.iter().map(|target| format!("-target={target}")).collect();
        more.extend(replace.iter().map(|address| format!("-replace={address}")));
        let observed = Arc::new(Observed::default());
        let (sockets, file) = (self.serve(observed.clone())?, MemoryFile::new()?);
        let variables = MemoryFile::new()?;
        if let Some(file) = self.arguments.saved_plan() {
            // A saved plan's variables are not on the command line, so copy them from the plan.
            let first = self.show(file).await?;
            let values =
                first.variables.iter().map(|(name, it)| (name.clone(), it["value"].clone()));
            let json = Value::Object(values.collect::<Map<_, _>>()).to_string();
            (&variables.0).write_all(json.as_bytes())?;
            // The engine detects the format from the file's extension.
            let name = sockets.folder().join("inputs.tfvars.json");
            symlink(variables.path(), &name)?;
            more.push(format!("-var-file={}", name.display()));
        }
        let plan = self.arguments.to_plan_again(&file.path(), &more);
        self.unseen(&plan, &sockets, &[&file, &variables]).await?;
        let mut plan = self.read(&file.path(), &sockets, &[&file]).await?;
        if self.arguments.saved_plan().is_none() {
            plan.compare(&observed, approved, &self.engine.sandboxed);
        }
        Ok(Saved { plan: Arc::new(plan), file })
    }

    pub async fn show(&self, file: &str) -> Result<Arc<Plan>> {
        let sockets = Sockets::serve(&self.providers, &self.engine)?;
        Ok(Arc::new(self.read(file, &sockets, &[]).await?))
    }

    fn serve(&self, observer: Arc<dyn Observer>) -> Result<Sockets> {
        let observed = |(entry, it): &Loaded| (entry.clone(), it.observed_by(observer.clone()));
        Sockets::serve(&Vec::from_iter(self.providers.iter().map(observed)), &self.engine)
    }

    async fn apply(
        &self,
        mut command: Command,
        invocation: &Invocation,
        sockets: &Sockets,
    ) -> Result<Ended> {
        let mut log = ErrorLog::start(&mut command, sockets.folder())?;
        let status = tokio::select! {
            status = supervisor::run(&self.engine, command, invocation, sockets, &self.stop) => status?,
            never = log.relay() => match never {},
        };
        Ok(Ended { status, errors: log.finish(!status.success()) })
    }

    async fn read(&self, path: &str, sockets: &Sockets, files: &[&MemoryFile]) -> Result<Plan> {
        let show = self.arguments.to_show(path, self.engine.is_tofu());
        serde_json::from_slice(&self.unseen(&show, sockets, files).await?)
            .context("can't read the plan's JSON")
    }

    /// Runs the engine without showing its output, and returns that output if it succeeds. The
    /// output goes to files because, unlike a pipe, a file stays writable if tfbox dies.
    async fn unseen(
        &self,
        invocation: &Invocation,
        sockets: &Sockets,
        files: &[&MemoryFile],
    ) -> Result<Vec<u8>> {
        ensure!(!self.stop.run().is_cancelled(), "the run was cancelled");
        let (MemoryFile(mut output), MemoryFile(mut errors)) =
            (MemoryFile::new()?, MemoryFile::new()?);
        let mut command = self.command(invocation, files)?;
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(errors.try_clone()?);
        if variable("TF_LOG_PATH").is_none() {
            // A log would bury the error.
            command.env_remove("TF_LOG").env_remove("TF_LOG_CORE").env_remove("TF_LOG_PROVIDER");
        }
        let ended =
            supervisor::run_unseen(&self.engine, command, invocation, sockets, &self.stop).await?;
        let (file, mut text) =
            (if ended.success() { &mut output } else { &mut errors }, Vec::new());
        file.rewind()?;
        file.read_to_end(&mut text)?;
        ensure!(ended.success(), self.engine.failure(invocation.command(), &text));
        Ok(text)
    }

    /// Builds the engine's command without `TF_CLI_ARGS`, whose words are already in the arguments.
    fn command(&self, invocation: &Invocation, files: &[&MemoryFile]) -> Result<Command> {
        let mut command = self.engine.command();
        command
            .env_remove("TF_CLI_ARGS")
            .env_remove(format!("TF_CLI_ARGS_{}", invocation.command()));
        files.iter().try_for_each(|file| file.pass_to(&mut command))?;
        Ok(command)
    }
}
