mod merge;
mod proposals;

use std::io::{IsTerminal, stdin};

use anyhow::Result;
use tfbox_engine::Invocation;
use tfbox_runtime::permissions::RiskKind;
use tfbox_runtime::text;

use crate::host::last_run;
use crate::host::summary::counted;
use crate::project;
use crate::project::config::Config;
use crate::project::edit::Edit;
use crate::ui::{hint, say};
use proposals::{Proposal, Proposals};

/// Turn the last run's denials into a change of tfbox.toml, and apply it once you confirm.
///
/// A grant that could hand over a secret, allow a write in a plan, run a program or reach a metadata
/// address is left out, unless you accept its risk at the prompt or with --accept.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tfbox allow\n  tfbox allow --yes --accept plan-write")]
pub struct Allow {
    /// Apply the change without asking. This accepts no risk
    #[arg(long, short)]
    yes: bool,
    /// Include the grants that have this risk
    #[arg(long, value_name = "RISK", value_delimiter = ',')]
    accept: Vec<Accepted>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Accepted {
    Secret,
    PlanWrite,
    Program,
    Metadata,
    Wide,
}

impl Accepted {
    fn of(kind: RiskKind) -> Self {
        match kind {
            RiskKind::Secret => Self::Secret,
            RiskKind::PlanWrite => Self::PlanWrite,
            RiskKind::Program => Self::Program,
            RiskKind::Metadata => Self::Metadata,
            RiskKind::Wide => Self::Wide,
        }
    }
}

impl Allow {
    pub fn run(self, invocation: &Invocation) -> Result<i32> {
        let (mut config, engine) = project::engine::with_policy(invocation)?;
        let (heading, events) = last_run::read(&project::engine::backend(invocation, &engine)?)?;
        for table in &mut config.providers {
            table.policy.configuration.extend(heading.loaded.iter().map(Into::into));
        }
        let mut denials = Vec::from_iter(events.filter(|it| it.event == "denial"));
        // Operations run in no fixed order, and the same denials should give the same diff.
        denials.sort_by(|one, other| one.asked.cmp(&other.asked));
        let Proposals { all, impossible } = proposals::of(&config, &denials);
        for (provider, asked, why) in &impossible {
            say::warning(format_args!(
                "there is no grant to propose for provider {provider}, for this:\n  {asked}\n{why}"
            ));
        }
        let run = format!("the last {}", text::line(&heading.command, 40));
        if all.is_empty() {
            match (denials.is_empty(), impossible.is_empty()) {
                (true, _) => {
                    say::note(format_args!("{run} had no denial, so there is nothing to allow"))
                }
                (_, true) => {
                    say::note(format_args!("the policy now allows all that was denied in {run}"))
                }
                _ => {}
            }
            return Ok(0);
        }

        let (mut edit, mut left_out) = (Edit::open(&config.path)?, Vec::new());
        for proposal in &all {
            match self.includes(proposal, &config)? {
                true => edit.add(&proposal.provider, &proposal.key, &proposal.entry)?,
                false => left_out.push(proposal),
            }
        }
        if !edit.is_empty() {
            edit.check()?;
            say::result(edit.diff())?;
        }
        explain_left_out(&left_out);
        if edit.is_empty() {
            say::note("nothing was changed");
        } else if config.is_named() {
            return leave_to_its_owners(&config);
        } else if self.yes || confirms(&format!("Apply this to {}?", config.path.display()))? {
            edit.save()?;
            let added = counted((all.len() - left_out.len()) as u64, "grant");
            say::note(format_args!(
                "added {added} to {}. Run `{}` again.",
                config.path.display(),
                hint::tfbox(&text::line(&heading.command, 40))
            ));
        } else {
            say::note("nothing was changed. To apply it without being asked, add --yes.");
            return Ok(1);
        }
        // A script can then tell that the run is still blocked.
        Ok((!left_out.is_empty()).into())
    }

    /// Shows a grant with its reason and its risks, and returns whether it goes into the diff.
    fn includes(&self, proposal: &Proposal, config: &Config) -> Result<bool> {
        let Proposal { provider, permission, asked, .. } = proposal;
        let risks = permission
            .risks
            .iter()
            .map(|it| format!("\n  Risk ({}): {}", it.kind, text::line(&it.why, 400)));
        let asks = format!(
            "provider {provider} asks to {}\n  First needed for: {}{}",
            text::line(&permission.meaning, 600),
            text::line(asked, 400),
            String::from_iter(risks)
        );
        // The file's owners may get nothing but the standard output.
        if config.is_named() {
            say::result(asks)?;
        } else {
            say::note(asks);
        }
        let is_accepted =
            permission.risks.iter().all(|it| self.accept.contains(&Accepted::of(it.kind)));
        // A file's owners decide on its risks, and an answer from a pipe is nobody's decision.
        let may_ask = !self.yes && stdin().is_terminal();
        Ok(is_accepted
            || config.is_named()
            || may_ask && confirms("Accept the risk, and include it?")?)
    }
}

fn explain_left_out(left_out: &[&Proposal]) {
    if left_out.is_empty() {
        return;
    }
    let mut kinds = Vec::from_iter(
        left_out.iter().flat_map(|it| &it.permission.risks).map(|it| it.kind.to_string()),
    );
    kinds.sort();
    kinds.dedup();
    let lines = left_out.iter().map(|it| format!("\n  {}", it.line()));
    say::warning(format_args!(
        "left out, because of the risks above:{}\nIf you trust the provider with that, run `{}`.",
        String::from_iter(lines),
        hint::tfbox(&format!("allow --accept {}", kinds.join(",")))
    ));
}

/// A policy that `TFBOX_CONFIG` names may be another team's, so no command changes it.
pub fn leave_to_its_owners(config: &Config) -> Result<i32> {
    say::note(format_args!(
        "nothing was changed, since TFBOX_CONFIG names {}. Send the output above to that file's owners.",
        config.path.display()
    ));
    Ok(0)
}

fn confirms(question: &str) -> Result<bool> {
    Ok(["y", "yes"].contains(&&*say::ask(&format!("{question} [yes/no]"))?.to_lowercase()))
}
