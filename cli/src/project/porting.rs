//! Connects the building of ports to tfbox's output, and checks the result.

use std::sync::Arc;

use anyhow::{Context, Result};
use tfbox_conformance::probe;
use tfbox_port::{Event, Reporter, Step};
use tfbox_runtime::{Provider, Run, text};

use super::component;
use crate::ui::progress::Progress;
use crate::ui::say;

pub struct Terminal;

impl Reporter for Terminal {
    fn start(&self, work: &str) -> Box<dyn Step> {
        Box::new(Progress::start(work))
    }

    fn event(&self, event: Event<'_>) {
        let list = |names: &[String]| text::line(&names.join(", "), 2000);
        match event {
            Event::TaggedVersion(version) => {
                say::note(format_args!("the version is {version}, from the checkout's tag"));
            }
            Event::NoVersion(reason) => say::warning(format_args!(
                "this port will have no version, since {reason}.\n\
                 A configuration with a version constraint will refuse it. To give it one, pass the \
                 number of its release with --provider-version."
            )),
            Event::BuiltAsForLinux(package) => {
                say::note(format_args!("using the Linux files of {package}"))
            }
            Event::Stubbed(package) => say::note(format_args!("using a stub for {package}")),
            Event::NoServices => {
                say::note("the provider is not divided into services, so all of it is ported");
            }
            Event::Sliced { kept: [], of } => {
                say::note(format_args!("keeping none of its {of} services"));
            }
            Event::Sliced { kept, of } => {
                say::note(format_args!(
                    "keeping {} of its {of} services: {}",
                    kept.len(),
                    list(kept)
                ));
            }
            Event::UnknownTypes(types) => say::warning(format_args!(
                "the provider's source doesn't name these types, so the port won't have them: {}",
                list(types)
            )),
        }
    }
}

/// Checks that a new port answers an engine's first calls. This also caches its compiled code.
pub async fn check(wasm: Arc<[u8]>, run: &Run) -> Result<Provider> {
    let started = component::start_own("port", wasm, run).await;
    let provider = started.context("the port was built, but doesn't start as a provider")?;
    let probed = probe::validate_every_type(&provider).await;
    let findings = probed.context("the port was built, but an engine couldn't use it")?;
    findings.crashes.iter().for_each(say::warning);
    Ok(provider)
}
