//! Pauses a repair at one of the engine's runs.

use std::fs;
use std::path::Path;

use tfbox_tests::{Project, Running, poll};

/// Shell conditions that match the engine's runs after the first, in the order that they happen.
pub const PUSH: &str = r#"[ "$2" = push ]"#;
pub const SECOND_PLAN: &str = r#"[ "$1" = plan ] && [ -e "$TMPDIR/../pushed" ]"#;
pub const SECOND_APPLY: &str = r#"[ "$1" = apply ] && [ -e "$TMPDIR/../pushed" ]"#;

/// Starts tfbox, and pauses the first engine run that matches `test` until [`release`] is called.
pub fn hold_at(project: &Project, arguments: &str, test: &str) -> Running {
    let marks = ["pushed", "held", "released"].map(|name| project.outside(name));
    marks.iter().for_each(|mark| drop(fs::remove_file(mark)));
    let [pushed, held, released] = &marks;
    project.before_engine(&format!(
        "if {PUSH}; then : >{pushed:?}; fi\n\
         if {test} && [ ! -e {held:?} ]; then\n: >{held:?}\n{}\nfi",
        wait_for(released)
    ));
    let apply = project.tfbox(arguments).spawn();
    match poll(|| held.exists().then_some(())) {
        Some(()) => apply,
        None => panic!("the repair didn't get that far: {}", apply.wait()),
    }
}

pub fn release(project: &Project) {
    fs::write(project.outside("released"), "").unwrap();
}

/// A shell command that waits until `file` exists.
pub fn wait_for(file: &Path) -> String {
    format!("n=0; while [ ! -e {file:?} ] && [ $((n += 1)) -lt 2000 ]; do /bin/sleep 0.05; done")
}
