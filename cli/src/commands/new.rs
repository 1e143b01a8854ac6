mod vendor;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::ui::{hint, say};

const LONGEST_NAME: usize = 40;

/// The new project's files. `@NAME@` is the placeholder for the provider's name.
const TEMPLATE: [(&str, &str); 8] = [
    (".gitignore", include_str!("../../template/gitignore")),
    ("Cargo.toml", include_str!("../../template/Cargo.toml.in")),
    ("README.md", include_str!("../../template/README.md.in")),
    ("example/main.tf", include_str!("../../template/example/main.tf")),
    ("example/tfbox.toml", include_str!("../../template/example/tfbox.toml")),
    ("src/lib.rs", include_str!("../../template/src/lib.rs")),
    ("src/tests.rs", include_str!("../../template/src/tests.rs")),
    ("src/thing.rs", include_str!("../../template/src/thing.rs")),
];

/// Start a provider in Rust: one resource, its tests, an example and a copy of the SDK.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tfbox new notes")]
pub struct New {
    /// The provider's name and its new folder: lower-case letters and digits, such as notes
    name: String,
}

impl New {
    pub fn run(self, folder: &Path) -> Result<i32> {
        let name = &self.name;
        check_name(name)?;
        let own = TEMPLATE.map(|(path, text)| (path.into(), text.replace("@NAME@", name).into()));
        let files: Vec<_> = own.into_iter().chain(vendor::files()?).collect();
        let root = folder.join(name);
        // Creating the folder doubles as the existence check, which avoids a race.
        match fs::create_dir(&root) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                bail!("{name} exists already, and tfbox overwrites nothing. Choose another name.")
            }
            made => made.with_context(|| format!("can't make {}", root.display()))?,
        }
        write(&root, files).inspect_err(|_| drop(fs::remove_dir_all(&root)))?;
        say::note(format_args!(
            "made the provider {name}. Next:\ncd {}\ncargo test\nrustup target add wasm32-wasip2\n\
             cargo build --release --target wasm32-wasip2",
            hint::word(root.strip_prefix(".").unwrap_or(&root).display())
        ));
        Ok(0)
    }
}

/// The engine takes what comes before a resource type's first underscore as its provider's name.
fn check_name(name: &str) -> Result<()> {
    ensure!(
        name.starts_with(|first: char| first.is_ascii_lowercase())
            && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
            && name.len() <= LONGEST_NAME,
        "{name:?} can't name a provider. Use up to {LONGEST_NAME} lower-case letters and digits, \
         starting with a letter, such as notes."
    );
    ensure!(name != "terraform", "terraform is the name of the engine's own provider");
    Ok(())
}

fn write(root: &Path, files: Vec<(PathBuf, Vec<u8>)>) -> Result<()> {
    files.into_iter().try_for_each(|(path, content)| {
        let path = root.join(path);
        fs::create_dir_all(path.parent().unwrap_or(root))
            .and_then(|()| fs::write(&path, content))
            .with_context(|| format!("can't write {}", path.display()))
    })
}
