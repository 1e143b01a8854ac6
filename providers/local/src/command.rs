//! `local_command`, which always fails. It has the native schema so that a user gets advice instead
//! of an unknown type error.

use tfbox_sdk::{DataSource, Diagnostic, Model, Result};

use crate::Local;

/// Not available: nothing in the sandbox can start a program.
#[derive(Model)]
pub struct Command {
    /// The program.
    command: String,
    /// Its arguments.
    arguments: Option<Vec<Option<String>>>,
    /// Its standard input.
    stdin: Option<String>,
    /// The folder to start it in.
    working_directory: Option<String>,
    /// Whether it may fail.
    allow_non_zero_exit_code: Option<bool>,
    /// Its exit code.
    #[tf(computed)]
    exit_code: i64,
    /// Its standard output.
    #[tf(computed)]
    stdout: String,
    /// Its standard error.
    #[tf(computed)]
    stderr: String,
}

impl DataSource for Command {
    type Provider = Local;
    const NAME: &str = "local_command";

    fn read(self, _: &Local) -> Result<Self> {
        Err(Diagnostic::error("`local_command` can't be used in the sandbox")
            .detail(
                "A sandboxed provider can't start a program. Run it before tfbox, and pass its \
                 output in a variable or in a file that `data \"local_file\"` reads.",
            )
            .detail(
                "Or run this provider outside the sandbox: remove [providers.local] from \
                 tfbox.toml and, if that has a `native` list, add to it:\n  \
                 native = [\"hashicorp/local\"]",
            )
            .at("command"))
    }
}
