//! Another process, as `/proc` shows it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::{fs, io};

/// `None` once it has ended, reaped or not.
pub fn started(id: u32) -> Option<u64> {
    let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name before these fields may hold any character.
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    fields.next().filter(|state| !["Z", "X"].contains(state))?;
    fields.nth(18)?.parse().ok()
}

pub fn command_line(id: u32) -> io::Result<(PathBuf, Vec<OsString>)> {
    let line = fs::read(format!("/proc/{id}/cmdline"))?;
    Ok((fs::read_link(format!("/proc/{id}/exe"))?, super::words(&line).skip(1).collect()))
}
