//! Converts file metadata and timestamps between the system's types and WASI's.

use std::hash::{DefaultHasher, Hash, Hasher};

use cap_std::fs::{FileTypeExt, Metadata, MetadataExt};
use rustix::fs::{Timespec, Timestamps, UTIME_NOW, UTIME_OMIT};
use wasmtime_wasi::p2::bindings::filesystem::types::{
    Datetime, DescriptorStat, DescriptorType, ErrorCode, MetadataHashValue, NewTimestamp,
};

pub(super) fn kind(found: &Metadata) -> DescriptorType {
    match found.file_type() {
        it if it.is_file() => DescriptorType::RegularFile,
        it if it.is_dir() => DescriptorType::Directory,
        it if it.is_symlink() => DescriptorType::SymbolicLink,
        it if it.is_block_device() => DescriptorType::BlockDevice,
        it if it.is_char_device() => DescriptorType::CharacterDevice,
        it if it.is_fifo() => DescriptorType::Fifo,
        _ => DescriptorType::Unknown,
    }
}

/// With `reports_modes`, the link count has the form that the contract's `report-modes` gives.
pub(super) fn stat(found: &Metadata, reports_modes: bool) -> DescriptorStat {
    let time = |seconds: i64, nanoseconds: i64| {
        Some(Datetime {
            seconds: seconds.try_into().ok()?,
            nanoseconds: nanoseconds.try_into().ok()?,
        })
    };
    DescriptorStat {
        type_: kind(found),
        link_count: match reports_modes {
            true => 1 << 63 | u64::from(found.mode() & 0o7777) << 32 | found.nlink() & 0xffff_ffff,
            false => found.nlink(),
        },
        size: found.len(),
        data_access_timestamp: time(found.atime(), found.atime_nsec()),
        data_modification_timestamp: time(found.mtime(), found.mtime_nsec()),
        status_change_timestamp: time(found.ctime(), found.ctime_nsec()),
    }
}

pub(super) fn inode(found: &Metadata) -> (u64, u64) {
    (found.dev(), found.ino())
}

/// Hashes the device and inode. The preview-1 adapter uses the lower half as an inode number.
pub(super) fn hash(found: &Metadata) -> MetadataHashValue {
    let mut hasher = DefaultHasher::new();
    inode(found).hash(&mut hasher);
    MetadataHashValue { lower: hasher.finish(), upper: 0 }
}

pub(super) fn times(
    accessed: NewTimestamp,
    modified: NewTimestamp,
) -> Result<Timestamps, ErrorCode> {
    let time = |time| match time {
        NewTimestamp::NoChange => Ok(Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT }),
        NewTimestamp::Now => Ok(Timespec { tv_sec: 0, tv_nsec: UTIME_NOW }),
        NewTimestamp::Timestamp(Datetime { seconds, nanoseconds }) => {
            let tv_sec = seconds.try_into().map_err(|_| ErrorCode::Overflow)?;
            Ok::<_, ErrorCode>(Timespec { tv_sec, tv_nsec: nanoseconds.into() })
        }
    };
    Ok(Timestamps { last_access: time(accessed)?, last_modification: time(modified)? })
}
