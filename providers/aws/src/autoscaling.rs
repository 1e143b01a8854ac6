//! Auto Scaling's resources.

mod capacity;
mod group;
mod launch_configuration;

pub use group::Group;
pub use launch_configuration::LaunchConfiguration;
