//! A provider's repository, as `git+URL` or `git+URL#REF`: choosing a commit there, and fetching it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use tfbox_engine::Version;
use tfbox_runtime::policy::is_loopback;
use url::Url;
use walkdir::WalkDir;

use super::checkout::release_of_tag;
use super::git::Git;

#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub url: String,
    /// A tag, a branch or a commit.
    pub reference: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Commit {
    pub id: String,
    /// The release that a tag `vX.Y.Z` says it is.
    pub version: Option<String>,
}

/// The release that a configuration asks for.
#[derive(Default)]
pub struct Wanted<'a> {
    /// The version in the engine's lock file.
    pub locked: Option<Version>,
    pub constraints: Vec<&'a str>,
}

impl Wanted<'_> {
    pub fn allows(&self, version: &Version) -> bool {
        version.is_allowed_by(self.constraints.iter().copied())
    }
}

/// Returns whether text is a commit's whole id.
pub fn is_commit(text: &str) -> bool {
    [40, 64].contains(&text.len()) && text.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f'))
}

impl Source {
    /// Asks the repository which commit this stands for now. `scratch` is an empty folder.
    pub async fn resolve(&self, wanted: &Wanted<'_>, scratch: &Path) -> Result<Commit> {
        // In a repository of its own, git reads no config from one that the folder is in.
        let git = Git::new(scratch)?;
        git.output(&["init", "--template="]).await?;
        let listed = git.online(&["ls-remote", "--tags", "--heads", "--", &self.url]).await;
        choose(&listed.context("can't list its tags")?, self.reference.as_deref(), wanted)
    }

    /// Puts a commit's files in the empty `folder`, exactly as they were committed.
    pub async fn fetch(&self, commit: &str, folder: &Path) -> Result<()> {
        ensure!(is_commit(commit), "{commit:?} is not the id of a commit");
        let mut git = Git::new(folder)?;
        let format = if commit.len() == 40 { "sha1" } else { "sha256" };
        git.output(&["init", "--template=", &format!("--object-format={format}")]).await?;
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
        if git
            .online(&[&fetch[..], &["--depth=1", "--", &self.url, commit]].concat())
            .await
            .is_err()
        {
            // Some servers give out only what a ref points to.
            let all = ["--", &self.url, "refs/heads/*:refs/all/*", "refs/tags/*:refs/tags/*"];
            git.online(&[&fetch[..], &all].concat()).await.context("can't fetch it")?;
        }
        git.ignore_settings();
        let is_there = git.output(&["cat-file", "-e", &format!("{commit}^{{commit}}")]).await;
        is_there.ok().with_context(|| format!("the repository has no commit {commit}"))?;
        git.output(&["read-tree", "--reset", "-u", commit]).await?;
        remove_links_out_of(folder)
    }
}

/// Such a link would build one of the user's own files into the port.
fn remove_links_out_of(folder: &Path) -> Result<()> {
    let folder = folder.canonicalize()?;
    for entry in WalkDir::new(&folder) {
        let entry = entry?;
        let is_inside = || entry.path().canonicalize().is_ok_and(|it| it.starts_with(&folder));
        if entry.path_is_symlink() && !is_inside() {
            std::fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// Chooses from the output of `git ls-remote`.
fn choose(listed: &str, reference: Option<&str>, wanted: &Wanted<'_>) -> Result<Commit> {
    let mut ids = BTreeMap::new();
    for (id, name) in listed.lines().filter_map(|line| line.split_once('\t')) {
        // An annotated tag's own id is followed by that of its commit.
        ids.insert(name.trim_end_matches("^{}"), id);
    }
    let release = |(name, id): (&&str, &&str)| {
        let version = release_of_tag(name)?;
        let commit = Commit { id: (*id).into(), version: Some(version.into()) };
        Some((Version::parse(version)?, commit))
    };
    let mut releases = Vec::from_iter(ids.iter().filter_map(release));
    releases.sort_by(|(a, _), (b, _)| b.precedence().cmp(&a.precedence()));
    let first = |test: &dyn Fn(&Version, &Commit) -> bool| {
        releases.iter().find(|(version, commit)| test(version, commit)).map(|it| it.1.clone())
    };

    if let Some(reference) = reference {
        let tag = format!("refs/tags/{reference}");
        let named = ids.get(&*tag).or(ids.get(&*format!("refs/heads/{reference}")));
        let Some(id) = named.copied().or(is_commit(reference).then_some(reference)) else {
            bail!("it has no tag or branch {reference}. For a commit, give its whole id.");
        };
        let version = release_of_tag(&tag).filter(|_| named.is_some()).map(Into::into);
        let version = version.or_else(|| first(&|_, commit| commit.id == id)?.version);
        return Ok(Commit { id: id.into(), version });
    }
    let Some((newest, _)) = releases.first() else {
        bail!("it has no tag vX.Y.Z. Name a tag or a commit at the end of the URL, as #REF.");
    };
    match wanted.locked.as_ref().filter(|it| wanted.allows(it)) {
        Some(locked) => first(&|version, _| version == locked).with_context(|| {
            format!(
                "it has no tag v{locked}, which is the version in .terraform.lock.hcl. Check the URL, \
                 or pass -upgrade to take the newest release that the configuration allows."
            )
        }),
        None => first(&|version, _| wanted.allows(version)).with_context(|| {
            format!(
                "none of its releases meets the constraint {:?}, and the newest is {newest}. Check the \
                 URL and the constraint.",
                wanted.constraints.join(", ")
            )
        }),
    }
}

impl FromStr for Source {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().strip_prefix("git+").unwrap_or_default();
        let (address, reference) = text.split_once('#').map_or((text, None), |(a, b)| (a, Some(b)));
        let url = Url::parse(address).ok().filter(|_| address.contains("://")).ok_or(
            "a repository is git+https://HOST/PATH, git+ssh://USER@HOST/PATH or git+file:///PATH",
        )?;
        let is_in_name = |c: char| c.is_alphanumeric() || "./_+-@".contains(c);
        let problem = match url.scheme() {
            scheme if url.password().is_some() || scheme != "ssh" && !url.username().is_empty() => {
                "a repository's URL is copied to tfbox.lock, so leave its user and password to git's credential helper"
            }
            "http" if !is_loopback(&url) => {
                "anyone on the way could change code that comes by http: use https"
            }
            "file" if url.host().is_some() => {
                "a repository on this machine needs its whole path, as in git+file:///srv/provider"
            }
            _ if url.query().is_some() => {
                "a repository's URL takes no `?`: name a tag or a commit at its end, as #REF"
            }
            _ if reference.is_some_and(|it| it.is_empty() || !it.chars().all(is_in_name)) => {
                "what follows `#` must be a tag, a branch or a commit"
            }
            "https" | "http" | "ssh" | "file" => {
                let url = url.as_str().trim_end_matches('/').into();
                return Ok(Self { url, reference: reference.map(Into::into) });
            }
            _ => "a repository's URL starts with git+https://, git+ssh:// or git+file://",
        };
        Err(problem.into())
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "git+{}", self.url)?;
        self.reference.iter().try_for_each(|reference| write!(f, "#{reference}"))
    }
}

#[cfg(test)]
mod tests;
