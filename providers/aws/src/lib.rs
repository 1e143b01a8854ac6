//! A subset of the aws provider.
