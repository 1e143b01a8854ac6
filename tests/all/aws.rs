//! `builtin:aws`.
