//! Forwards the server's log to the engine through the relays. The engine reads only its own
//! plugins' standard error, and waits for each of those streams to close.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};

use crate::host::run_directory::RunDirectory;

const LEVELS: [&str; 5] = ["TRACE", "DEBUG", "INFO", "WARN", "ERROR"];

/// Opens the file that serves as the server's standard error.
pub fn file(run_directory: &RunDirectory) -> io::Result<File> {
    run_directory.file("log")
}

/// Forwards the complete lines that no relay has forwarded yet.
pub fn forward(run_directory: &RunDirectory) -> io::Result<()> {
    let mut position = run_directory.file("log-position")?;
    position.lock()?;
    let start = io::read_to_string(&position)?.parse().unwrap_or(0);
    let mut log = BufReader::new(file(run_directory)?);
    let (mut end, mut line) = (log.seek(SeekFrom::Start(start))?, Vec::new());
    while log.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        let text = String::from_utf8_lossy(&line);
        // The engine takes a line's level from this prefix.
        let level = text.split_whitespace().nth(1).filter(|word| LEVELS.contains(word));
        io::stderr().write_all(format!("[{}] {text}", level.unwrap_or("INFO")).as_bytes())?;
        end += line.len() as u64;
        line.clear();
    }
    if end > start {
        position.set_len(0)?;
        write!(position, "{end}")?;
    }
    Ok(())
}
