//! The commands with which a user adopts and reviews a policy.

mod allow;
mod reports;
mod sharing;
mod starter;

use tfbox_tests::{Api, Outcome, Project};

/// Replaces the parts of `text` that vary between runs.
fn stable(text: &str, project: &Project, api: &Api) -> String {
    let root = project.outside("");
    let text = text.replace(&api.url(), "http://API").replace(root.to_str().unwrap(), "/");
    let words = text.split([' ', '"', '\n']).filter_map(|word| match word {
        _ if word.starts_with("sha256:") || word.starts_with("h1:") => Some((word, "DIGEST")),
        _ if word.trim_end_matches('.').ends_with('Z') && word.starts_with("20") => {
            Some((word, "TIME"))
        }
        _ => None,
    });
    words.fold(text.clone(), |text, (old, new)| text.replace(old, new))
}

fn shown(outcome: &Outcome, project: &Project, api: &Api) -> String {
    stable(&format!("{}--- stderr\n{}", outcome.stdout, outcome.stderr), project, api)
}
