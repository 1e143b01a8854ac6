use std::path::PathBuf;

use tokio::process::Command;

use crate::Address;

/// The `terraform` or `tofu` program.
#[derive(Clone, Default)]
pub struct Engine {
    pub program: PathBuf,
    /// The environment variables that hold sandboxed providers' credentials.
    pub withheld: Vec<String>,
    /// The source addresses of the sandboxed providers, which the engine must never look up itself.
    pub sandboxed: Vec<Address>,
}

impl Engine {
    /// Returns a command that starts the engine without the `withheld` variables, so that neither
    /// the engine nor its native providers inherit those credentials.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        for name in &self.withheld {
            command.env_remove(name);
        }
        command
    }

    pub fn name(&self) -> String {
        self.program.file_name().unwrap_or_default().display().to_string()
    }

    /// Formats a failed command's standard error as a one-line message.
    pub fn failure(&self, command: &str, errors: &[u8]) -> String {
        let errors = String::from_utf8_lossy(errors);
        let words = errors.split_whitespace().collect::<Vec<_>>().join(" ");
        format!("`{} {command}` failed: {}", self.name(), tfbox_runtime::text::line(&words, 600))
    }

    pub fn is_tofu(&self) -> bool {
        self.name().contains("tofu")
    }
}
