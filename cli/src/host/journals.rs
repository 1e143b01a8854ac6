//! Finds a state's journal: in the place that the `journal` key names, or else beside the state, or
//! else in the local folder.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::Value;
use tfbox_engine::{Backend, variable};
use tfbox_runtime::journal::{Journal, NoState, Remote};
use tfbox_store::{Location, Service, Settings};

use super::state_marker::StateMarker;
use crate::folders::{self, FILE_NAME};
use crate::project::config::{Config, JournalPlace};
use crate::ui::hint::Recover;
use crate::ui::say;

/// The file in the data folder that records the last run's `TFBOX_JOURNAL_DIR`, if that was set.
const LAST_FOLDER: &str = "tfbox-journal-folder";

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The run may have credentials that can only read.
    Reading,
    /// The run may delete or settle entries.
    Tidying,
    Applying,
}

/// The journals of one root module.
#[derive(Clone)]
pub struct Journals {
    backend: Backend,
    /// The parent of each state's local folder, which is used even if the entries are in a store.
    root: PathBuf,
    named: Option<JournalPlace>,
    /// The backend's settings, which are used to connect to the backend's store.
    settings: Settings,
    pub recover: Recover,
}

impl Journals {
    pub fn of(backend: &Backend, config: Option<&Config>) -> Result<Self> {
        let named = config.and_then(|config| config.journal.clone());
        let root = match &named {
            Some(JournalPlace::Folder(root)) if folders::named_journal().is_none() => root.clone(),
            _ => folders::journal()?,
        };
        let settings = store_settings(backend, backend.settings.clone());
        let recover = Recover::new(&backend.selected_by);
        Ok(Self { backend: backend.clone(), root, named, settings, recover })
    }

    /// Returns whether the engine may have to start a program to save state, such as a credential
    /// helper. For an object store, this is ruled out only if a remote journal (`is_remote`) was
    /// opened beside the state without running one.
    pub fn backend_may_run_programs(&self, is_remote: bool) -> bool {
        match &*self.backend.kind {
            "local" | "http" | "pg" | "consul" => false,
            _ => self.named.is_some() || !is_remote || self.settings.has_run_a_program(),
        }
    }

    /// Records `TFBOX_JOURNAL_DIR`. The variable may be set for one command only, and the
    /// `tfbox recover` that the command suggests has to find the same journal.
    pub fn remember(&self) {
        let file = self.backend.data_folder.join(LAST_FOLDER);
        let _ = match folders::named_journal() {
            Some(Ok(folder)) => std::fs::create_dir_all(&self.backend.data_folder)
                .and_then(|()| std::fs::write(file, folder.as_os_str().as_bytes())),
            _ => std::fs::remove_file(file),
        };
    }

    /// Switches to the folder that the last run here recorded, unless `TFBOX_JOURNAL_DIR` is set.
    pub fn or_last_used(self) -> Self {
        match (folders::named_journal(), std::fs::read(self.backend.data_folder.join(LAST_FOLDER)))
        {
            (None, Ok(folder)) => Self { root: OsStr::from_bytes(&folder).into(), ..self },
            _ => self,
        }
    }

    /// Returns the state's local journal, whose folder also holds tfbox's other files for it.
    pub fn local(&self) -> Journal {
        self.at(&self.root, &self.backend.name)
    }

    fn at(&self, root: &Path, name: &str) -> Journal {
        Journal::new(root, name, self.backend.clone()).with_hints(self.recover.clone())
    }

    /// Opens the state's journal, and moves in any entries from the journal's earlier locations.
    pub async fn open(&self, purpose: Purpose) -> Result<Journal> {
        let journal = match (&self.named, self.beside_state()) {
            (None, Some(location)) => self.beside(&location, purpose).await?,
            (None, None) => self.only_local(purpose, None)?,
            _ => self.in_named_store(self.local(), &self.backend.name, purpose).await?,
        };
        if let Some(state_marker) = StateMarker::of(&self.backend).filter(|_| journal.may_write())
            && let Some(name) = state_marker.former_name()
            && journal.is_remote() == matches!(self.named, Some(JournalPlace::Store(_)))
        {
            let former = self.in_named_store(self.at(&self.root, &name), &name, purpose).await?;
            explain_if_slow(journal.absorb(&former)).await?;
            state_marker.follow(former.path(), &journal)?;
        }
        // Move entries only for the `journal` key, since the variable may apply to just this run.
        if self.named == Some(JournalPlace::Folder(self.root.clone()))
            && let Ok(usual) = folders::journal()
        {
            journal.absorb(&self.at(&usual, &self.backend.name)).await?;
        }
        Ok(journal)
    }

    /// Opens the journal for the objects that `test` creates, whose state is only in memory.
    pub async fn of_tests(&self, purpose: Purpose) -> Result<Journal> {
        let name = format!("test {}", self.backend.folder.display());
        let journal = Journal::new(&self.root, &name, NoState).with_hints(self.recover.clone());
        self.in_named_store(journal.of_temporary_objects(), &name, purpose).await
    }

    fn beside_state(&self) -> Option<Location> {
        let Backend { kind, workspace, .. } = &self.backend;
        Location::beside_state(Service::of_backend(kind)?, &self.settings, workspace)
    }

    async fn beside(&self, location: &Location, purpose: Purpose) -> Result<Journal> {
        match connect(location, &self.settings, purpose).await? {
            Ok(remote) => Ok(self.local().kept_in(remote)),
            Err(cause) => {
                self.only_local(purpose, Some(format!("{location} can't be used: {cause}")))
            }
        }
    }

    async fn in_named_store(
        &self,
        journal: Journal,
        name: &str,
        purpose: Purpose,
    ) -> Result<Journal> {
        let Some(JournalPlace::Store(location)) = &self.named else { return Ok(journal) };
        let location = location.join(&Journal::name_for(name));
        let is_the_backends = Service::of_backend(&self.backend.kind) == Some(location.service);
        let settings = if is_the_backends {
            self.settings.clone()
        } else {
            // Only variables can describe a store that is not the backend's.
            store_settings(&self.backend, Value::Null)
        };
        match connect(&location, &settings, purpose).await? {
            Ok(remote) => Ok(journal.kept_in(remote)),
            Err(cause) if purpose == Purpose::Reading => {
                say::warning(format_args!("can't read the journal in {location}: {cause}"));
                Ok(journal)
            }
            Err(cause) => {
                bail!("can't use the journal in {location}, which {FILE_NAME} names: {cause}")
            }
        }
    }

    /// Falls back to the local journal. `trouble` is why the journal can't be beside the state.
    fn only_local(&self, purpose: Purpose, trouble: Option<String>) -> Result<Journal> {
        let is_ci = variable("CI").is_some_and(|it| it != "0" && !it.eq_ignore_ascii_case("false"));
        let is_refused = is_ci && purpose == Purpose::Applying;
        if is_refused && self.backend.file.is_none() && folders::named_journal().is_none() {
            bail!(
                "CI is set, and the journal would be thrown away with this machine, so a rerun after a crash \
                 could make duplicates. Nothing was changed.\n{}\n\
                 Name a place that outlives the job, at the top of {FILE_NAME}:\n  journal = \"s3://BUCKET/PREFIX\"\n\
                 It may also be gs://, az:// or a folder, which TFBOX_JOURNAL_DIR can name too.",
                trouble.unwrap_or(format!(
                    "The {} backend has no room for it beside the state.",
                    self.backend.kind
                ))
            );
        }
        if let Some(trouble) = trouble.filter(|_| purpose != Purpose::Reading) {
            say::warning(format_args!(
                "the journal is in {}, where no other machine will find it.\n{trouble}",
                self.root.display()
            ));
        }
        Ok(self.local())
    }
}

fn store_settings(backend: &Backend, block: Value) -> Settings {
    Settings::new(block, backend.folder.clone(), backend.engine.withheld.clone())
}

/// Connects to a store. The inner error means that this run can't use the store, and may fall back
/// to another place. The outer error is fatal, since the store may hold entries that must be read
/// before any write is sent.
async fn connect(
    location: &Location,
    settings: &Settings,
    purpose: Purpose,
) -> Result<Result<Remote, String>> {
    let check = async {
        let remote = match location.open(settings).await {
            Ok(bucket) => Remote::new(bucket),
            Err(cause) if settings.has_met_a_failure() => {
                return Err(io::Error::other(format!("{cause:#}")));
            }
            Err(cause) => {
                return Err(io::Error::new(ErrorKind::PermissionDenied, format!("{cause:#}")));
            }
        };
        match purpose {
            Purpose::Reading => remote.check_reading().await?,
            Purpose::Applying => remote.check_writing().await?,
            Purpose::Tidying => match remote.check_writing().await {
                Err(cause) if cause.kind() == ErrorKind::ReadOnlyFilesystem => {}
                checked => checked?,
            },
        }
        Ok(remote)
    };
    match check.await {
        Ok(remote) => Ok(Ok(remote)),
        Err(cause)
            if cause.kind() == ErrorKind::PermissionDenied || purpose == Purpose::Reading =>
        {
            Ok(Err(cause.to_string()))
        }
        Err(cause) => bail!(
            "the journal in {location} can't be used: {cause}\n\
             It may have entries, and no write is sent unless it is on record. Try again, or set `journal` to another place."
        ),
    }
}

/// Awaits a journal operation, and tells the user why if it is slow.
pub async fn explain_if_slow<T>(look: impl Future<Output = T>) -> T {
    let explain = async {
        tokio::time::sleep(Duration::from_secs(3)).await;
        say::status(
            "reading the journal. If a run has just crashed, it takes 8 s to be sure of that",
        );
        std::future::pending().await
    };
    tokio::select! {
        result = look => result,
        never = explain => never,
    }
}
