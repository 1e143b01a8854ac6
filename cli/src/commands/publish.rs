use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use tfbox_oci::{Access, Artifact, Digest, Pushed, Reference, Registry};
use tfbox_runtime::Run;

use crate::project::component::{self, Component};
use crate::project::registry::Terminal;
use crate::stop::Stop;
use crate::ui::say;

/// Push a component to an OCI registry, and print its name with its digest.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  tfbox publish notes.wasm oci://registry.example.com/providers/notes:1.0.0"
)]
pub struct Publish {
    /// The provider to publish
    #[arg(value_name = "FILE.wasm")]
    component: Component,
    /// Where to, such as oci://registry.example/team/x:1.2.0
    #[arg(value_name = "OCI_REF")]
    reference: Reference,
}

impl Publish {
    pub async fn run(mut self, folder: &Path) -> Result<i32> {
        self.component.anchor(folder);
        let stop = Stop::listen(&Run::new())?;
        let digest = tokio::select! {
            biased;
            _ = stop.requested() => return Ok(stop.exit_code()),
            digest = self.push(stop.run()) => digest,
        };
        let digest = digest
            .with_context(|| format!("can't publish {} to {}", self.component, self.reference))?;
        say::result(format_args!("{}@{digest}", self.reference.name()))?;
        Ok(0)
    }

    async fn push(&self, run: &Run) -> Result<Digest> {
        let Reference { tag: Some(tag), digest: None, .. } = &self.reference else {
            bail!("give a tag and no digest, which follows from the content");
        };
        let wasm: Arc<[u8]> = self.component.read().await?.into();
        let provider = component::start_own(&self.component.name(), wasm.clone(), run).await?;
        let artifact = Artifact::of(wasm, &provider)?;

        let mut registry = Registry::new(&self.reference, Access::Push, &Terminal);
        match artifact.push(&mut registry, tag).await? {
            Pushed::New => {}
            Pushed::Unchanged => say::note("it was already published"),
            Pushed::MovedFrom(earlier) => say::warning(format_args!(
                "moved the tag from {earlier}. Those who pinned that keep it until they upgrade."
            )),
        }
        Ok(artifact.digest())
    }
}
