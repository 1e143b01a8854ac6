//! Generates the gRPC server, without needing `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let files = protox::compile(["tfplugin6.proto"], ["proto"])?;
    tonic_prost_build::configure()
        .build_client(false)
        .disable_comments(["."])
        .compile_fds(files)?;
    Ok(())
}
