//! The summary that tfbox prints at the end of a run.

use tfbox_runtime::journal::Pending;
use tfbox_runtime::{Run, Usage};

use super::Loaded;
use crate::stop::{Stop, Work};
use crate::ui::hint::{self, Recover};
use crate::ui::say;

const MAX_LISTED: usize = 10;

/// Prints one line of usage counts for each provider.
pub fn of_usage(providers: &[Loaded], run: &Run) {
    let usages = Vec::from_iter(providers.iter().map(|(entry, it)| (entry, it.summarize())));
    for (entry, usage) in &usages {
        let Usage { requests, writes, hosts, changed_files, denials, kills, .. } = usage.clone();
        let to = match Vec::from_iter(hosts).as_slice() {
            [] => String::new(),
            hosts @ ([_] | [_, _]) => format!(" to {}", hosts.join(" and ")),
            hosts => format!(" to {} hosts", hosts.len()),
        };
        let mut parts = vec![counted(requests, "request") + &to];
        parts.extend((requests > 0).then(|| counted(writes, "write")));
        parts.extend((changed_files > 0).then(|| counted(changed_files, "file change")));
        parts.extend((denials > 0).then(|| counted(denials, "denial")));
        parts.extend((kills > 0).then(|| format!("stopped by force {}", counted(kills, "time"))));
        say::note(format_args!("{}: {}", entry.name, parts.join(", ")));
    }
    // A single denial is plain from its own error.
    let has_several = usages.iter().flat_map(|(_, usage)| usage.denied()).nth(1).is_some();
    for (entry, usage) in usages.iter().filter(|(_, usage)| has_several && usage.denials > 0) {
        let denied = String::from_iter(usage.denied().map(|asked| format!("\n  {asked}")));
        say::note(format_args!("in this run, provider {} was denied:{denied}", entry.name));
    }
    if usages.iter().any(|(_, usage)| usage.has_grants_to_propose()) {
        say::note(format_args!(
            "to review the grants that this run lacked, run `{}`",
            hint::tfbox("allow")
        ));
    }
    if run.audit_log_has_gaps() {
        say::warning("some lines could not be written to the audit log");
    }
    let taken_over = run.tally().taken_over;
    if taken_over > 0 {
        say::note(format_args!(
            "took over {} from an interrupted run",
            counted(taken_over as u64, "object")
        ));
    }
}

pub fn of_cancelled_run(stop: &Stop, has_natives: bool) {
    let mut summary = format!("the run was cancelled by {}.", stop.cause());
    if matches!(stop.work(), Work::Applying { .. }) {
        let tally = stop.run().tally();
        summary += &format!(
            " In the sandbox:\nfinished: {} created, {} updated, {} deleted\nstopped: {}{}",
            tally.created,
            tally.updated,
            tally.deleted,
            tally.stopped.len(),
            list(&with_counts(tally.stopped.clone()))
        );
    }
    if has_natives {
        summary += "\nIf a native provider \"failed to load\" above, with \"Unrecognized remote plugin message\",\n\
                    that is tfbox keeping it from starting after the cancel. Nothing is broken.";
    }
    if stop.work() == (Work::Applying { bars_programs: true }) && cfg!(target_os = "linux") {
        summary += "\nIf a provisioner failed above with \"argument list too long\" or \"segmentation fault\",\n\
                    that is tfbox keeping it from starting after the cancel.";
    }
    say::note(summary);
}

pub fn of_test_objects(pending: &[Pending], recover: &Recover) {
    let pending = Vec::from_iter(pending.iter().filter(|it| it.is_create));
    if !pending.is_empty() {
        say::warning(format_args!(
            "`test` left {} that no state holds:{}\n\
             A test that makes the same object takes it over, and cleans it up. If you delete one yourself, \
             run `{recover} ENTRY --absent`.",
            counted(pending.len() as u64, "object"),
            list(&Vec::from_iter(pending.into_iter().map(line))),
        ));
    }
}

fn line(entry: &Pending) -> String {
    let id = entry.id.as_ref().map(|id| format!(", id {}", tfbox_runtime::text::line(id, 80)));
    format!(
        "{} ({}{}; entry {})",
        entry.request,
        entry.operation,
        id.unwrap_or_default(),
        entry.entry
    )
}

/// Warns about the journal entries that state doesn't account for.
pub fn of_pending(pending: &[Pending], recover: &Recover) {
    let lines = |in_doubt: bool| -> Vec<_> {
        pending.iter().filter(|entry| entry.in_doubt == in_doubt).map(line).collect()
    };
    let (in_doubt, recoverable) = (lines(true), lines(false));
    if !recoverable.is_empty() {
        say::warning(format_args!(
            "{} made by an interrupted run, and not in state:{}\n\
             An apply that plans the same create takes each over. `{recover}` lists them.",
            counted(recoverable.len() as u64, "object"),
            list(&recoverable)
        ));
    }
    if !in_doubt.is_empty() {
        say::warning(format_args!(
            "{} in doubt:{}\nLook on the server, and settle each with `{recover}`.",
            counted(in_doubt.len() as u64, "write"),
            list(&in_doubt)
        ));
    }
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn with_counts(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    let counted = |alike: &[String]| match alike {
        [only] => only.clone(),
        _ => format!("{} ({} times)", alike[0], alike.len()),
    };
    lines.chunk_by(String::eq).map(counted).collect()
}

fn list(items: &[String]) -> String {
    let mut list: String =
        items.iter().take(MAX_LISTED).map(|item| format!("\n  {item}")).collect();
    if items.len() > MAX_LISTED {
        list += &format!("\n  and {} more", items.len() - MAX_LISTED);
    }
    list
}
