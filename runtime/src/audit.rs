//! The audit log: what the host saw providers do, whatever they claim.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::hash::BuildHasher;
use std::io::Write;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use parking_lot::Mutex;
use serde::Serialize;

use crate::mask::Sensitive;
use crate::policy::Grant;

const VERSION: u32 = 1;
const MAX_HOSTS: usize = 100;
const MAX_DENIALS: usize = 200;
const MAX_FILES: usize = 100_000;

/// What one provider has done in a run.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Usage {
    /// The number of requests sent, including retries.
    pub requests: u64,
    /// How many of the requests were writes.
    pub writes: u64,
    /// The first 100 hosts that requests were sent to.
    pub hosts: BTreeSet<String>,
    /// How many times the policy denied the provider something.
    pub denials: u64,
    /// How many times the provider crashed or the host killed it.
    pub kills: u64,
    /// How many files and folders it wrote or removed.
    #[serde(skip)]
    pub changed_files: u64,
    #[serde(skip)]
    denied: Vec<Denied>,
    /// The hashes of the files that are in the audit log, each with its kind of access.
    #[serde(skip)]
    files: HashSet<u64>,
}

/// The first of the denials that have the same remedy.
#[derive(Clone, Debug)]
struct Denied {
    operation: u64,
    asked: String,
    grants: Vec<Grant>,
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Event<'a> {
    Request {
        request: &'a str,
        host: String,
        write: bool,
        /// The operation that an AWS request names.
        #[serde(skip_serializing_if = "Option::is_none")]
        action: Option<String>,
    },
    File {
        /// `read`, `write` or `remove`.
        access: &'static str,
        path: &'a str,
    },
    /// A reply's status, or why there was none.
    Result {
        request: &'a str,
        result: &'a str,
    },
    /// A request that was answered from the journal.
    Replay {
        request: &'a str,
    },
    /// A command from `allow_programs`.
    Program {
        request: &'a str,
    },
    Denial {
        asked: &'a str,
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        grants: &'a [Grant],
    },
    Kill {
        reason: &'static str,
    },
    Summary(&'a Usage),
}

#[derive(Serialize)]
struct Line<'a> {
    version: u32,
    time: String,
    run: &'a str,
    provider: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    operation_id: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    operation: Option<String>,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    type_name: Option<&'a str>,
    #[serde(flatten)]
    event: Event<'a>,
}

pub(crate) struct AuditLog {
    files: Mutex<Vec<File>>,
    run: String,
    pub(crate) has_failed: AtomicBool,
}

impl AuditLog {
    pub(crate) fn new() -> Self {
        Self {
            files: Mutex::default(),
            run: uuid::Uuid::new_v4().to_string(),
            has_failed: false.into(),
        }
    }

    pub(crate) fn add(&self, file: File) {
        self.files.lock().push(file);
    }

    /// Writes each line in one call, so that runs can share a file. `operation` is an id, a
    /// label and a type.
    pub(crate) fn write(
        &self,
        provider: &str,
        operation: Option<(u64, String, Option<&str>)>,
        event: Event<'_>,
        sensitive: &Sensitive,
    ) {
        let type_name = operation.as_ref().and_then(|it| it.2);
        let (operation_id, operation) = operation.map(|it| (it.0, it.1)).unzip();
        let line = Line {
            version: VERSION,
            time: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            run: &self.run,
            provider,
            operation_id,
            operation,
            type_name,
            event,
        };
        let json = match sensitive.is_in_use() {
            true => serde_json::to_value(&line)
                .map(|line| without_sensitive(sensitive, line).to_string()),
            false => serde_json::to_string(&line),
        };
        let json = json.unwrap_or_default() + "\n";
        for file in self.files.lock().iter_mut() {
            if let Err(cause) = file.write_all(json.as_bytes()) {
                tracing::warn!("could not add to the audit log: {cause}");
                self.has_failed.store(true, Relaxed);
            }
        }
    }
}

impl Usage {
    /// What the policy denied, with one line for all the denials that have the same remedy.
    pub fn denied(&self) -> impl Iterator<Item = &str> {
        self.denied.iter().map(|it| &*it.asked)
    }

    /// Whether a change to the policy would allow any of that.
    pub fn has_grants_to_propose(&self) -> bool {
        self.denied.iter().any(|it| !it.grants.is_empty())
    }

    /// Returns the operation that first met a denial like this one, unless there have been too many.
    pub(crate) fn note_denial(
        &mut self,
        operation: u64,
        asked: &str,
        grants: &[Grant],
    ) -> Option<u64> {
        let is_alike =
            |it: &&Denied| it.grants == grants && (!grants.is_empty() || it.asked == asked);
        if let Some(first) = self.denied.iter().find(is_alike) {
            return Some(first.operation);
        }
        (self.denied.len() < MAX_DENIALS).then(|| {
            self.denied.push(Denied { operation, asked: asked.into(), grants: grants.into() });
            operation
        })
    }

    /// Returns whether to log this use of a file.
    pub(crate) fn note_file(&mut self, access: &str, path: &Path) -> bool {
        self.files.len() < MAX_FILES
            && self.files.insert(self.files.hasher().hash_one((access, path)))
    }

    pub(crate) fn count(&mut self, event: &Event<'_>) {
        match event {
            Event::Request { host, write, .. } => {
                self.requests += 1;
                self.writes += u64::from(*write);
                if self.hosts.len() < MAX_HOSTS && !self.hosts.contains(host) {
                    self.hosts.insert(host.clone());
                }
            }
            Event::Denial { .. } => self.denials += 1,
            Event::Kill { .. } => self.kills += 1,
            Event::File { access, .. } => self.changed_files += u64::from(*access != "read"),
            Event::Result { .. }
            | Event::Program { .. }
            | Event::Replay { .. }
            | Event::Summary(_) => {}
        }
    }
}

/// Masks only the fields that may quote a URL or an id, so that the others keep their format.
fn without_sensitive(sensitive: &Sensitive, mut line: serde_json::Value) -> serde_json::Value {
    // A grant with a part that may not be stored would allow something else once that is masked.
    if let Some(serde_json::Value::Array(grants)) = line.get_mut("grants") {
        grants.retain(|grant| {
            let entry = grant["entry"].as_str().unwrap_or_default();
            let has_no_path = grant["key"] == "allow_env" || grant["key"] == "reveal_secrets";
            let is_storable = |text: &str| {
                let line = format!("to {text}");
                sensitive.conceal(&line) == line
            };
            let mut texts = entry.split('"').skip(1).step_by(2).filter(|it| !is_method(it));
            sensitive.hide(entry) == entry && (has_no_path || texts.all(is_storable))
        });
    }
    for field in ["action", "asked", "host", "hosts", "operation", "path", "request", "result"] {
        let texts = match line.get_mut(field) {
            Some(serde_json::Value::Array(all)) => all.iter_mut().collect(),
            one => Vec::from_iter(one),
        };
        for text in texts {
            let hidden = sensitive.hide(text.as_str().unwrap_or_default());
            *text = match field {
                "asked" | "operation" | "request" => sensitive.conceal(&hidden).into(),
                "path" => sensitive.conceal(&format!(" {hidden}")).split_off(1).into(),
                _ => hidden.into(),
            };
        }
    }
    line
}

fn is_method(text: &str) -> bool {
    ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"].contains(&text)
}
