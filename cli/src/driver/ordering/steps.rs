//! The further runs of the engine. Each is watched and interrupted as the first one is.

use std::collections::BTreeSet;
use std::io::{Read, Seek};
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};
use tfbox_runtime::observer::Observer;

use super::arguments::Arguments;
use super::plan::Plan;
use crate::driver::{Backend, Engine, Invocation, Loaded, Sockets, process};
use crate::stop::Stop;

pub struct Steps {
    pub arguments: Arguments,
    pub engine: Engine,
    pub backend: Backend,
    pub providers: Vec<Loaded>,
    pub stop: Stop,
}

/// A plan's file holds secrets, so it is kept in a folder that goes when tfbox does.
pub struct Saved {
    pub plan: Arc<Plan>,
    file: String,
    sockets: Sockets,
}

impl Steps {
    pub fn observed_by(&self, observer: Arc<dyn Observer>) -> Vec<Loaded> {
        let providers = self.providers.iter();
        providers.map(|(entry, it)| (entry.clone(), it.observed_by(observer.clone()))).collect()
    }

    /// The plan that the running apply is making, and keeps to itself. That run holds the lock.
    pub async fn plan_alongside(&self, observer: Arc<dyn Observer>) -> Result<Arc<Plan>> {
        let sockets = Sockets::serve(&self.observed_by(observer), &self.engine)?;
        Ok(self.plan(sockets, &BTreeSet::new(), &["-lock=false"]).await?.plan)
    }

    /// With `targets`, of those alone.
    pub async fn plan_again(&self, replaced: &BTreeSet<String>, targets: &[&str]) -> Result<Saved> {
        let mut more: Vec<_> = targets.iter().map(|target| format!("-target={target}")).collect();
        let sockets = Sockets::serve(&self.providers, &self.engine)?;
        if let Some(file) = self.arguments.saved_plan() {
            // Its variables were given when it was made.
            let first = self.show(file).await?;
            let values =
                first.variables.iter().map(|(name, it)| (name.clone(), it["value"].clone()));
            let variables = sockets.folder().join("inputs.tfvars.json");
            std::fs::write(&variables, Value::Object(values.collect::<Map<_, _>>()).to_string())?;
            more.push(format!("-var-file={}", variables.display()));
        }
        self.plan(sockets, replaced, &Vec::from_iter(more.iter().map(String::as_str))).await
    }

    pub async fn show(&self, file: &str) -> Result<Arc<Plan>> {
        self.read(file, &Sockets::serve(&self.providers, &self.engine)?).await
    }

    pub async fn apply(&self, saved: Saved, observer: Arc<dyn Observer>) -> Result<ExitStatus> {
        ensure!(!self.stop.run().is_cancelled(), "the run was cancelled");
        let sockets = Sockets::serve(&self.observed_by(observer), &self.engine)?;
        let file = sockets.folder().join("plan");
        std::fs::rename(&saved.file, &file)?;
        drop(saved.sockets);
        let apply = self.arguments.to_apply(&file.display().to_string());
        process::run(&self.engine, self.command(&apply), &apply, &sockets, &self.stop).await
    }

    async fn plan(
        &self,
        sockets: Sockets,
        replaced: &BTreeSet<String>,
        more: &[&str],
    ) -> Result<Saved> {
        let file = sockets.folder().join("plan").display().to_string();
        let out = format!("-out={file}");
        self.unseen(&self.arguments.to_plan(replaced, &[more, &[&out]].concat()), &sockets).await?;
        Ok(Saved { plan: self.read(&file, &sockets).await?, file, sockets })
    }

    async fn read(&self, file: &str, sockets: &Sockets) -> Result<Arc<Plan>> {
        let json =
            self.unseen(&self.arguments.to_show(file, self.engine.is_tofu()), sockets).await?;
        Ok(Arc::new(serde_json::from_slice(&json).context("can't read the plan's JSON")?))
    }

    /// The output of a run that must succeed. Unlike a pipe, a file outlasts tfbox.
    async fn unseen(&self, invocation: &Invocation, sockets: &Sockets) -> Result<Vec<u8>> {
        ensure!(!self.stop.run().is_cancelled(), "the run was cancelled");
        let (mut output, mut errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let mut command = self.command(invocation);
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(errors.try_clone()?);
        let ended =
            process::run_unseen(&self.engine, command, invocation, sockets, &self.stop).await?;
        let (file, mut text) =
            (if ended.success() { &mut output } else { &mut errors }, Vec::new());
        file.rewind()?;
        file.read_to_end(&mut text)?;
        ensure!(ended.success(), self.engine.failure(invocation.command(), &text));
        Ok(text)
    }

    /// What the variables would add is in the arguments already.
    fn command(&self, invocation: &Invocation) -> tokio::process::Command {
        let mut command = self.engine.command();
        command
            .env_remove("TF_CLI_ARGS")
            .env_remove(format!("TF_CLI_ARGS_{}", invocation.command()));
        command
    }
}
