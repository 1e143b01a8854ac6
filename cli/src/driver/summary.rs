//! The last lines of a run that didn't go as planned.

use super::{Invocation, Kind};
use crate::say;
use crate::stop::Stop;

const MOST_LISTED: usize = 10;

pub fn of_cancelled_run(stop: &Stop, invocation: &Invocation, has_natives: bool) {
    let mut summary = format!("the run was cancelled by {}.", stop.cause());
    if invocation.kind() == Kind::Applying {
        let tally = stop.run().tally();
        summary += &format!(
            " In the sandbox:\nfinished: {} created, {} updated, {} deleted\nstopped: {}",
            tally.created,
            tally.updated,
            tally.deleted,
            tally.stopped.len()
        );
        summary += &list(&tally.stopped);
    }
    if has_natives {
        summary += "\nIf a native provider \"failed to load\" above, with \"Unrecognized remote plugin message\",\n\
                    that is tfbox keeping it from starting after the cancel. Nothing is broken.";
    }
    say::note(summary);
}

fn list(items: &[String]) -> String {
    let mut list: String =
        items.iter().take(MOST_LISTED).map(|item| format!("\n  {item}")).collect();
    if items.len() > MOST_LISTED {
        list += &format!("\n  and {} more", items.len() - MOST_LISTED);
    }
    list
}
