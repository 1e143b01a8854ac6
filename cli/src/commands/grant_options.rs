use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use tfbox_runtime::policy::{DirGrant, HostGrant, Policy, parse_duration};

// The options that grant something to a provider that runs with no engine.
#[derive(clap::Args)]
pub struct GrantOptions {
    /// Let it send requests to a host, such as https://api.example.com
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<HostGrant>,
    /// Let it read a folder or a file
    #[arg(long, value_name = "PATH")]
    allow_dir: Vec<PathBuf>,
    /// Let it read a folder or a file, and change it in a create, update or delete
    #[arg(long, value_name = "PATH")]
    allow_write: Vec<PathBuf>,
    /// Let it see an environment variable
    #[arg(long, value_name = "NAME")]
    allow_env: Vec<String>,
    /// Keep a variable that is set from it, on purpose
    #[arg(long, value_name = "NAME")]
    hide_env: Vec<String>,
    /// The deadline of each call into the provider, such as 30s
    #[arg(long, value_parser = parse_duration)]
    timeout: Option<Duration>,
}

impl GrantOptions {
    /// Adds the grants to `policy`, resolving relative paths against `folder`.
    pub fn add_to(self, policy: &mut Policy, folder: &Path) -> Result<()> {
        policy.allow_hosts.extend(self.allow_host);
        policy.allow_env.extend(self.allow_env);
        policy.hide_env.extend(self.hide_env);
        for (paths, write) in [(self.allow_dir, false), (self.allow_write, true)] {
            for path in paths {
                policy.allow_dirs.push(DirGrant::new(folder.join(path), write)?);
            }
        }
        policy.timeouts.default = self.timeout.unwrap_or(policy.timeouts.default);
        Ok(())
    }
}
