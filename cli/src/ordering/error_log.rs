//! Reads the engine's log to find out whether anything failed besides the refused deletes.
//!
//! Only the log reveals a native provider's failure. The engine's output goes to the user, and
//! after a failed change the state may look as if it was never tried, or succeeded.

use std::convert::Infallible;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use tfbox_engine::{MemoryFile, variable};
use tfbox_runtime::observer::STILL_IN_USE;
use tokio::process::Command;

const RELAY_PAUSE: Duration = Duration::from_millis(20);

pub struct ErrorLog {
    path: PathBuf,
    /// The offset at which this run's lines start.
    start: u64,
    /// The log to forward and its destination, if the user asked for a log on a stream.
    relay: Option<(File, Box<dyn Write + Send>)>,
    _memory: Option<MemoryFile>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Errors {
    pub has_refusal: bool,
    pub has_others: bool,
}

impl ErrorLog {
    /// Makes `engine` log its errors: to the user's log file if there is one, or else to a memory
    /// file on Linux and to a file in `folder` elsewhere.
    pub fn start(engine: &mut Command, folder: &Path) -> Result<Self> {
        let is_on = |level: &std::ffi::OsString| !level.eq_ignore_ascii_case("off");
        // TF_LOG overrides TF_LOG_CORE, and every level includes errors.
        if variable("TF_LOG").or_else(|| variable("TF_LOG_CORE")).filter(is_on).is_none() {
            engine.env_remove("TF_LOG").env("TF_LOG_CORE", "error");
        }
        let levels = ["TF_LOG", "TF_LOG_CORE", "TF_LOG_PROVIDER", "TF_LOG_CLOUD"];
        let is_wanted = levels.into_iter().filter_map(variable).any(|level| is_on(&level));
        let named = variable("TF_LOG_PATH").filter(|_| is_wanted).map(PathBuf::from);
        let open = |path: PathBuf| {
            Some((File::options().append(true).create(true).open(&path).ok()?, path))
        };
        let stream: Option<Box<dyn Write + Send>> = match named.and_then(open) {
            Some((file, path)) if path.symlink_metadata().is_ok_and(|it| it.is_file()) => {
                return Ok(Self {
                    path,
                    start: file.metadata()?.len(),
                    relay: None,
                    _memory: None,
                });
            }
            Some((stream, _)) => Some(Box::new(stream)),
            None if is_wanted => Some(Box::new(io::stderr())),
            None => None,
        };
        // Keep the log off disk, since errors may quote values that state encrypts. This works only
        // on Linux: elsewhere, every process that opens a memory file shares one offset.
        let memory = cfg!(target_os = "linux").then(MemoryFile::new).transpose()?;
        let path = memory.as_ref().map_or(folder.join("log"), |it| it.path().into());
        let file = File::options().read(true).append(true).create(true).open(&path);
        let file = file.context("can't make a file for the engine's log")?;
        engine.env("TF_LOG_PATH", &path);
        Ok(Self { path, start: 0, relay: stream.map(|stream| (file, stream)), _memory: memory })
    }

    /// Forwards the log until the future is dropped.
    pub async fn relay(&mut self) -> Infallible {
        while self.relay.is_some() {
            self.pass_on();
            tokio::time::sleep(RELAY_PAUSE).await;
        }
        std::future::pending().await
    }

    pub fn finish(mut self, has_failed: bool) -> Errors {
        self.pass_on();
        let read = || {
            let mut file = File::open(&self.path)?;
            file.seek(SeekFrom::Start(self.start))?;
            Errors::read(BufReader::new(file))
        };
        has_failed.then(read).and_then(Result::ok).unwrap_or_default()
    }

    fn pass_on(&mut self) {
        if let Some((file, stream)) = &mut self.relay {
            let _ = io::copy(file, stream);
        }
    }
}

impl Errors {
    /// Both engines log `vertex "ADDRESS" error: SUMMARY` for each error in a walk of the graph.
    fn read(log: impl BufRead) -> io::Result<Self> {
        let (mut errors, refusal) = (Self::default(), format!("{STILL_IN_USE}: deleting "));
        for line in log.split(b'\n') {
            let line = line?;
            let line = String::from_utf8_lossy(&line);
            let vertex = ["[ERROR] vertex ", r#""@level":"error","@message":"vertex "#];
            let error = vertex.into_iter().find_map(|start| line.split_once(start));
            match error.and_then(|(_, rest)| rest.split_once("\" error: ")) {
                Some((_, summary)) if summary.starts_with(&refusal) => errors.has_refusal = true,
                Some(_) => errors.has_others = true,
                None => {}
            }
        }
        Ok(errors)
    }
}
