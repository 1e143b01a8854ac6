//! The docs' links lead somewhere, their examples are valid, and the tutorial is true.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use tfbox_tests::{Project, Signal};
use walkdir::WalkDir;

use crate::{TFBOX, project};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn pages() -> Vec<(PathBuf, String)> {
    let is_ours = |it: &walkdir::DirEntry| {
        !["node_modules", "target", ".tools", ".git"].iter().any(|name| it.file_name() == *name)
    };
    let files =
        WalkDir::new(ROOT).into_iter().filter_entry(is_ours).flatten().map(|it| it.into_path());
    let pages = files.filter(|it| it.extension().is_some_and(|end| end == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// Returns a page's prose, and its code blocks, each with its language and the prose before it.
fn parts(page: &str) -> (String, Vec<(&str, &str, &str)>) {
    let pieces = Vec::from_iter(page.split("\n```"));
    let blocks = pieces.chunks(2).filter_map(|pair| {
        let (language, code) = pair.get(1)?.split_once('\n')?;
        Some((language, code, pair[0]))
    });
    (pieces.iter().step_by(2).copied().collect(), blocks.collect())
}

fn anchors(page: &str) -> BTreeSet<String> {
    let anchor = |heading: &str| {
        let kept = heading.trim().chars().filter(|it| it.is_alphanumeric() || " -_".contains(*it));
        String::from_iter(kept).to_lowercase().replace(' ', "-")
    };
    let prose = parts(page).0;
    prose
        .lines()
        .filter(|it| it.starts_with('#'))
        .map(|it| anchor(it.trim_start_matches('#')))
        .collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for (path, page) in pages() {
        let prose = parts(&page).0;
        let links = prose.split("](").skip(1).filter_map(|it| it.split(')').next());
        for link in links.filter(|it| !it.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor = || anchors(&fs::read_to_string(&target).unwrap()).contains(anchor);
            if !target.exists() || !anchor.is_empty() && !has_anchor() {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn every_example_parses_and_every_policy_loads() {
    let project = Project::without_engine(TFBOX);
    let mut policies = 0;
    for (path, page) in pages() {
        for (language, code, _) in parts(&page).1 {
            let problem = match language {
                "hcl" => hcl::parse(code).err().map(|it| it.to_string()),
                "json" => {
                    serde_json::from_str::<serde_json::Value>(code).err().map(|it| it.to_string())
                }
                "toml" if code.contains("\ncomponent = ") => {
                    policies += 1;
                    project.write("tfbox.toml", code);
                    let grants = project.tfbox("grants").env("TFBOX_CONFIG", "tfbox.toml").finish();
                    (!grants.status.success()).then_some(grants.stderr)
                }
                "toml" => code.parse::<toml::Table>().err().map(|it| it.to_string()),
                _ => None,
            };
            assert_eq!(problem, None, "in {}:\n{code}", path.display());
        }
    }
    assert!(policies > 5);
}

#[test]
fn every_option_of_tfboxs_own_commands_exists() {
    let project = Project::without_engine(TFBOX);
    let commands = project.tfbox("--help").succeeds().stdout;
    for (path, page) in pages() {
        let page = page.replace("\\\n", " ");
        for line in
            page.split("tfbox ").skip(1).filter_map(|it| it.split(['\n', '`', '|', '#']).next())
        {
            let (command, rest) = line.split_once(' ').unwrap_or_default();
            let options =
                Vec::from_iter(rest.split([' ', '[', ']', '=']).filter(|it| it.starts_with("--")));
            if !options.is_empty() && commands.contains(&format!("\n  {command} ")) {
                let help = project.tfbox(&format!("{command} --help")).succeeds().stdout;
                assert!(
                    options.iter().all(|it| help.contains(it)),
                    "{}: tfbox {line}",
                    path.display()
                );
            }
        }
    }
}

/// Runs each `sh` block. Every line of the block that follows it must be in its output, in order.
#[test]
fn the_tutorial_shows_what_its_commands_print() {
    let (project, example) = (project(), Path::new(ROOT).join("examples/tutorial"));
    ["cat", "curl", "grep"].iter().for_each(|program| project.lend(program));
    let python = Path::new(ROOT).join(".tools/moto/bin/python");
    let mut server = project.shell(&format!("exec {python:?} {example:?}/api.py 0")).spawn();
    server.wait_for_output("Serving");
    let url = tfbox_tests::poll(|| {
        Some(server.output().split_once("Serving ")?.1.split_once('\n')?.0.to_owned())
    })
    .unwrap();
    let local = |text: &str| {
        text.replace("http://127.0.0.1:8080", &url)
            .replace("/home/you/tutorial", project.path("").to_str().unwrap().trim_end_matches('/'))
    };
    project.write("main.tf", local(&fs::read_to_string(example.join("main.tf")).unwrap()));

    let page = local(&fs::read_to_string(Path::new(ROOT).join("docs/getting-started.md")).unwrap());
    let (mut output, mut entry, mut count) = (String::new(), None, 0);
    for (language, code, before) in parts(&page).1 {
        let code =
            entry.as_ref().map_or(code.into(), |entry: &String| code.replace(EXAMPLE_ENTRY, entry));
        if language != "sh" {
            entry = entry.or_else(|| entry_in(&output));
            assert_shown(
                &code.replace(EXAMPLE_ENTRY, entry.as_deref().unwrap_or_default()),
                &output,
            );
        } else if !before.ends_with("<!-- The test has done this. -->") {
            let is_cancelled = before.contains("press Ctrl-C");
            let script =
                format!("exec 2>&1; set -e; {}{code}", if is_cancelled { "exec " } else { "" });
            let mut run =
                project.shell(&script).env("TF_CLI_ARGS", "-no-color").input("yes\n").spawn();
            if is_cancelled {
                run.wait_for_output("waiting for POST");
                run.signal_group(Signal::INT);
            }
            let run = run.wait();
            assert_eq!(run.status.success(), !is_cancelled && !before.contains("fails"), "{run}");
            (output, count) = (run.stdout, count + 1);
        }
    }
    assert!(count >= 10 && entry.is_some());
}

/// The name that the tutorial gives a journal entry.
const EXAMPLE_ENTRY: &str = "5d2c09e41b77";

fn entry_in(output: &str) -> Option<String> {
    Some(output.split_once("; entry ")?.1.get(..EXAMPLE_ENTRY.len())?.into())
}

/// In `shown`, `…` stands for any text.
#[track_caller]
fn assert_shown(shown: &str, output: &str) {
    let flat = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
    let flat_output = flat(output);
    let mut rest = &*flat_output;
    for piece in shown.split(['\n', '…']).map(flat) {
        let found = rest.split_once(&piece);
        rest = found.unwrap_or_else(|| panic!("{piece:?} is not in its place in:\n{output}")).1;
    }
}
