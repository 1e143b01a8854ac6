use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::{Permission, RiskKind};
use crate::paths::names::Folded;
use crate::paths::resolve::real;
use crate::policy::{DirGrant, Policy};
use crate::text;

/// A folder with more entries than this is not searched, and is taken to hold anything.
const MAX_ENTRIES: usize = 10_000;

/// These hold what every user of a machine may read.
const PUBLIC_FOLDERS: [&str; 3] = ["/usr/share", "/etc/ssl/certs", "/etc/pki/ca-trust"];

const SECRET_PARTS: &str = ".env .pem .key .p12 .pfx .jks .tfvars .netrc .npmrc .pgpass .ssh .aws .azure \
    .kube .docker .gnupg id_rsa id_ed25519 id_ecdsa kubeconfig secret credential password token backend";

const SCRIPT_ENDINGS: &str = ".sh .bash .py .rb .js .ts .pl .ps1 .mk .hcl makefile justfile jenkinsfile \
    dockerfile package.json";

/// A folder or a file, without its extension, that holds commands by convention.
const SCRIPT_NAMES: &str = "bin scripts hooks ci atlantis buildspec cloudbuild azure-pipelines \
    bitbucket-pipelines taskfile compose docker-compose";

pub(super) fn describe(policy: &Policy, grant: &DirGrant) -> Permission {
    let absolute = |path: &Path| real(&std::path::absolute(path.join(".")).unwrap_or_default());
    let (path, shown) = (absolute(&policy.folder.join(&grant.path)), grant.path.display());
    let projects = [&policy.folder, &policy.root_module].map(|it| absolute(it));
    let within = projects.iter().find_map(|project| path.strip_prefix(project).ok());
    let noun = if path.is_dir() { "the files in " } else { "" };
    let meaning = match (grant.write, grant.plan_writes) {
        (_, true) => format!("read and change {noun}{shown}, even in a plan"),
        (true, _) => format!("read and, in an apply, change {noun}{shown}"),
        _ => format!("read {noun}{shown}"),
    };
    let permission = Permission::new("allow_dirs", shown.to_string(), meaning)
        .risking_if(grant.plan_writes, RiskKind::PlanWrite, "A plan then changes files.")
        .risking_if(
            projects.iter().any(|project| project.starts_with(&path)),
            RiskKind::Wide,
            "That is every file of the project, apart from state and tfbox's own.",
        );
    let is_public = PUBLIC_FOLDERS.iter().any(|folder| path.starts_with(absolute(folder.as_ref())));
    let Some(within) = within else {
        let why = "It is outside the project, where it may hold your secrets.";
        return permission.risking_if(!is_public, RiskKind::Secret, why).risking_if(
            grant.write,
            RiskKind::Program,
            "Outside the project, a file that the provider writes may be run.",
        );
    };
    let Some(files) = files_in(&path) else {
        let why = "It has too many files to check.";
        return permission.risking(RiskKind::Secret, why).risking_if(
            grant.write,
            RiskKind::Program,
            why,
        );
    };
    let loaded = Vec::from_iter(policy.configuration.iter().map(|it| absolute(it)));
    let is_loaded = |file: &Path| loaded.iter().any(|it| file.starts_with(it));
    let first = |test: &dyn Fn(&Path, &str) -> bool| {
        files.iter().find_map(|file| {
            let name = within.join(file.strip_prefix(&path).ok()?);
            let name = name.components().collect::<PathBuf>().to_string_lossy().into_owned();
            test(file, &name.to_lowercase()).then(|| text::line(&name, 200))
        })
    };
    let secret = first(&|file, name| {
        // Such as a -var-file.
        let has_settings = is_loaded(file) && !is_a_program(file);
        !file.is_dir() && (has_settings || SECRET_PARTS.split(' ').any(|part| name.contains(part)))
    });
    let script = grant
        .write
        .then(|| first(&|file, name| is_loaded(file) || may_be_run(file, name)))
        .flatten();
    let risks = [
        secret.map(|name| (RiskKind::Secret, format!("{name} may hold a secret."))),
        script.map(|name| {
            (RiskKind::Program, format!("{name} may be run, or loaded as configuration."))
        }),
    ];
    risks.into_iter().flatten().fold(permission, |it, (kind, why)| it.risking(kind, why))
}

/// `name` is the file's path within the project, in lower case.
fn may_be_run(file: &Path, name: &str) -> bool {
    is_a_program(file)
        || Folded::new(file).is_configuration()
        || name.split(['/', '.']).any(|part| SCRIPT_NAMES.split(' ').any(|it| it == part))
        || SCRIPT_ENDINGS.split(' ').any(|end| name.ends_with(end))
        // CI systems, editors and shells keep their commands under such names.
        || name.split('/').any(|part| part.starts_with('.'))
}

/// The mode says nothing, since hashicorp/local makes every file executable.
fn is_a_program(file: &Path) -> bool {
    const STARTS: [&[u8]; 5] =
        [b"#!", b"\0asm", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];
    let mut start = [0; 4];
    let is_read =
        file.is_file() && File::open(file).and_then(|mut it| it.read_exact(&mut start)).is_ok();
    is_read && STARTS.iter().any(|it| start.starts_with(it))
}

/// Returns `path` and all that is under it and not hidden, unless that is too much.
fn files_in(path: &Path) -> Option<Vec<PathBuf>> {
    let (mut files, mut next) = (vec![path.to_owned()], 0);
    while let Some(folder) = files.get(next) {
        let is_folder = folder.symlink_metadata().is_ok_and(|it| it.is_dir());
        let entries = is_folder.then(|| folder.read_dir().ok()).flatten().into_iter().flatten();
        let shown =
            entries.flatten().filter(|it| !Folded::new(it.file_name().as_ref()).is_private());
        let mut found = Vec::from_iter(shown.map(|it| it.path()).take(MAX_ENTRIES));
        found.sort();
        files.extend(found);
        (files.len() <= MAX_ENTRIES).then_some(())?;
        next += 1;
    }
    Some(files)
}
