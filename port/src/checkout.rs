//! Finds which repository, commit and release a checkout is.
//!
//! git only reads refs from the checkout's repository, whose config is not trusted. It compares the
//! files in an empty repository that shares its objects.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use url::Url;

use super::git::Git;

/// Where a provider's source is from, as far as that is known.
#[derive(Clone, Default)]
pub struct Origin {
    pub repository: Option<String>,
    pub commit: Option<String>,
    pub version: Option<String>,
}

impl Origin {
    /// Fills this in for the module in `root`. The error says why it has no version.
    pub(super) async fn read(&mut self, root: &Path) -> Result<()> {
        // A repository in a parent folder belongs to another project, and so do its tags.
        ensure!(root.join(".git").exists(), "its go.mod is not at the top of a git checkout");
        let git = Git::new(root)?;
        let remote = git.output(&["config", "--local", "remote.origin.url"]).await;
        self.repository = remote.ok().and_then(|it| without_secrets(&it));

        let tags = ["for-each-ref", "--points-at=HEAD", "--sort=-v:refname", "--format=%(refname)"];
        let tags = git.output(&[&["-c", "versionsort.suffix=-"], &tags[..]].concat()).await?;
        let version = tags.lines().find_map(release_of_tag).context("its commit has no tag vX.Y.Z");
        let (commit, changed) = compare(git, root).await?;
        if let Some(file) = changed {
            bail!("{file} differs from the tag v{}", version?);
        }
        self.commit = Some(commit);
        self.version = Some(version?.into());
        Ok(())
    }
}

/// Returns the checkout's commit, and a file that differs from it.
async fn compare(mut git: Git, root: &Path) -> Result<(String, Option<String>)> {
    let facts = ["rev-parse", "--show-object-format", "HEAD", "--git-path", "objects"];
    let facts = git.output(&facts).await?;
    let [format, commit, objects] = facts.splitn(3, '\n').collect::<Vec<_>>()[..] else {
        bail!("git doesn't say where its objects are");
    };
    let empty = tempfile::Builder::new().prefix("tfbox-git-").tempdir()?;
    git.environment = vec![("GIT_DIR", empty.path().into()), ("GIT_WORK_TREE", root.into())];
    git.ignore_settings();
    git.output(&["init", "--template=", &format!("--object-format={format}")]).await?;
    git.environment.push(("GIT_ALTERNATE_OBJECT_DIRECTORIES", objects.into()));
    git.output(&["read-tree", commit]).await?;

    let changed = git.output(&["diff", "--name-only", "--ignore-submodules=dirty"]).await?;
    // Go builds a new file even if git ignores it. `vendor` is exempt, since Go generates it.
    let added = git.output(&["ls-files", "--others", "--", "*.go", ":!vendor/"]).await?;
    Ok((commit.into(), changed.lines().chain(added.lines()).next().map(Into::into)))
}

/// Returns a remote's URL without its password or token. A folder's path is no URL.
fn without_secrets(remote: &str) -> Option<String> {
    if !remote.contains("://") {
        let (host, _) = remote.split_once(':')?;
        return (!host.contains('/')).then(|| remote.into());
    }
    let mut url = Url::parse(remote).ok()?;
    url.set_query(None);
    // These fail only for a URL that can have neither.
    let _ = (url.set_password(None), (url.scheme() != "ssh").then(|| url.set_username("")));
    Some(url.as_str().trim_end_matches('/').into())
}

/// Returns the version in a ref such as `refs/tags/v1.2.3`.
pub fn release_of_tag(name: &str) -> Option<&str> {
    let version = name.strip_prefix("refs/tags/v")?;
    let release = version.split(['-', '+']).next().unwrap_or_default();
    let numbers = release.split('.').map(|part| part.parse::<u64>().is_ok());
    (numbers.eq([true; 3]) && super::is_safe_version(version)).then_some(version)
}

#[cfg(test)]
pub(crate) mod tests {
    use std::fs;

    use tempfile::TempDir;

    use super::Origin;

    pub(crate) struct Checkout(pub(crate) TempDir);

    impl Checkout {
        pub(crate) fn tagged(tags: &str) -> Self {
            let checkout = Self(TempDir::new().unwrap());
            checkout.run(&format!(
                "mkdir inner; echo a >main.go; echo b >inner/go.mod; echo '* filter=x' >.gitattributes
                 git init; git config user.name a; git config user.email a@example.com
                 git add .; git commit -m first
                 for tag in {tags}; do git tag -a -m release $tag; done"
            ));
            checkout
        }

        pub(crate) fn run(&self, script: &str) {
            let mut shell = std::process::Command::new("sh");
            shell.args(["-ec", script]).current_dir(&self.0).env_clear();
            let output = shell.env("PATH", std::env::var_os("PATH").unwrap()).output().unwrap();
            assert!(output.status.success(), "{output:?}");
        }

        async fn version(&self, folder: &str) -> String {
            let mut origin = Origin::default();
            let read = origin.read(&self.0.path().join(folder)).await;
            read.map_or_else(|reason| reason.to_string(), |()| origin.version.unwrap())
        }
    }

    #[tokio::test]
    async fn only_an_unchanged_checkout_has_a_commit() {
        let checkout = Checkout::tagged("");
        for (change, has_commit) in [("true", true), ("echo b >main.go", false)] {
            checkout.run(change);
            let mut origin = Origin::default();
            assert!(origin.read(checkout.0.path()).await.is_err());
            assert_eq!(origin.commit.is_some(), has_commit);
        }
    }

    #[test]
    fn a_remote_is_recorded_without_its_secrets_unless_it_is_a_folder() {
        for (remote, expected) in [
            ("https://a:hunter2@example.com/b.git", Some("https://example.com/b.git")),
            ("https://hunter2@example.com/b/?token=hunter2", Some("https://example.com/b")),
            ("ssh://git@example.com/b", Some("ssh://git@example.com/b")),
            ("git@example.com:b.git", Some("git@example.com:b.git")),
            ("/home/a/b", None),
            ("../a:b", None),
        ] {
            assert_eq!(super::without_secrets(remote).as_deref(), expected);
        }
    }

    #[tokio::test]
    async fn the_highest_release_tag_of_the_commit_is_the_version() {
        for (tags, expected) in [
            ("v1.9.0 v1.10.0-rc1 v1.10.0 v2 latest", "1.10.0"),
            ("v2.0.0-beta.1", "2.0.0-beta.1"),
            ("1.2.3 v1.2 sdk/v1.2.3 v1.2.3-a=b", "its commit has no tag vX.Y.Z"),
        ] {
            assert_eq!(Checkout::tagged(tags).version("").await, expected);
        }
    }

    #[tokio::test]
    async fn a_checkout_whose_source_is_not_the_tags_has_no_version() {
        for (change, expected) in [
            ("echo a >provider.wasm; mkdir vendor; echo a >vendor/a.go; touch main.go", "1.2.3"),
            ("echo b >main.go", "main.go differs from the tag v1.2.3"),
            ("git rm main.go", "main.go differs from the tag v1.2.3"),
            ("echo '*' >.gitignore; echo a >inner/a.go", "inner/a.go differs from the tag v1.2.3"),
            ("git commit --allow-empty -m second", "its commit has no tag vX.Y.Z"),
        ] {
            let checkout = Checkout::tagged("v1.2.3");
            checkout.run(change);
            assert_eq!(checkout.version("").await, expected, "{change}");
        }
    }

    #[tokio::test]
    async fn a_worktree_has_its_tag_and_a_module_inside_a_checkout_has_none() {
        let checkout = Checkout::tagged("v1.2.3");
        checkout.run("git worktree add --detach other");
        assert_eq!(checkout.version("other").await, "1.2.3");
        assert!(checkout.version("inner").await.contains("not at the top"));
    }

    #[tokio::test]
    async fn no_program_that_the_repository_names_is_run() {
        let checkout = Checkout::tagged("v1.2.3");
        checkout.run(
            "hook=$PWD/.git/hooks/post-index-change; mkdir -p .git/hooks
             printf '#!/bin/sh\\ntouch %s/ran\\n' $PWD >$hook; chmod +x $hook
             for key in core.fsmonitor filter.x.clean diff.external; do git config $key $hook; done
             touch -t 200001010000 main.go",
        );
        let mark = checkout.0.path().join("ran");

        assert_eq!(checkout.version("").await, "1.2.3");
        assert!(!fs::exists(&mark).unwrap());
        checkout.run("git status");
        assert!(fs::exists(&mark).unwrap(), "plain git runs them");
    }
}
