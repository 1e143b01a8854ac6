//! A project's settings: its `tfbox.toml`, its components, its engine and its protected files.

pub mod component;
pub mod config;
pub mod edit;
pub mod engine;
pub mod hidden;
pub mod package;
pub mod porting;
pub mod protected;
pub mod registry;
pub mod well_known;
