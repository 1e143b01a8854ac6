//! The files that are read or run to get a policy's credentials. No provider may access them.

use std::path::PathBuf;

use super::aws::{self, Profiles, SharedFiles};
use super::azure;
use crate::policy::Policy;
use crate::policy::credentials::{Aws, Command, Credential, Kind, Source};

impl Policy {
    /// The files that credentials are read from.
    pub fn credential_files(&self) -> Vec<PathBuf> {
        let tokens = self.profile_sources().into_iter().filter_map(|source| match source {
            Source::File(path) => Some(path),
            _ => None,
        });
        let of_azure = self.azure().into_iter().flat_map(|_| azure::usual_files(self));
        self.credentials.iter().flat_map(Credential::files).chain(tokens).chain(of_azure).collect()
    }

    /// Returns the token files and commands of the user's AWS profiles, if they may be used.
    fn profile_sources(&self) -> Vec<Source> {
        if !self.credentials.iter().any(Credential::reads_usual_aws_files) {
            return Vec::new();
        }
        Profiles::read(&SharedFiles::usual()).iter().flat_map(Profiles::sources).collect()
    }

    /// Returns the files that credential commands and `allow_programs` may run: each program, in
    /// every place on PATH where it could be found, and each argument that names a file, such as a
    /// script.
    pub fn credential_programs(&self) -> Vec<PathBuf> {
        let of_profiles = self.profile_sources();
        let sources = self.credentials.iter().flat_map(Credential::sources).chain(&of_profiles);
        let commands = sources.filter_map(|source| match source {
            Source::Command(Command { program, arguments, folder, .. }) => {
                Some((program, &arguments[..], folder))
            }
            _ => None,
        });
        let granted = self.allow_programs.iter().filter_map(|grant| grant.words.split_first());
        let granted = granted.map(|(program, arguments)| (program, arguments, &self.root_module));

        let az = "az".to_owned();
        let for_azure = self.azure().map(|_| (&az, &[][..], &self.root_module));

        let search_path = std::env::var_os("PATH").unwrap_or_default();
        let mut files = Vec::new();
        for (program, arguments, folder) in commands.chain(granted).chain(for_azure) {
            if program.contains('/') {
                files.push(folder.join(program));
            } else {
                files.extend(
                    std::env::split_paths(&search_path).map(|on| folder.join(on).join(program)),
                );
            }
            files.extend(
                arguments.iter().map(|word| folder.join(word)).filter(|path| path.is_file()),
            );
        }
        files
    }
}

impl Credential {
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let named = self.sources().into_iter().filter_map(|source| match source {
            Source::File(path) => Some(path.clone()),
            _ => None,
        });
        named
            .chain(self.reads_usual_aws_files().then(aws::usual_files).into_iter().flatten())
            .collect()
    }

    fn reads_usual_aws_files(&self) -> bool {
        self.reads_provider_block() || matches!(self.kind, Kind::Aws(Aws { keys: None, .. }))
    }
}
