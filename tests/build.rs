//! Builds the guests, and writes a constant for the path of each.

use std::path::Path;
use std::{env, fs};

fn main() {
    let arguments = ["--package", "tfbox-test-guests", "--examples"];
    let built = tfbox_guest_build::build("tests/guests", &arguments).join("examples");

    let mut constants = String::new();
    for source in fs::read_dir("guests/examples").expect("the guests' folder is there") {
        let source = source.expect("the guests' folder can be listed").path();
        if source.extension().is_some_and(|extension| extension == "rs") {
            let name = source.file_stem().unwrap_or_default().to_string_lossy();
            let (constant, path) = (name.to_uppercase(), built.join(format!("{name}.wasm")));
            constants += &format!("/// Built from `guests/examples/{name}.rs`.\n");
            constants += &format!("pub const {constant}: &str = {path:?};\n");
        }
    }
    let out_dir = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    fs::write(Path::new(&out_dir).join("guests.rs"), constants).expect("OUT_DIR is writable");
}
