use std::fs;

use tempfile::TempDir;

use super::*;
use crate::checkout::tests::Checkout;

fn id(digit: char) -> String {
    digit.to_string().repeat(40)
}

/// Returns the first digit of the chosen commit with its version, or the error.
fn chosen(reference: Option<&str>, locked: &str, constraints: &[&str]) -> String {
    let refs = [
        ('a', "heads/main"),
        ('1', "tags/v1.9.0"),
        ('f', "tags/v1.10.0"),
        ('2', "tags/v1.10.0^{}"),
        ('3', "tags/v2.0.0"),
        ('4', "tags/v3.0.0-rc1"),
        ('5', "tags/sdk/v9.0.0"),
        ('3', "tags/stable"),
    ];
    let listed =
        String::from_iter(refs.map(|(digit, name)| format!("{}\trefs/{name}\n", id(digit))));
    let wanted = Wanted { locked: Version::parse(locked), constraints: constraints.into() };
    match choose(&listed, reference, &wanted) {
        Ok(Commit { id, version }) => format!("{} {}", &id[..1], version.unwrap_or_default()),
        Err(error) => error.to_string(),
    }
}

#[test]
fn the_locked_version_is_chosen_or_else_the_newest_that_is_allowed() {
    assert_eq!(chosen(None, "", &[]), "3 2.0.0");
    assert_eq!(chosen(None, "", &[">= 1.2", "< 2"]), "2 1.10.0");
    assert_eq!(chosen(None, "", &["3.0.0-rc1"]), "4 3.0.0-rc1");
    assert_eq!(chosen(None, "1.9.0", &["~> 1.0"]), "1 1.9.0");
    assert_eq!(chosen(None, "1.9.0", &[">= 2"]), "3 2.0.0");
    assert!(chosen(None, "1.8.0", &[]).contains("no tag v1.8.0"));
    assert!(chosen(None, "", &["> 5"]).contains("the newest is 3.0.0-rc1"));
}

#[test]
fn a_reference_is_a_tag_a_branch_or_a_commit_and_has_the_version_of_its_commit() {
    for (reference, expected) in
        [("v1.10.0", "2 1.10.0"), ("stable", "3 2.0.0"), ("main", "a "), (&id('1'), "1 1.9.0")]
    {
        assert_eq!(chosen(Some(reference), "2.0.0", &[]), expected);
    }
    assert!(chosen(Some("v7.0.0"), "", &[]).contains("no tag or branch v7.0.0"));
}

#[test]
fn a_url_is_refused_if_it_could_run_a_program_or_leak_a_secret() {
    for (text, cause) in [
        ("git+ext::sh -c x", "a repository is"),
        ("git+--upload-pack=x", "a repository is"),
        ("git+git@example.com:a/b", "git+ssh://USER@HOST/PATH"),
        ("git+ftp://example.com/a", "starts with"),
        ("git+http://example.com/a", "use https"),
        ("git+https://hunter2@example.com/a", "credential helper"),
        ("git+ssh://git:hunter2@example.com/a", "credential helper"),
        ("git+https://example.com/a?ref=v1", "#REF"),
        ("git+https://example.com/a#", "must be a tag"),
        ("git+https://example.com/a#b:c", "must be a tag"),
        ("git+file://srv/a", "whole path"),
    ] {
        let error = text.parse::<Source>().unwrap_err();
        assert!(error.contains(cause) && !error.contains("hunter2"), "{text}: {error}");
    }
    for text in
        ["git+ssh://git@example.com/a.git#v1.0.0", "git+file:///srv/a", "git+http://[::1]:1/a"]
    {
        assert_eq!(format!(" {text} ").parse::<Source>().unwrap().to_string(), text);
    }
}

#[tokio::test]
async fn a_fetch_gives_the_pinned_files_and_no_link_to_the_users() {
    let checkout = Checkout::tagged("v0.1.0");
    checkout.run("ln -s main.go near.go; ln -s \"$PWD/main.go\" far.go; git add .; git commit -m links; git tag v1.0.0");
    let source: Source = format!("git+file://{}", checkout.0.path().display()).parse().unwrap();
    let [scratch, folder, empty] = [(); 3].map(|()| TempDir::new().unwrap());
    let commit = source.resolve(&Wanted::default(), scratch.path()).await.unwrap();
    checkout.run("echo b >main.go; git commit -am moved; git tag -f v1.0.0");

    source.fetch(&commit.id, folder.path()).await.unwrap();
    assert_eq!(fs::read_to_string(folder.path().join("near.go")).unwrap(), "a\n");
    assert!(!folder.path().join("far.go").is_symlink());
    let missing = source.fetch(&id('1'), empty.path()).await.unwrap_err();
    assert!(missing.to_string().contains("has no commit"), "{missing}");
}
