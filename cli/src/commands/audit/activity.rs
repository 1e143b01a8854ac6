//! Sums up one provider's lines of the audit log.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use crate::host::last_run::Event;
use crate::host::summary::counted;

#[derive(Default, Serialize)]
pub struct Activity {
    name: String,
    hosts: BTreeMap<String, Traffic>,
    writes: Vec<Write>,
    files: BTreeSet<File>,
    programs: Vec<String>,
    denials: Vec<Denial>,
    kills: Vec<Kill>,
    #[serde(skip)]
    pub has_finished: bool,
    /// The place in `writes` of each write that has no result yet, by its operation and request.
    #[serde(skip)]
    unanswered: HashMap<(Option<u64>, String), usize>,
    #[serde(skip)]
    denied: HashMap<String, usize>,
}

#[derive(Default, Serialize)]
struct Traffic {
    requests: u64,
    writes: u64,
}

#[derive(Serialize)]
struct Write {
    #[serde(rename = "type")]
    type_name: Option<String>,
    operation: String,
    method: String,
    host: String,
    path: String,
    /// The operation that an AWS request names.
    action: Option<String>,
    result: Option<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct File {
    path: String,
    access: String,
}

#[derive(Serialize)]
struct Denial {
    asked: String,
    count: u64,
}

#[derive(Serialize)]
struct Kill {
    operation: String,
    reason: String,
}

impl Activity {
    pub fn of(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn add(&mut self, event: Event) {
        let Event { operation, request, .. } = &event;
        match &*event.event {
            "request" => self.add_request(event),
            "result" => {
                if let Some(place) = self.unanswered.remove(&(event.operation_id, event.request)) {
                    self.writes[place].result = Some(event.result);
                }
            }
            "file" => drop(self.files.insert(File { path: event.path, access: event.access })),
            "program" => self.programs.push(request.strip_prefix("run ").unwrap_or(request).into()),
            "denial" => {
                let place = *self.denied.entry(event.asked.clone()).or_insert(self.denials.len());
                match self.denials.get_mut(place) {
                    Some(denial) => denial.count += 1,
                    None => self.denials.push(Denial { asked: event.asked, count: 1 }),
                }
            }
            "kill" => self.kills.push(Kill { operation: operation.clone(), reason: event.reason }),
            "summary" => self.has_finished = true,
            _ => {}
        }
    }

    fn add_request(&mut self, event: Event) {
        let Event { operation_id, operation, type_name, request, action, host, write, .. } = event;
        let traffic = self.hosts.entry(host.clone()).or_default();
        traffic.requests += 1;
        if write {
            traffic.writes += 1;
            let (method, path) = request.split_once(&host).unwrap_or((&request, ""));
            let (method, path) = (method.trim().into(), path.into());
            self.unanswered.insert((operation_id, request), self.writes.len());
            self.writes.push(Write {
                type_name,
                operation,
                method,
                host,
                path,
                action,
                result: None,
            });
        }
    }

    pub fn describe(&self, lines: &mut Vec<String>) {
        let width = self.hosts.keys().map(String::len).max().unwrap_or_default();
        let hosts = self.hosts.iter().map(|(host, Traffic { requests, writes })| {
            format!(
                "{host:<width$}  {}, {}",
                counted(*requests, "request"),
                counted(*writes, "write")
            )
        });
        let writes = self.writes.iter().map(
            |Write { operation, method, host, path, action, result, .. }| {
                let action = action.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
                format!(
                    "{operation}: {method} {host}{path}{action} ({})",
                    result.as_deref().unwrap_or("no reply")
                )
            },
        );
        let denials = self.denials.iter().map(|Denial { asked, count }| match count {
            1 => asked.clone(),
            _ => format!("{asked} ({count} times)"),
        });
        let sections: [(_, Vec<_>); _] = [
            ("Requests", hosts.collect()),
            ("Writes", writes.collect()),
            (
                "Files",
                self.files.iter().map(|it| format!("{:<6}  {}", it.access, it.path)).collect(),
            ),
            ("Programs", self.programs.clone()),
            ("Denials", denials.collect()),
            (
                "Kills",
                self.kills
                    .iter()
                    .map(|it| format!("{}: {}", it.operation, explain(&it.reason)))
                    .collect(),
            ),
        ];
        let is_idle = sections.iter().all(|(_, items)| items.is_empty());
        let idle = if is_idle { " reached nothing outside the sandbox." } else { "" };
        lines.extend([String::new(), format!("Provider {}{idle}", self.name)]);
        for (heading, items) in sections.iter().filter(|(_, items)| !items.is_empty()) {
            lines.push(format!("  {heading}:"));
            lines.extend(items.iter().map(|item| format!("    {item}")));
        }
    }
}

fn explain(reason: &str) -> &str {
    match reason {
        "cancel" => "stopped by a cancel",
        "deadline" => "stopped at its deadline",
        "limit" => "stopped at a limit",
        "trap" => "crashed",
        other => other,
    }
}
