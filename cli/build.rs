//! Builds the providers that the binary bundles.

fn main() {
    let packages = [
        "--package=tfbox-aws",
        "--package=tfbox-azurerm",
        "--package=tfbox-http",
        "--package=tfbox-local",
        "--package=tfbox-restapi",
    ];
    let built = tfbox_guest_build::build("providers", &packages);
    // That also watches content, guest-sdk, value and wit, which `tfbox new` embeds.
    println!("cargo::rustc-env=TFBOX_PROVIDERS={}", built.display());
}
