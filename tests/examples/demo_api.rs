//! The server behind `scripts/demo`. It writes its address, a request log, and a provider that
//! never returns into the folder that it is given.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs, io, thread};

use tfbox_tests::{Api, guests};

/// The server exits after this long, so that a killed demo doesn't leave it running forever.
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
    // Write and then rename, so that a reader never sees a partial address.
    fs::write(folder.join("url.part"), api.url())?;
    fs::rename(folder.join("url.part"), folder.join("url"))?;

    thread::sleep(LIFETIME);
    Ok(())
}
