use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use tfbox_conformance::probe;
use tfbox_port::{BuildError, Event, Options, Reporter, Step};
use tfbox_runtime::{Provider, Run};

use crate::project::component;
use crate::stop::Stop;
use crate::ui::progress::Progress;
use crate::ui::say;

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
        if let Some(stubs) = &options.stubs {
            ensure!(stubs.is_dir(), "--stubs: {} is not a folder", stubs.display());
        }
        // Create the file first, so that a bad path doesn't fail only after minutes of building.
        let mut file = tempfile::Builder::new()
            .permissions(PermissionsExt::from_mode(0o666))
            .tempfile_in(std::path::absolute(&output)?.with_file_name(""))
            .with_context(unwritable)?;

        let made = async {
            let wasm: Arc<[u8]> = tfbox_port::build(&options, stop.run(), &Terminal)
                .await
                .map_err(with_advice)?
                .into();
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

struct Terminal;

impl Reporter for Terminal {
    fn start(&self, work: &str) -> Box<dyn Step> {
        Box::new(Progress::start(work))
    }

    fn event(&self, event: Event<'_>) {
        match event {
            Event::TaggedVersion(version) => {
                say::note(format_args!("the version is {version}, from the checkout's tag"));
            }
            Event::NoVersion(reason) => say::warning(format_args!(
                "this port will have no version, since {reason}.\n\
                 A configuration with a version constraint will refuse it. To give it one, pass the \
                 number of its release with --provider-version."
            )),
            Event::BuiltAsForLinux(package) => {
                say::note(format_args!("using the Linux files of {package}"))
            }
            Event::Stubbed(package) => say::note(format_args!("using a stub for {package}")),
        }
    }
}

fn with_advice(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref() {
        Some(BuildError { needs_stub: Some(package), .. }) => anyhow!(
            "{error:#}To stand in for what a package lacks, write DIR/{package}/NAME.go and pass --stubs DIR.\n\
             The file is added to the package, or replaces the one of that name."
        ),
        _ => error,
    }
}

/// Checks that the port answers an engine's first calls. This also caches its compiled code.
async fn start(wasm: Arc<[u8]>, run: &Run) -> Result<Provider> {
    let started = component::start_own("port", wasm, run).await;
    let provider = started.context("the port was built, but doesn't start as a provider")?;
    let probed = probe::validate_every_type(&provider).await;
    let findings = probed.context("the port was built, but an engine couldn't use it")?;
    findings.crashes.iter().for_each(say::warning);
    Ok(provider)
}

fn version(text: &str) -> Result<String, &'static str> {
    tfbox_port::is_safe_version(text).then(|| text.into()).ok_or("give a version such as 1.2.3")
}
