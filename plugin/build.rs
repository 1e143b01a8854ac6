//! Generates the gRPC server, without needing `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let files = protox::compile(["tfplugin6.proto", "controller.proto"], ["proto"])?;
    // rustdoc would run the indented parts of the protocol's comments as tests.
    let mut messages = tonic_prost_build::Config::new();
    messages.disable_comments(["."]);
    tonic_prost_build::configure()
        .build_client(false)
        .disable_comments(["."])
        .compile_fds_with_config(files, messages)?;
    Ok(())
}
