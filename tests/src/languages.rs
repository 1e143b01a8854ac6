//! Builds the example providers that are not in Rust, with the tools that `scripts/setup` installed.

use std::env;
use std::path::Path;

use crate::{BUILD_TIMEOUT, Outcome, Project, Run};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

impl Project {
    /// Runs `examples/LANGUAGE/build` to make `component`, which must succeed.
    #[track_caller]
    pub fn build_example(&self, language: &str, component: &Path) -> Outcome {
        let root = Path::new(ROOT);
        let path = format!("{ROOT}/.tools/node/bin:{}", env::var("PATH").unwrap());
        let build = self.command(&root.join("examples").join(language).join("build"), "");
        let build = build.env("PATH", path).env("VIRTUAL_ENV", root.join(".tools/python-tools"));
        build.arg(component).timeout(BUILD_TIMEOUT).succeeds()
    }

    /// Prepares a run of tfbox that compiles a large component.
    pub fn compiling(&self, arguments: &str) -> Run {
        self.tfbox(arguments).timeout(BUILD_TIMEOUT)
    }
}
