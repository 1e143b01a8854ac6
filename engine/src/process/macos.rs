//! Reads information about a process from the macOS kernel.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// `kern.argmax`: the maximum size of a process's arguments and environment.
const LONGEST_LINE: usize = 1 << 20;

/// Returns the process's start time, or `None` if it has exited, even if it is not yet reaped.
pub fn started(id: u32) -> Option<u64> {
    let size = size_of::<libc::proc_bsdinfo>() as i32;
    // SAFETY: all zeroes is a valid `proc_bsdinfo`, and the call writes at most `size` bytes to it.
    let (filled, info) = unsafe {
        let mut info: libc::proc_bsdinfo = std::mem::zeroed();
        let buffer = (&raw mut info).cast();
        (libc::proc_pidinfo(id as i32, libc::PROC_PIDTBSDINFO, 0, buffer, size), info)
    };
    (filled == size && info.pbi_status != libc::SZOMB)
        .then_some(info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec)
}

pub fn command_line(id: u32) -> io::Result<(PathBuf, Vec<OsString>)> {
    let mut path = vec![0u8; libc::PROC_PIDPATHINFO_MAXSIZE as usize];
    // SAFETY: the call writes at most the length that it is given.
    let length =
        unsafe { libc::proc_pidpath(id as i32, path.as_mut_ptr().cast(), path.len() as u32) };
    if length <= 0 {
        return Err(io::Error::last_os_error());
    }
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, id as i32];
    let (mut line, mut size) = (vec![0u8; LONGEST_LINE], LONGEST_LINE);
    let (buffer, no_value) = (line.as_mut_ptr().cast(), std::ptr::null_mut());
    // SAFETY: `name` has three parts, and the call writes at most `size` bytes.
    if unsafe { libc::sysctl(name.as_mut_ptr(), 3, buffer, &mut size, no_value, 0) } != 0 {
        return Err(io::Error::last_os_error());
    }
    // The buffer holds a count, the path as given, padding, the arguments and the environment.
    let (count, rest) = line[..size].split_first_chunk().ok_or(io::ErrorKind::InvalidData)?;
    let arguments = super::words(rest).skip(1).skip_while(|padding| padding.is_empty());
    let arguments = arguments.take(u32::from_ne_bytes(*count) as usize).skip(1);
    Ok((OsStr::from_bytes(&path[..length as usize]).into(), arguments.collect()))
}
