//! The `tfbox recover` that a message prints works as printed, and settles many entries at once.

use std::fs;

use tfbox_tests::{Api, Outcome, Project, Reply, Run, on_both_engines};

use super::{ADDRESS, APPLY, assert_agree, configure, listed, start};

on_both_engines!(the_printed_command_opens_the_journal_of_the_run_that_printed_it);

fn lose_replies(api: &Api, it_happens: bool) {
    api.on("POST", "/", move |request, store| {
        drop(it_happens.then(|| store.serve(request)));
        Reply::disconnect()
    });
}

/// Prepares the printed command that ends in `--id ID`, with `id` filled in, split as a shell
/// would.
fn printed(project: &Project, outcome: &Outcome, id: &str) -> Run {
    let mut lines = outcome.stderr.lines().filter_map(|line| line.split_once("  tfbox "));
    let command = lines.find_map(|(_, command)| command.strip_suffix("--id ID"));
    let words = shlex::split(command.unwrap_or_else(|| panic!("no command in {outcome}"))).unwrap();
    words.into_iter().fold(project.tfbox(""), Run::arg).arg("--id").arg(id)
}

fn the_printed_command_opens_the_journal_of_the_run_that_printed_it(project: Project) {
    let api = Api::start();
    configure(&project, &api, 1, "0");
    for file in ["main.tf", "provider.tf", "versions.tf"] {
        project.write(&format!("it's here/{file}"), project.read(file));
        fs::remove_file(project.path(file)).unwrap();
    }
    let tfbox =
        |words: &str| words.split(' ').fold(project.tfbox("").arg("-chdir=it's here"), Run::arg);
    tfbox("init").succeeds();
    let apply = || tfbox(APPLY).arg("-no-color");
    let applies: [&dyn Fn() -> Run; 4] = [
        &apply,
        &|| apply().arg("-state").arg("my state"),
        &|| apply().env("TF_CLI_ARGS_apply", "-state=other.tfstate"),
        &|| apply().env("TF_WORKSPACE", "staging"),
    ];

    for (made, apply) in applies.into_iter().enumerate() {
        lose_replies(&api, true);
        let failed = apply().fails();
        printed(&project, &failed, &(made + 1).to_string()).succeeds();
        api.behave();
        apply().succeeds().says("took over 1 object");
    }
    assert_eq!(api.objects("/objects").len(), 4);
}

#[test]
fn it_needs_no_variable_that_was_set_for_the_apply_alone() {
    let (project, api) = start(1, "0");
    lose_replies(&api, true);
    let apply = || project.tfbox(APPLY).arg("-no-color");

    printed(&project, &apply().fails(), "1").env("TFBOX_JOURNAL_DIR", "").succeeds();
    apply().succeeds().says("took over 1 object");
}

#[test]
fn several_entries_are_settled_together_or_not_at_all() {
    let (project, api) = start(3, "count.index");
    lose_replies(&api, false);
    project.tfbox(APPLY).fails().says("3 writes in doubt");
    let doubts = listed(&project, "in_doubt");
    let [a, b, c] = [0, 1, 2].map(|it| doubts[it]["entry"].as_str().unwrap());

    project.tfbox(&format!("recover {a} other --absent")).fails().says("Nothing was changed");
    project.tfbox(&format!("recover {a} {b} --id 1")).fails().says("give one entry");
    for wrong in ["--all", "--all --id 1", &format!("{a} --all --absent"), "--absent"] {
        project.tfbox(&format!("recover {wrong}")).finish().exited(2);
    }
    assert_eq!(listed(&project, "in_doubt").len(), 3);

    project.tfbox(&format!("recover {a} {b} {a} --absent")).succeeds();
    let [left] = &listed(&project, "in_doubt")[..] else { panic!("not one entry") };
    assert_eq!(left["entry"], c);
}

#[test]
fn one_id_settles_one_entry() {
    let (project, api) = start(2, "count.index");
    lose_replies(&api, true);
    project.tfbox(APPLY).fails();
    let doubts = listed(&project, "in_doubt");
    let settle = |at: usize| format!("recover {} --id 1", doubts[at]["entry"].as_str().unwrap());

    project.tfbox(&settle(0)).succeeds();
    project.tfbox(&settle(1)).fails().says("already has that object");
}

#[test]
fn all_settles_what_is_in_doubt_and_keeps_what_can_be_taken_over() {
    let (project, api) = start(3, "count.index");
    let mut is_first = true;
    api.on("POST", "/", move |request, store| match std::mem::take(&mut is_first) {
        true => {
            drop(store.serve(request));
            Reply::json(200, &store.list("/objects")[0])
        }
        false => Reply::disconnect(),
    });
    project.edit("provider.tf", "write_returns_object = true", "");
    project.edit("main.tf", "n = count.index", r#"id = "n${count.index}""#);
    api.on("GET", "/", |_, _| Reply::empty(500));
    project.tfbox(APPLY).fails().says("2 writes in doubt");

    let all = project.tfbox("recover --all --absent").succeeds();
    assert_eq!((all.count("it is forgotten"), all.count("POST http")), (2, 2));
    project.tfbox("recover --all --absent").succeeds().says("No write is in doubt");
    api.behave();
    project.apply().says("took over 1 object");
    assert_agree(&project.instances(ADDRESS), &api, 3);
}
