//! `include_dir!` doesn't tell Cargo which folders it embeds.

fn main() {
    for folder in ["../guest-sdk/go", "../wit"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
