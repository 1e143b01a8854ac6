//! The server behind `scripts/demo`. Into the folder that it is given it writes its address, a log
//! of requests, and the provider that never returns.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs, io, thread};

use tfbox_tests::{Api, guests};

/// So that a demo that was killed leaves no server behind for good.
const LIFETIME: Duration = Duration::from_secs(600);

fn main() -> io::Result<()> {
    let folder = PathBuf::from(env::args_os().nth(1).expect("usage: demo_api FOLDER"));
    fs::copy(guests::SPINS, folder.join("spins.wasm"))?;

    let api = Api::start();
    let log = folder.join("requests.log");
    let mut lines = String::new();
    api.on("*", "/", move |request, store| {
        lines += &format!("{}\n", request.line());
        fs::write(&log, &lines).expect("the folder is writable");
        store.serve(request)
    });
    // Written under another name first, so that nobody reads half an address.
    fs::write(folder.join("url.part"), api.url())?;
    fs::rename(folder.join("url.part"), folder.join("url"))?;

    thread::sleep(LIFETIME);
    Ok(())
}
