use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tfbox_runtime::{Provider, Run};

use super::probe;
use crate::port::{self, Options};
use crate::stop::Stop;
use crate::{component, say};

/// Make a component of a Go provider's checkout, which is left as it is.
#[derive(clap::Args)]
pub struct Port {
    /// The folder of the provider's main package
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Where to write the component
    #[arg(short, long, value_name = "FILE.wasm")]
    output: PathBuf,
    /// The version that the component reports, which is also set as main.version
    /// [default: that of the tag vX.Y.Z, if the checkout is exactly that]
    #[arg(long, value_name = "VERSION", value_parser = version)]
    provider_version: Option<String>,
    /// Go build tags, separated by commas
    #[arg(long, default_value = "", hide_default_value = true)]
    tags: String,
    /// A folder of files to lay over packages, as DIR/IMPORT/PATH/FILE.go
    #[arg(long, value_name = "DIR")]
    stubs: Option<PathBuf>,
}

impl Port {
    pub async fn run(self, folder: &Path) -> Result<i32> {
        let stop = Stop::listen(&Run::new())?;
        let output = folder.join(&self.output);
        let unwritable = || format!("can't write {}", self.output.display());
        ensure!(!output.is_dir(), "{}: it is a folder", unwritable());
        let options = Options {
            folder: folder.join(&self.folder),
            version: self.provider_version.clone(),
            tags: self.tags.clone(),
            stubs: self.stubs.as_ref().map(|stubs| folder.join(stubs)),
        };
        // Now, so that a bad path doesn't fail after minutes of work.
        let mut file = tempfile::Builder::new()
            .permissions(PermissionsExt::from_mode(0o666))
            .tempfile_in(std::path::absolute(&output)?.with_file_name(""))
            .with_context(unwritable)?;

        let made = async {
            let wasm: Arc<[u8]> = port::build(&options, &stop).await?.into();
            anyhow::Ok((start(wasm.clone(), stop.run()).await?, wasm))
        };
        let (provider, wasm) = match made.await {
            _ if stop.run().is_cancelled() => return Ok(stop.exit_code()),
            made => made?,
        };
        file.write_all(&wasm).with_context(unwritable)?;
        file.persist(&output).with_context(unwritable)?;

        let schema = provider.declared_schema();
        say::note(format_args!(
            "wrote {} ({} MB; resources: {}, data sources: {})",
            self.output.display(),
            wasm.len() / 1_000_000,
            schema.resource_schemas.len(),
            schema.data_source_schemas.len(),
        ));
        Ok(0)
    }
}

/// Proves that the port answers an engine's first calls, and leaves it compiled in the cache.
async fn start(wasm: Arc<[u8]>, run: &Run) -> Result<Provider> {
    let started = component::start_own("port", wasm, run).await;
    let provider = started.context("the port was built, but doesn't start as a provider")?;
    let probed = probe::validate_every_type(&provider).await;
    let findings = probed.context("the port was built, but an engine couldn't use it")?;
    findings.crashes.iter().for_each(say::warning);
    Ok(provider)
}

fn version(text: &str) -> Result<String, &'static str> {
    port::is_safe_version(text).then(|| text.into()).ok_or("give a version such as 1.2.3")
}
