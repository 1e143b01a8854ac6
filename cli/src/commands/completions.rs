use anyhow::Result;
use clap::{Arg, ArgAction, CommandFactory, ValueHint};
use clap_complete::Shell;

use crate::ui::say;

/// The engine's commands that people type most, with their usual options.
const ENGINE_COMMANDS: [(&str, &[&str]); 14] = [
    ("init", &["upgrade", "reconfigure", "migrate-state", "backend-config"]),
    ("plan", &["out", "var", "var-file", "target", "replace", "destroy", "detailed-exitcode"]),
    ("apply", &["auto-approve", "var", "var-file", "target", "replace", "parallelism"]),
    ("destroy", &["auto-approve", "var", "var-file", "target"]),
    ("console", &[]),
    ("fmt", &["check", "recursive"]),
    ("import", &["var", "var-file"]),
    ("output", &["json", "raw"]),
    ("providers", &[]),
    ("show", &["json"]),
    ("state", &[]),
    ("test", &[]),
    ("validate", &[]),
    ("workspace", &[]),
];

/// Print a shell's completion script.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(tfbox completions bash)")]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<i32> {
        // The engine accepts its options with two dashes as well as one.
        let engines = ENGINE_COMMANDS.map(|(name, options)| {
            let options = options.iter().map(|it| Arg::new(it).long(it).action(ArgAction::SetTrue));
            let rest = Arg::new("arguments").num_args(0..).value_hint(ValueHint::AnyPath);
            clap::Command::new(name).about("The engine's command").args(options).arg(rest)
        });
        let mut script = Vec::new();
        let mut command = super::Command::command().subcommands(engines);
        clap_complete::generate(self.shell, &mut command, "tfbox", &mut script);
        say::result(String::from_utf8(script)?)?;
        Ok(0)
    }
}
