//! The AWS services that the tests start.
