//! Tells each provider's policy where this run keeps its state and loads its configuration from.

use std::path::PathBuf;

use tfbox_engine::{Backend, Engine, Invocation, variable};

use super::component::Component;
use super::config::{Config, JournalPlace};
use super::hidden::protect_own_files;
use crate::folders;

/// The engine's options and variables that name a file with secrets.
const SECRET_OPTIONS: [&str; 4] = ["state", "state-out", "backup", "out"];
const SECRET_VARIABLES: [&str; 1] = ["TF_LOG_PATH"];

/// The engine's options and variables that name a file or folder that it loads.
const LOADED_OPTIONS: [&str; 3] = ["var-file", "backend-config", "plugin-dir"];
const LOADED_VARIABLES: [&str; 3] =
    ["TF_CLI_CONFIG_FILE", "TERRAFORM_CONFIG", "TF_PLUGIN_CACHE_DIR"];

pub fn protect(config: &mut Config, invocation: &Invocation, engine: &Engine) {
    let mut hidden = named(invocation, &SECRET_OPTIONS, &SECRET_VARIABLES);
    // A damaged record is reported later, by the commands that need it.
    if let Ok(backend) = Backend::of(invocation, engine) {
        hidden.extend(backend.file.as_deref().map(folders::marker_beside));
        hidden.extend(backend.file.into_iter().chain(backend.default_file));
    }
    hidden.extend(hidden.clone().iter().map(|state| state.with_added_extension("backup")));
    hidden.extend([invocation.data_folder(), config.path.clone()]);
    hidden.extend(config.chosen_audit_log());
    if let Some(JournalPlace::Folder(root)) = &config.journal {
        hidden.push(root.clone());
    }

    let mut loaded = loaded_by(invocation);
    loaded.extend(Some(engine.program.clone()).filter(|it| !it.as_os_str().is_empty()));
    let mut withheld = Vec::new();
    for provider in &mut config.providers {
        provider.policy.root_module = invocation.folder().into();
        withheld.extend(provider.policy.private_variables().map(String::from));
        let tls = &provider.policy.tls;
        hidden.extend(tls.key_file.iter().cloned().chain(provider.policy.credential_files()));
        loaded.extend(tls.ca_file.iter().chain(&tls.cert_file).cloned());
        loaded.extend(provider.policy.credential_programs());
        match &provider.component {
            Component::Bundled(_) => {}
            Component::File(path) => loaded.push(path.clone()),
            Component::Git(repository) => hidden.push(repository.lock.clone()),
            Component::Oci(remote) => {
                hidden.extend(remote.lock.clone());
                loaded.extend(remote.key.clone());
            }
        }
    }

    for policy in config.providers.iter_mut().map(|provider| &mut provider.policy) {
        policy.withheld.extend_from_slice(&withheld);
        policy.hidden.extend_from_slice(&hidden);
        policy.configuration.extend_from_slice(&loaded);
        protect_own_files(policy);
    }
}

/// Returns the files and folders that the engine is told to load.
pub fn loaded_by(invocation: &Invocation) -> Vec<PathBuf> {
    named(invocation, &LOADED_OPTIONS, &LOADED_VARIABLES)
}

/// Returns the paths that these options and variables name. The engine reads some variables before
/// `-chdir` and some after, so each variable is resolved both ways.
fn named(invocation: &Invocation, options: &[&str], variables: &[&str]) -> Vec<PathBuf> {
    let folder = invocation.folder();
    let options = options.iter().flat_map(|name| invocation.option(name));
    let options = options.filter(|path| !path.is_empty()).map(|path| folder.join(path));
    let variables = variables.iter().filter_map(|name| variable(name));
    options.chain(variables.flat_map(|path| [folder.join(&path), path.into()])).collect()
}
