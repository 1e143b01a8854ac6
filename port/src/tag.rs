//! Finds the version of a checkout that exactly matches a release tag.
//!
//! A repository's config can name programs for git to run: hooks, a file system monitor, filters,
//! and the transport for a missing object. So git only reads refs from the repository, and compares
//! the files in an empty repository that shares its objects.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use tokio::process::Command;

/// Returns the version in the `vX.Y.Z` tag of the module in `root`. The error says why it has none.
pub async fn version(root: &Path) -> Result<String> {
    // A repository in a parent folder belongs to another project, and so do its tags.
    ensure!(root.join(".git").exists(), "its go.mod is not at the top of a git checkout");
    let program = std::path::absolute(which::which("git").ok().context("git is not on PATH")?)?;
    let mut git = Git { program, root, environment: Vec::new() };

    let tags = ["for-each-ref", "--points-at=HEAD", "--sort=-v:refname", "--format=%(refname)"];
    let tags = git.output(&[&["-c", "versionsort.suffix=-"], &tags[..]].concat()).await?;
    let mut versions = tags.lines().filter_map(|tag| tag.strip_prefix("refs/tags/v"));
    let version = versions.find(|it| is_version(it)).context("its commit has no tag vX.Y.Z")?;

    let facts = ["rev-parse", "--show-object-format", "HEAD", "--git-path", "objects"];
    let facts = git.output(&facts).await?;
    let [format, commit, objects] = facts.splitn(3, '\n').collect::<Vec<_>>()[..] else {
        bail!("git doesn't say where its objects are");
    };
    let empty = tempfile::Builder::new().prefix("tfbox-git-").tempdir()?;
    git.environment = vec![
        ("GIT_DIR", empty.path().into()),
        ("GIT_WORK_TREE", root.into()),
        ("GIT_CONFIG_GLOBAL", "/dev/null".into()),
        ("GIT_CONFIG_SYSTEM", "/dev/null".into()),
    ];
    git.output(&["init", "--template=", &format!("--object-format={format}")]).await?;
    git.environment.push(("GIT_ALTERNATE_OBJECT_DIRECTORIES", objects.into()));
    git.output(&["read-tree", commit]).await?;

    let changed = git.output(&["diff", "--name-only", "--ignore-submodules=dirty"]).await?;
    // Go builds a new file even if git ignores it. `vendor` is exempt, since Go generates it.
    let added = git.output(&["ls-files", "--others", "--", "*.go", ":!vendor/"]).await?;
    if let Some(file) = changed.lines().chain(added.lines()).next() {
        bail!("{file} differs from the tag v{version}");
    }
    Ok(version.into())
}

fn is_version(text: &str) -> bool {
    let release = text.split(['-', '+']).next().unwrap_or_default();
    let numbers = release.split('.').map(|part| part.parse::<u64>().is_ok());
    numbers.eq([true; 3]) && super::is_safe_version(text)
}

struct Git<'a> {
    program: PathBuf,
    root: &'a Path,
    environment: Vec<(&'static str, PathBuf)>,
}

impl Git<'_> {
    async fn output(&self, arguments: &[&str]) -> Result<String> {
        // Drop git's variables, such as GIT_DIR, which is set when tfbox runs from a hook.
        let is_gits = |name: &std::ffi::OsString| name.as_encoded_bytes().starts_with(b"GIT_");
        let output = Command::new(&self.program)
            .args(["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"])
            .args(arguments)
            .current_dir(self.root)
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| !is_gits(name)))
            .env("GIT_ALLOW_PROTOCOL", "")
            .envs(self.environment.iter().cloned())
            .stdin(Stdio::null())
            .kill_on_drop(true)
            .output()
            .await
            .context("can't run git")?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "git says: {}", complaint.lines().next().unwrap_or("no"));
        Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').into())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::TempDir;

    struct Checkout(TempDir);

    impl Checkout {
        fn tagged(tags: &str) -> Self {
            let checkout = Self(TempDir::new().unwrap());
            checkout.run(&format!(
                "mkdir inner; echo a >main.go; echo b >inner/go.mod; echo '* filter=x' >.gitattributes
                 git init; git config user.name a; git config user.email a@example.com
                 git add .; git commit -m first
                 for tag in {tags}; do git tag -a -m release $tag; done"
            ));
            checkout
        }

        fn run(&self, script: &str) {
            let mut shell = std::process::Command::new("sh");
            shell.args(["-ec", script]).current_dir(&self.0).env_clear();
            let output = shell.env("PATH", std::env::var_os("PATH").unwrap()).output().unwrap();
            assert!(output.status.success(), "{output:?}");
        }

        async fn version(&self, folder: &str) -> String {
            let found = super::version(&self.0.path().join(folder)).await;
            found.unwrap_or_else(|reason| reason.to_string())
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
