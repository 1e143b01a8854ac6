//! Builds this workspace's WebAssembly components from a build script.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const WASIP2: &str = "wasm32-wasip2";
const BARE: &str = "wasm32-unknown-unknown";

/// The paths that every guest depends on, besides its own folder.
const SHARED_SOURCES: [&str; 6] =
    ["Cargo.lock", "Cargo.toml", "content", "guest-sdk", "value", "wit"];

/// Runs `cargo build` with `arguments` for WebAssembly, and returns the output folder. `sources` is
/// the guests' folder, relative to the workspace root. The root must be the parent folder of the
/// calling package.
///
/// # Panics
///
/// If there is no toolchain for WebAssembly, or the build fails.
pub fn build(sources: &str, arguments: &[&str]) -> PathBuf {
    // This is read at run time, not with `env!`, since a target folder may outlive its checkout.
    let package = env::var_os("CARGO_MANIFEST_DIR").expect("cargo sets CARGO_MANIFEST_DIR");
    let root = Path::new(&package).join("..");
    for path in SHARED_SOURCES.iter().chain([&sources]) {
        println!("cargo::rerun-if-changed={}", root.join(path).display());
    }

    let is_release = env::var("PROFILE").is_ok_and(|profile| profile == "release");
    let profile = if is_release { "guest" } else { "guest-dev" };
    let target_dir = guests_target_dir();
    let mut cargo = Command::new(env::var_os("CARGO").expect("cargo sets CARGO"));
    cargo
        .current_dir(&root)
        .args(["build", "--locked", "--profile", profile, "--target-dir"])
        .arg(&target_dir)
        .args(arguments)
        .stdout(Stdio::null());
    // These variables belong to the host's build: they set its flags, and swap rustc for clippy.
    for name in ["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER"] {
        cargo.env_remove(name);
    }
    let target = choose_toolchain(&mut cargo, &root);
    let status = cargo.args(["--target", target]).status().expect("cargo starts");
    assert!(status.success(), "the guests in {sources} did not build");
    target_dir.join(target).join(profile)
}

/// Returns a separate target folder for the guests, because the outer cargo has locked its own. All
/// profiles share the folder.
fn guests_target_dir() -> PathBuf {
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out.
    out_dir.ancestors().nth(4).unwrap_or(&out_dir).join("guests")
}

/// Prefers the toolchain that `scripts/setup` installs when rustup can't add a target. The bare
/// target has no WASI `std`, but linking with `wasm-component-ld` still produces a component.
fn choose_toolchain(cargo: &mut Command, root: &Path) -> &'static str {
    let own = PathBuf::from(env::var_os("RUSTC").expect("cargo sets RUSTC"));
    let fallback = root.join(".tools/rust/bin/rustc");
    let rustc = if libraries(&fallback, None).is_some() { fallback } else { own };
    cargo.env("RUSTC", &rustc);
    if libraries(&rustc, Some(WASIP2)).is_some() {
        return WASIP2;
    }
    let host_libraries = libraries(&rustc, Some(BARE)).and(libraries(&rustc, None));
    let host_libraries = host_libraries.unwrap_or_else(|| {
        panic!("tfbox bundles providers that are built for WebAssembly: run `rustup target add {WASIP2}`")
    });
    let linker = host_libraries.with_file_name("bin").join("wasm-component-ld");
    cargo.env("CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_LINKER", linker);
    BARE
}

/// The folder of `rustc`'s standard library for a target, if it has one.
fn libraries(rustc: &Path, target: Option<&str>) -> Option<PathBuf> {
    let output = Command::new(rustc)
        .args(["--print", "target-libdir"])
        .args(target.into_iter().flat_map(|target| ["--target", target]))
        .output()
        .ok()?;
    let folder = PathBuf::from(String::from_utf8_lossy(&output.stdout).trim());
    folder.is_dir().then_some(folder)
}
