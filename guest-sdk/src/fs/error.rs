use std::fmt;

use wasip2::filesystem::types::ErrorCode;

use crate::bindings::host::CreateError;

/// The reason that a file operation failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// There is no such file or folder.
    NotFound,
    /// The sandbox or the operating system denied access. The file may or may not exist.
    Denied,
    /// Any other failure.
    Other,
}

/// A failed file operation. Its message includes the file's path.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// Returns the kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(super) fn from_code(verb: &str, path: &str, code: ErrorCode) -> Self {
        let (kind, reason) = match code {
            ErrorCode::NoEntry => (ErrorKind::NotFound, "no such file or directory"),
            ErrorCode::Access | ErrorCode::NotPermitted => (ErrorKind::Denied, "permission denied"),
            ErrorCode::IsDirectory => (ErrorKind::Other, "it is a directory"),
            ErrorCode::NotDirectory => (ErrorKind::Other, "a part of its path is not a directory"),
            ErrorCode::InsufficientSpace => (ErrorKind::Other, "the disk is full"),
            ErrorCode::Loop => (ErrorKind::Other, "its path has too many links"),
            other => (ErrorKind::Other, other.name()),
        };
        Self::new(kind, verb, path, reason)
    }

    pub(super) fn from_creation(path: &str, error: CreateError) -> Self {
        match error {
            CreateError::NoFolder => Self::from_code("create", path, ErrorCode::NoEntry),
            CreateError::Denied => Self::from_code("create", path, ErrorCode::Access),
            CreateError::Other(reason) => Self::new(ErrorKind::Other, "create", path, &reason),
        }
    }

    fn new(kind: ErrorKind, verb: &str, path: &str, reason: &str) -> Self {
        Self { kind, message: format!("Can't {verb} {path:?}: {reason}") }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
