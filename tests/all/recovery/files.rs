//! The journal's files, and the copy of a local state.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use tfbox_runtime::journal::{Journal, NoState};
use tfbox_tests::{Project, Reply};

use super::{
    ADDRESS, APPLY, assert_agree, crash, crash_after, crash_in_doubt, journal_files, journal_text,
    start,
};

const VERSION_1: &str = include_str!("version-1.journal");

/// A journal whose one log holds `text`, and the project that it is in.
fn journal_of(text: &str) -> (Journal, Project) {
    let project = crate::project();
    let journal = Journal::new(&project.outside("journal"), "a state", NoState);
    fs::write(journal.folder().unwrap().join("000001.log"), text).unwrap();
    (journal, project)
}

fn log(project: &Project) -> PathBuf {
    journal_files(project).into_iter().find(|file| file.extension().is_some()).unwrap()
}

#[tokio::test]
async fn a_journal_of_version_1_still_opens() {
    let (journal, _project) = journal_of(VERSION_1);
    let entries = journal.list().await.unwrap();
    let seen = entries.iter().map(|it| (&*it.entry, it.id.as_deref(), it.in_doubt, it.blocks));
    assert_eq!(
        Vec::from_iter(seen),
        [
            ("made", Some("7"), false, false),
            ("unanswered", None, true, true),
            ("failed", None, true, false)
        ]
    );
}

#[tokio::test]
async fn a_log_that_is_torn_anywhere_keeps_every_whole_record() {
    let (journal, project) = journal_of("");
    let list = async |text: &str| {
        fs::write(log(&project), text).unwrap();
        format!("{:?}", journal.list().await.unwrap())
    };
    for end in (0..VERSION_1.len()).filter(|end| !VERSION_1[*end..].starts_with('\n')).step_by(7) {
        let whole = VERSION_1[..end].rfind('\n').unwrap_or_default();
        assert_eq!(list(&VERSION_1[..end]).await, list(&VERSION_1[..whole]).await);
    }
}

#[tokio::test]
async fn damage_in_the_middle_or_a_later_version_is_an_error() {
    for (old, new, problem) in
        [("POST", "PUT", "damaged in line 3"), ("journal 1", "journal 5", "a later tfbox")]
    {
        let (journal, _project) = journal_of(&VERSION_1.replacen(old, new, 1));
        let error = journal.list().await.unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
}

#[test]
fn a_run_goes_on_from_a_torn_record() {
    let (project, api) = start(3, "count.index");
    crash_after(&project, &api, 2);
    let text = fs::read_to_string(log(&project)).unwrap();
    fs::write(log(&project), text + "1234abcd {\"entry\":{\"id").unwrap();

    project.apply().says("took over 2 objects");
    assert_agree(&project.instances(ADDRESS), &api, 3);
}

#[test]
fn with_no_journal_no_write_is_sent() {
    let (project, api) = start(1, "0");
    fs::write(project.outside("journal"), "not a folder").unwrap();

    project.tfbox(APPLY).fails().says("could not use its journal").says("TFBOX_JOURNAL_DIR");
    assert!(api.requests().is_empty());
}

#[test]
fn when_the_disk_fills_up_writes_stop_and_earlier_records_stay() {
    const COUNT: usize = 20;
    let (project, api) = start(COUNT, "count.index");
    // Padding makes the journal reach the file size limit before the state and the output do.
    api.on("POST", "/", |request, store| store.serve(request).header("pad", &"x".repeat(9_000)));

    let apply = project.tfbox(APPLY).file_size_limit(40_000).fails();
    apply.says("No write is sent unless it is on record");
    let made = api.objects("/objects").len();
    assert!((1..COUNT).contains(&made), "{apply}");
    assert_agree(&project.instances(ADDRESS), &api, made);

    project.apply().never_says("in doubt");
    assert_agree(&project.instances(ADDRESS), &api, COUNT);
}

#[test]
fn the_journal_is_private_and_holds_no_credential_and_no_request_body() {
    let (project, api) = start(2, r#""body-marker""#);
    let secrets = "bearer_token = \"token-marker\"\nheaders = { X-Key = \"header-marker\" }\nuri";
    project.edit("provider.tf", "uri", secrets);
    project.edit("main.tf", "path", "query_string = \"key=query-marker\"\npath");
    crash_in_doubt(&project, &api, true);
    let text = journal_text(&project);
    assert!(text.contains("POST") && !text.contains("marker"), "{text}");

    // The record of an answered create holds only what state would hold.
    project.edit("main.tf", "count = 2", "count = 3");
    let mut answered = 0..1;
    api.on("POST", "/", move |request, store| match answered.next() {
        Some(_) => store.serve(request).header("set-cookie", "id=cookie-marker"),
        None => Reply::hang(),
    });
    crash(&project, &api, |_| drop(api.wait_for(2, "POST", "/")));
    let text = journal_text(&project);
    assert!(text.contains("\"status\":201"), "{text}");
    for secret in ["token", "header", "cookie"] {
        assert!(!text.contains(&format!("{secret}-marker")), "{text}");
    }
    for file in journal_files(&project) {
        for path in file.ancestors().take(3) {
            assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0, "{path:?}");
        }
    }
}

#[test]
fn a_local_state_that_a_kill_cut_short_is_restored() {
    let (project, api) = start(1, "count.index");
    for (count, left) in [(3, ""), (5, "{\"version\": 4, \"ser")] {
        project.apply();
        project.edit("main.tf", &format!("count = {}", count - 2), &format!("count = {count}"));
        crash_after(&project, &api, 1);
        project.write("terraform.tfstate", left);

        project.apply().says("has been restored").says("took over 1 object");
        assert_agree(&project.instances(ADDRESS), &api, count);
    }
}

#[test]
fn so_is_one_that_the_first_run_cut_short() {
    let (project, api) = start(2, "count.index");
    crash_after(&project, &api, 1);
    project.write("terraform.tfstate", "{\"version\": 4, \"ser");

    project.apply().says("has been restored").says("took over 1 object");
    assert_agree(&project.instances(ADDRESS), &api, 2);
}

#[test]
fn with_no_copy_no_run_goes_on_from_an_emptied_state() {
    let (project, api) = start(1, "0");
    project.apply();
    project.write("terraform.tfstate.backup", project.read("terraform.tfstate"));
    project.write("terraform.tfstate", "");

    project.tfbox(APPLY).fails().refused().says("would create everything again");
    assert_eq!(api.writes().len(), 1);
}
