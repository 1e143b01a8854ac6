use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use tfbox_runtime::Run;

use crate::component::{self, Component};
use crate::oci::artifact::Artifact;
use crate::oci::{Access, Digest, Reference, Registry};
use crate::progress::Progress;
use crate::say;
use crate::stop::Stop;

/// Push a component to an OCI registry, and print its name with its digest.
#[derive(clap::Args)]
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
        let Artifact { config, manifest } = Artifact::of(&wasm, &provider)?;

        let mut registry = Registry::new(&self.reference, Access::Push);
        let earlier = registry.tagged(tag).await?;
        let work = format!("pushing {}", self.reference);
        let progress = Progress::of_bytes(work, wasm.len() as u64);
        registry.put_blob(&wasm, progress.bar()).await?;
        registry.put_blob(&config, &ProgressBar::hidden()).await?;
        match earlier {
            Some(earlier) if earlier == manifest => say::note("it was already published"),
            _ => {
                // Last, so that the tag never names what isn't all there.
                registry.put_manifest(tag, &manifest).await?;
                if let Some(earlier) = earlier {
                    say::warning(format_args!(
                        "moved the tag from {}. Those who pinned that keep it until they upgrade.",
                        Digest::of(&earlier)
                    ));
                }
            }
        }
        Ok(Digest::of(&manifest))
    }
}
