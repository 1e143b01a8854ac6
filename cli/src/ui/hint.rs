//! The commands that messages suggest. Each must work in the folder where the user ran tfbox.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tfbox_engine::{Invocation, variable};
use tfbox_runtime::journal::{Hint, Hints};

use crate::folders::TERRAGRUNT_CACHE;

/// The variables that a suggested command repeats, since they are often set for one command only.
const REPEATED_VARIABLES: [&str; 2] = ["TFBOX_CONFIG", "TF_DATA_DIR"];

static FOLDER: OnceLock<PathBuf> = OnceLock::new();
static ENGINE: OnceLock<String> = OnceLock::new();

/// Sets the `-chdir` folder, for a process whose own command line doesn't have that option.
pub fn set_folder(folder: PathBuf) {
    FOLDER.get_or_init(|| folder);
}

/// Adds `TFBOX_ENGINE` to suggested commands, for an engine that would not be chosen without it.
pub fn set_engine(engine: &Path) {
    ENGINE.get_or_init(|| word(engine.display()));
}

/// Returns a tfbox command with `arguments`, for this run's root module, policy and engine.
pub fn tfbox(arguments: &str) -> String {
    let setting = |name| Some(format!("{name}={} ", word(variable(name)?.display())));
    let engine = ENGINE.get().map(|engine| format!("TFBOX_ENGINE={engine} "));
    let settings: String =
        REPEATED_VARIABLES.into_iter().filter_map(setting).chain(engine).collect();
    let folder = FOLDER.get_or_init(root_module);
    if folder == Path::new(".") {
        format!("{settings}tfbox {arguments}")
    } else {
        format!("{settings}tfbox -chdir={} {arguments}", word(folder.display()))
    }
}

/// The `tfbox recover` command that opens one state's journal.
#[derive(Clone)]
pub struct Recover(String);

impl Recover {
    /// `options` are the names and values of the options that select the state.
    pub fn new(options: &[(&str, String)]) -> Self {
        let options = options.iter().map(|(name, value)| format!(" --{name}={}", word(value)));
        Self(tfbox("recover") + &String::from_iter(options))
    }
}

impl Hints for Recover {
    /// Each command has a line to itself, since not every shell allows a comment after one.
    fn text(&self, hint: Hint<'_>) -> Option<String> {
        Some(match hint {
            Hint::List => format!("This lists it:\n  {self}"),
            Hint::Settle { entry } => format!(
                "If the object exists, give its id:\n  {self} {entry} --id ID\n\
                 If it doesn't, or you have deleted it:\n  {self} {entry} --absent"
            ),
            Hint::SettleAsAbsent { entry } => format!("run:\n  {self} {entry} --absent"),
        })
    }
}

impl fmt::Display for Recover {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Terragrunt starts tfbox in a copy of the module, which is not where the user is.
fn root_module() -> PathBuf {
    let invocation = Invocation::parse(std::env::args_os().skip(1).collect());
    let whole = std::path::absolute(invocation.folder()).ok();
    let copy = whole.filter(|it| it.iter().any(|part| part == TERRAGRUNT_CACHE));
    copy.unwrap_or_else(|| invocation.folder().into())
}

/// Quotes `text` as one shell word.
pub fn word(text: impl ToString) -> String {
    let text = text.to_string();
    shlex::try_quote(&text).map(Into::into).unwrap_or_default()
}
