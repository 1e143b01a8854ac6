use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tfbox_port::{BuildError, Options, Scope, Types};
use tfbox_runtime::Run;

use crate::project::porting::{self, Terminal};
use crate::stop::Stop;
use crate::ui::say;

/// Make a component of a Go provider's checkout, which is left as it is.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tfbox port ./terraform-provider-vault -o vault.wasm\n  tfbox port ./terraform-provider-aws --types aws_vpc,aws_subnet -o aws.wasm"
)]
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
    /// Keep only the services that these types of resources and data sources need
    #[arg(long, value_name = "TYPE,...", value_delimiter = ',')]
    types: Option<Vec<String>>,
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
        let types = self.types.as_ref().map(|types| {
            let names = types.iter().map(|it| it.trim().trim_start_matches("data."));
            Types::from_iter(names.filter(|it| !it.is_empty()).map(Into::into))
        });
        ensure!(types.as_ref().is_none_or(|it| !it.is_empty()), "--types names no type");
        let options = Options {
            folder: folder.join(&self.folder),
            fetched: None,
            scope: types.clone().map_or(Scope::Whole, Scope::Types),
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
            anyhow::Ok((porting::check(wasm.clone(), stop.run()).await?, wasm))
        };
        let (provider, wasm) = match made.await {
            _ if stop.run().is_cancelled() => return Ok(stop.exit_code()),
            made => made?,
        };
        let schema = provider.declared_schema();
        let kinds = [
            &schema.resource_schemas,
            &schema.data_source_schemas,
            &schema.ephemeral_resource_schemas,
        ];
        if let Some(name) =
            types.iter().flatten().find(|it| kinds.iter().all(|kind| !kind.contains_key(*it)))
        {
            bail!("the provider has no type {name}");
        }
        file.write_all(&wasm).with_context(unwritable)?;
        file.persist(&output).with_context(unwritable)?;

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

fn with_advice(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref() {
        Some(BuildError { needs_stub: Some(package), .. }) => anyhow!(
            "{error:#}To stand in for what a package lacks, write DIR/{package}/NAME.go and pass --stubs DIR.\n\
             The file is added to the package, or replaces the one of that name."
        ),
        _ => error,
    }
}

fn version(text: &str) -> Result<String, &'static str> {
    tfbox_port::is_safe_version(text).then(|| text.into()).ok_or("give a version such as 1.2.3")
}
