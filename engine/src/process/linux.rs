//! Reads information about a process from `/proc`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::{fs, io};

/// Returns the process's start time, or `None` if it has exited, even if it is not yet reaped.
pub fn started(id: u32) -> Option<u64> {
    let fields = super::tree::stat(format!("/proc/{id}"));
    fields.first().filter(|state| !["Z", "X"].contains(&state.as_str()))?;
    fields.get(19)?.parse().ok()
}

pub fn command_line(id: u32) -> io::Result<(PathBuf, Vec<OsString>)> {
    let line = fs::read(format!("/proc/{id}/cmdline"))?;
    Ok((fs::read_link(format!("/proc/{id}/exe"))?, super::words(&line).skip(1).collect()))
}
