use std::collections::BTreeSet;
use std::io::{IsTerminal, stdin};

use anyhow::{Result, ensure};
use serde_json::json;
use tfbox_engine::Invocation;
use tfbox_runtime::journal::{Hint, Hints, Journal, Pending, Verdict};
use tfbox_runtime::text;

use crate::host::journals::{Journals, Purpose, explain_if_slow};
use crate::host::run_directory;
use crate::project;
use crate::project::config::Config;
use crate::ui::{hint, say};

/// List the writes that are in doubt, and settle them.
///
/// On a terminal it asks about each. It works on the current backend and workspace.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("which").args(["entries", "all"]).requires("verdict"))]
#[command(group = clap::ArgGroup::new("verdict").args(["id", "absent"]).requires("which"))]
#[command(
    after_help = "Examples:\n  tfbox recover\n  tfbox recover 3f9c1a7be204 --id 42\n  tfbox recover --all --absent"
)]
pub struct Recover {
    /// The entries to settle
    #[arg(value_name = "ENTRY")]
    entries: Vec<String>,
    /// Settle every entry that is in doubt
    #[arg(long, conflicts_with = "id")]
    all: bool,
    /// The create happened, and this is the object's id: the next apply takes it over
    #[arg(long)]
    id: Option<String>,
    /// It didn't happen, or its object has been dealt with: the next apply may create it
    #[arg(long)]
    absent: bool,
    /// List as JSON, and change nothing
    #[arg(long, conflicts_with = "which")]
    json: bool,
    /// The state file, for runs that were given -state
    #[arg(long, value_name = "FILE")]
    state: Option<String>,
    /// The workspace, if it isn't the selected one
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    /// A variable that OpenTofu needs to read state, as for a backend or for encryption
    #[arg(long, value_name = "NAME=VALUE")]
    var: Vec<String>,
    /// A file of such variables
    #[arg(long, value_name = "FILE")]
    var_file: Vec<String>,
}

impl Recover {
    pub async fn run(self, invocation: &Invocation) -> Result<i32> {
        let config = Config::find(invocation.folder())?;
        let backend =
            project::engine::backend(invocation, &project::engine::find(config.as_ref())?)?;
        run_directory::wait_for_earlier_runs().await?;
        let journals = Journals::of(&backend, config.as_ref())?.or_last_used();
        let recover = &journals.recover;
        let journals =
            [journals.open(Purpose::Tidying).await?, journals.of_tests(Purpose::Tidying).await?];
        if !self.entries.is_empty() {
            return self.settle_named(&journals).await.map(|()| 0);
        }
        let mut listed = Vec::new();
        for (journal, taker) in journals.iter().zip(["apply", "test"]) {
            let pending = explain_if_slow(journal.list()).await?;
            listed.extend(pending.into_iter().map(|entry| (entry, journal, taker)));
        }
        let (in_doubt, recoverable): (Vec<_>, Vec<_>) = listed.iter().partition(|it| it.0.in_doubt);
        if self.json {
            let [in_doubt, recoverable] =
                [in_doubt, recoverable].map(|all| Vec::from_iter(all.into_iter().map(|it| &it.0)));
            say::result(format_args!(
                "{:#}",
                json!({ "format_version": 1, "in_doubt": in_doubt, "recoverable": recoverable })
            ))?;
            return Ok(0);
        }
        if self.all && !in_doubt.is_empty() {
            // Print the entries first, since they can't be listed once they are settled.
            in_doubt.iter().try_for_each(|(entry, ..)| say::result(describe(entry)))?;
            for of_one in in_doubt.chunk_by(|one, next| one.2 == next.2) {
                let entries = Vec::from_iter(of_one.iter().map(|it| &*it.0.entry));
                settle(of_one[0].1, &entries, Verdict::Absent).await?;
            }
            return Ok(0);
        }
        for (entry, _, taker) in recoverable {
            say::result(format_args!(
                "{}\n  not in state: the next {taker} that plans the same create takes it over",
                describe(entry)
            ))?;
        }
        if in_doubt.is_empty() {
            say::result("No write is in doubt.")?;
        }
        for (entry, journal, _) in in_doubt {
            say::result(format_args!(
                "{}\n  in doubt: look on the server for what came of it",
                describe(entry)
            ))?;
            if stdin().is_terminal() {
                ask(journal, entry).await?;
            } else {
                say::result(commands(recover, entry))?;
            }
        }
        Ok(0)
    }

    async fn settle_named(&self, [journal, of_tests]: &[Journal; 2]) -> Result<()> {
        let entries = BTreeSet::from_iter(self.entries.iter().map(|entry| entry.trim()));
        let id = self.id.as_ref().map(|id| id.trim().to_owned());
        ensure!(id.as_deref() != Some(""), "--id is empty");
        ensure!(id.is_none() || entries.len() == 1, "--id names one object, so give one entry");
        let verdict = id.map_or(Verdict::Absent, Verdict::Created);
        let left_by_tests = explain_if_slow(of_tests.list()).await?;
        let (in_tests, others): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|name| left_by_tests.iter().any(|it| it.entry == *name));
        // Unknown names are in `others`, which is settled first, so they fail before any change.
        for (journal, entries) in [(journal, others), (of_tests, in_tests)] {
            if !entries.is_empty() {
                settle(journal, &entries, verdict.clone()).await?;
            }
        }
        Ok(())
    }
}

fn describe(entry: &Pending) -> String {
    let id = entry.id.as_ref().map(|id| format!(", id {id}")).unwrap_or_default();
    let head = format!("{}  {}{id}, begun {}", entry.entry, entry.operation, entry.at);
    format!("{}\n  {}", text::line(&head, 400), text::line(&entry.request, 400))
}

fn commands(recover: &hint::Recover, entry: &Pending) -> String {
    let name = text::line(&entry.entry, 80);
    let choices = match entry.is_create {
        true => recover.text(Hint::Settle { entry: &name }).unwrap_or_default(),
        false => {
            format!(
                "The next plan reads the object anyway. To forget this:\n  {recover} {name} --absent"
            )
        }
    };
    format!("  {}", choices.replace('\n', "\n  "))
}

async fn ask(journal: &Journal, entry: &Pending) -> Result<()> {
    loop {
        let question = if entry.is_create {
            "Did it create an object? [yes/no/skip]"
        } else {
            "Forget it? [yes/skip]"
        };
        let verdict = match (say::ask(question)?.to_lowercase().as_str(), entry.is_create) {
            ("" | "s" | "skip", _) | ("n" | "no", false) => return Ok(()),
            ("n" | "no", true) | ("y" | "yes", false) => Verdict::Absent,
            ("y" | "yes", true) => match say::ask("Its id:")? {
                id if id.is_empty() => continue,
                id => Verdict::Created(id),
            },
            _ => continue,
        };
        match settle(journal, &[&entry.entry], verdict).await {
            Ok(()) => return Ok(()),
            Err(refusal) => say::error(refusal),
        }
    }
}

async fn settle(journal: &Journal, entries: &[&str], verdict: Verdict) -> Result<()> {
    let outcome = if verdict == Verdict::Absent {
        "it is forgotten"
    } else {
        "the next apply reads that object and takes it over"
    };
    explain_if_slow(journal.settle(entries, verdict)).await?;
    entries.iter().for_each(|entry| say::note(format_args!("settled {entry}: {outcome}")));
    Ok(())
}
