//! The process that runs the providers for one run of a plain engine, and ends after it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tfbox_runtime::Run;
use tokio::time::sleep;
use walkdir::{DirEntry, WalkDir};

use super::ordering_check::OrderingCheck;
use super::parent::Parent;
use super::run_directory::{POLL, RunDirectory};
use crate::config::{Config, FILE_NAME};
use crate::driver::journals::Journals;
use crate::driver::modules::Locked;
use crate::driver::recovery::Recovery;
use crate::driver::{
    Backend, Engine, Invocation, Kind, Loaded, Requirements, Sockets, attributes, audit,
    constraints, drop_in, limit_run, load, natives, protected, saved_plan, sensitive, summary,
};
use crate::folders::variable;
use crate::stop::Stop;
use crate::{hint, say};

/// How long it outlives the engine to read remote state. Without it the next run tidies the journal.
const PATIENCE: Duration = Duration::from_secs(5);

/// How often it looks for the plan that the engine saves just before it ends.
const PLAN_POLL: Duration = Duration::from_millis(1);

/// These start where the engine was before `-chdir`, and a plugin can't tell what folder that was.
const PATH_VARIABLES: [&str; 7] = [
    "TFBOX_CONFIG",
    "TFBOX_JOURNAL_DIR",
    "TFBOX_AUDIT_LOG",
    "TFBOX_CACHE_DIR",
    "TF_CLI_CONFIG_FILE",
    "TERRAFORM_CONFIG",
    "TF_LOG_PATH",
];

struct Serving {
    providers: Vec<Loaded>,
    sockets: Sockets,
    recovery: Option<Recovery>,
    plan: Option<saved_plan::Output>,
}

impl Serving {
    /// Nothing holds the engine back once it has saved its plan, and the next command may take the
    /// file away. So this doesn't wait for the engine to end.
    fn bind_plan(&mut self) {
        let Some(plan) = &mut self.plan else { return };
        if plan
            .bind(&self.providers)
            .inspect_err(|it| say::error(format!("{it:#}")))
            .unwrap_or(true)
        {
            self.plan = None;
        }
    }
}

/// `engine` is a [`Parent::name`].
pub async fn run(engine: &str) -> Result<i32> {
    let stop = Stop::listen(&Run::new())?;
    let engine = Parent::named(engine).context("this is for a mirror's plugin to start")?;
    let (run, run_directory) = (stop.run(), RunDirectory::of(engine)?);
    run_directory.sign()?;
    let mut serving: Option<Serving> = None;
    let serve = async {
        let prepared = prepare(engine, &stop).await;
        let verdict = prepared.as_ref().map(|Serving { providers, sockets, .. }| {
            let sources = providers.iter().map(|(entry, _)| entry.source.to_string());
            sources.enumerate().map(|(number, source)| (source, sockets.path(number))).collect()
        });
        run_directory.publish(&verdict.map_err(|error| format!("{error:#}")))?;
        serving = prepared.ok();
        while !run_directory.is_cancelled() {
            serving.iter_mut().for_each(Serving::bind_plan);
            let awaits_plan = serving.as_ref().is_some_and(|it| it.plan.is_some());
            sleep(if awaits_plan { PLAN_POLL } else { POLL }).await;
        }
        run.cancel();
        std::future::pending::<Result<()>>().await
    };
    tokio::select! {
        failed = serve => failed?,
        () = engine.ended() => {}
    }

    run_directory.announce_end();
    serving.iter_mut().for_each(Serving::bind_plan);
    // Anything still running has lost its engine.
    run.cancel();
    run.idle().await;
    if let Some(Serving { providers, recovery, .. }) = serving {
        summary::of_usage(&providers, run);
        if let Some(recovery) = recovery {
            // The engine's exit code isn't known here, so only state can show what was saved.
            recovery.after_engine(false, PATIENCE).await;
        }
    }
    run_directory.close();
    Ok(0)
}

async fn prepare(parent: Parent, stop: &Stop) -> Result<Serving> {
    let (invocation, run) = (&invocation(parent)?, stop.run());
    let mut config = Config::find(invocation.folder())?.with_context(|| {
        format!(
            "found no {FILE_NAME} in the root module's folder or above it, and a provider from a \
             tfbox mirror never runs without one. Write it, or set TFBOX_CONFIG."
        )
    })?;
    let engine = Engine::find(Some(&config))?;
    protected::protect(&mut config, invocation, &engine);
    protect_launchers(&mut config, invocation);
    limit_run(Some(&config), stop)?;
    audit::start(&config, run)?;
    let mut providers = load(&config, run).await?;
    drop_in::check_variables(&providers)?;
    let requirements = Requirements::installed(invocation, &engine)?;
    // A plain engine runs the native package that its lock file names, whatever the policy says.
    let is_bypassed =
        |(entry, _): &&Loaded| requirements.locked(&entry.source).any(Locked::is_native);
    if let Some((entry, _)) = providers.iter().find(is_bypassed) {
        bail!(
            "{} would run natively, since .terraform.lock.hcl names its native package. Delete that \
             `provider` block there, and run `init` again.",
            entry.source
        );
    }
    let plan = saved_plan::Output::of(invocation, natives::check(&config, &requirements)?);
    sensitive::hide(invocation, &requirements, run);
    super::wait_for_earlier_runs().await?;
    let is_checked = saved_plan::check(invocation, &providers)?;
    let backend = Backend::of(invocation, &engine)?;
    if !is_checked {
        constraints::check_installed(&providers, &requirements, &backend).await?;
    }

    let mut recovery = None;
    if matches!(invocation.kind(), Kind::Reading | Kind::Applying) {
        refuse_emptied_state(&backend)?;
        let state = if is_checked {
            None
        } else {
            attributes::check(invocation, &providers, &requirements, &backend).await?
        };
        let journals = Journals::of(&backend, Some(&config))?;
        let may_write = invocation.kind() == Kind::Applying;
        let recovery = recovery.insert(Recovery::start(&backend, &journals, may_write).await?);
        let pending = recovery.before_engine(run, state).await?;
        let journal = recovery.journal();
        summary::of_pending(&pending, &journals.recover);
        let ordering_check = Arc::new(OrderingCheck::new(invocation, &engine, backend, journal));
        for (_, provider) in &mut providers {
            *provider = provider.observed_by(ordering_check.clone());
        }
    }
    Ok(Serving { sockets: Sockets::serve(&providers, &engine)?, providers, recovery, plan })
}

/// The engine's command line, as seen from the root module, where it starts its plugins.
fn invocation(engine: Parent) -> Result<Invocation> {
    let (_, arguments) = engine.command_line()?;
    let is_chdir = |word: &std::ffi::OsString| word.as_encoded_bytes().starts_with(b"-chdir=");
    let (chdir, arguments): (Vec<_>, _) = arguments.into_iter().partition(is_chdir);
    for name in PATH_VARIABLES {
        ensure!(
            chdir.is_empty() || variable(name).is_none_or(|path| Path::new(&path).is_absolute()),
            "with -chdir and a mirror, {name} must be an absolute path"
        );
    }
    if !chdir.is_empty() {
        hint::set_folder(std::env::current_dir()?);
    }
    Ok(Invocation::parse(arguments))
}

/// The engine runs a launcher again in mid-apply, through a link to its folder in the mirror.
fn protect_launchers(config: &mut Config, invocation: &Invocation) {
    let installed = WalkDir::new(invocation.data_folder().join("providers")).into_iter().flatten();
    let links = installed.filter(DirEntry::path_is_symlink);
    // Above PLATFORM, VERSION, TYPE and NAMESPACE, since a later `init` would take a new package too.
    let registry =
        |link: DirEntry| Some(link.path().canonicalize().ok()?.ancestors().nth(4)?.into());
    let mut loaded: Vec<PathBuf> = links.filter_map(registry).collect();
    loaded.extend(which::which(variable("TFBOX_BIN").unwrap_or_else(|| "tfbox".into())));
    for provider in &mut config.providers {
        provider.policy.configuration.extend_from_slice(&loaded);
    }
}

/// `kill -9` can empty a local state file. The engine has read it by now, and would create
/// everything again, so restoring it here would come too late.
fn refuse_emptied_state(backend: &Backend) -> Result<()> {
    let Some(file) = &backend.file else { return Ok(()) };
    let backup = file.with_added_extension("backup");
    let size = |path: &Path| path.metadata().map(|it| it.len()).ok();
    ensure!(
        size(file) != Some(0) || size(&backup).is_none_or(|size| size == 0),
        "{} is empty, as a crash can leave it, and has a backup beside it.\n\
         Copy {} over it, or remove that to start from nothing.",
        file.display(),
        backup.display()
    );
    Ok(())
}
