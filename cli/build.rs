//! Builds the providers that the binary bundles.

fn main() {
    let built = tfbox_guest_build::build("providers", &["--package", "tfbox-restapi"]);
    println!("cargo::rustc-env=TFBOX_PROVIDERS={}", built.display());
}
