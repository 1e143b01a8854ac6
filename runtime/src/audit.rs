//! The audit log: what the host saw providers do, whatever they claim.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use serde::Serialize;

use crate::mask::Sensitive;

const VERSION: u32 = 1;
const MAX_HOSTS: usize = 100;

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
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Event<'a> {
    Request {
        request: &'a str,
        host: String,
        write: bool,
    },
    /// A reply's status, or why there was none.
    Result {
        request: &'a str,
        result: &'a str,
    },
    /// A write that was answered from the journal, and not sent.
    Replay {
        request: &'a str,
    },
    /// A command from `allow_programs`.
    Program {
        request: &'a str,
    },
    Denial {
        asked: &'a str,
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
    #[serde(flatten)]
    event: Event<'a>,
}

pub(crate) struct AuditLog {
    file: File,
    run: String,
    pub(crate) has_failed: AtomicBool,
}

impl AuditLog {
    pub(crate) fn new(file: File) -> Self {
        Self { file, run: uuid::Uuid::new_v4().to_string(), has_failed: false.into() }
    }

    /// Writes each line in one call, so that runs can share a file. `operation` is an id and a
    /// label.
    pub(crate) fn write(
        &self,
        provider: &str,
        operation: Option<(u64, String)>,
        event: Event<'_>,
        sensitive: &Sensitive,
    ) {
        let (operation_id, operation) = operation.unzip();
        let line = Line {
            version: VERSION,
            time: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            run: &self.run,
            provider,
            operation_id,
            operation,
            event,
        };
        let json = match sensitive.is_in_use() {
            true => serde_json::to_value(&line)
                .map(|line| without_sensitive(sensitive, line).to_string()),
            false => serde_json::to_string(&line),
        };
        let written = json
            .map_err(Into::into)
            .and_then(|json| (&self.file).write_all((json + "\n").as_bytes()));
        if let Err(cause) = written {
            tracing::warn!("could not add to the audit log: {cause}");
            self.has_failed.store(true, Relaxed);
        }
    }
}

impl Usage {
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
            Event::Result { .. }
            | Event::Program { .. }
            | Event::Replay { .. }
            | Event::Summary(_) => {}
        }
    }
}

/// Masks only the fields that may quote a URL or an id, so that the others keep their format.
fn without_sensitive(sensitive: &Sensitive, mut line: serde_json::Value) -> serde_json::Value {
    for field in ["asked", "host", "hosts", "operation", "request", "result"] {
        let texts = match line.get_mut(field) {
            Some(serde_json::Value::Array(all)) => all.iter_mut().collect(),
            one => Vec::from_iter(one),
        };
        for text in texts {
            let hidden = sensitive.hide(text.as_str().unwrap_or_default());
            *text = match field {
                "asked" | "operation" | "request" => sensitive.conceal(&hidden).into(),
                _ => hidden.into(),
            };
        }
    }
    line
}
