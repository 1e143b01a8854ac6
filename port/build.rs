//! `include_dir!` doesn't tell Cargo which folders it embeds.

fn main() {
    for folder in ["../guest-sdk/go", "../wit", "checker"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
