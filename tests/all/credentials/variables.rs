//! tfbox never prints or stores a `sensitive` variable, wherever its value comes from.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use serde_json::json;
use tfbox_tests::{Api, Outcome, Project, Reply, Run, on_both_engines};

use super::contents;
use crate::APPLY;

on_both_engines!(
    a_value_in_a_path_is_hidden_however_it_is_given,
    a_saved_plans_values_are_hidden,
    what_a_function_makes_of_a_value_is_hidden,
    the_journal_takes_an_object_over_without_holding_the_value,
);

const SECRET: &str = "MARKER7x";
const VARIABLES: &str =
    "variable \"hook\" { sensitive = true }\nvariable \"team\" { default = \"core\" }\n";
const OBJECT: &str = "resource \"restapi_object\" \"a\" {\npath = \"/${var.team}/${var.hook}/objects\"\ndata = jsonencode({ id = \"a\" })\n}\n";

fn start(project: &Project) -> Api {
    let api = Api::start();
    api.on("POST", "/", |_, _| Reply::disconnect());
    project.use_restapi(&api, "");
    project.write("main.tf", [VARIABLES, OBJECT].concat());
    api
}

/// Asserts that the run leaves a write in doubt, and that its output and records show the write
/// with the secret masked.
#[track_caller]
fn assert_hidden(project: &Project, api: &Api, run: Run, path: &str) -> Outcome {
    let outcome = run.fails();
    let shown = format!("POST {}{path}", api.url());
    outcome.says(&format!("in doubt: {shown}"));
    assert!(api.take_requests().iter().any(|it| it.path.contains(SECRET)));
    for place in ["journal", "home"] {
        let stored = contents(&project.outside(place));
        assert!(stored.contains(&shown) && !stored.contains(SECRET), "{stored}");
    }
    project.tfbox("recover").finish().says(&shown).never_says(SECRET);
    project.tfbox("recover --all --absent").succeeds();
    outcome
}

fn a_value_in_a_path_is_hidden_however_it_is_given(project: Project) {
    let api = start(&project);
    let check =
        |run| _ = assert_hidden(&project, &api, run, "/core/***/objects").never_says(SECRET);
    check(project.tfbox(APPLY).env("TF_VAR_hook", SECRET));
    check(project.tfbox(&format!("{APPLY} -var hook={SECRET}")));
    for (file, text, option) in [
        ("terraform.tfvars", format!("\u{feff}hook = \"{SECRET}\" # mine\r\n"), ""),
        ("a.auto.tfvars.json", json!({ "hook": SECRET }).to_string(), ""),
        ("own.tfvars", format!("hook = \"{SECRET}\""), "-var-file=own.tfvars"),
    ] {
        project.write(file, text);
        check(project.tfbox(&format!("{APPLY} {option}")));
        std::fs::remove_file(project.path(file)).unwrap();
    }
    // What is typed at the engine's prompt never passes through tfbox.
    assert_hidden(
        &project,
        &api,
        project.tfbox(APPLY).input(&format!("{SECRET}\n")),
        "/core/***/objects",
    );

    project.edit(
        "main.tf",
        "sensitive = true",
        &format!("\nsensitive = true\ndefault = {{ a = [\"{SECRET}\"] }}\n"),
    );
    project.edit("main.tf", "var.hook", "var.hook.a[0]");
    check(project.tfbox(APPLY));
}

fn what_a_function_makes_of_a_value_is_hidden(project: Project) {
    let api = start(&project);
    for (expression, value) in [
        (r#"split(":", var.hook)[1]"#, "ann:MARKER7x"),
        ("basename(var.hook)", "https://a.test/hooks/MARKER7x"),
        ("local.start", "MARKER7x-and-more"),
        (r#"replace(local.whole, "_", "")"#, "MARKER_7x"),
    ] {
        let locals = "locals {\nstart = substr(var.hook, 0, 8)\nwhole = var.hook\n}\n";
        let object = OBJECT.replace("var.hook", expression);
        project.write("main.tf", [VARIABLES, locals, &object].concat());
        let run = project.tfbox(APPLY).env("TF_VAR_hook", value);
        assert_hidden(&project, &api, run, "/core/***/objects");
    }
}

fn a_saved_plans_values_are_hidden(project: Project) {
    let api = start(&project);
    project.tfbox(&format!("plan -out=saved -var hook={SECRET} -var team=other")).succeeds();
    assert_hidden(&project, &api, project.tfbox("apply saved"), "/other/***/objects")
        .never_says(SECRET);
}

#[test]
fn a_modules_own_sensitive_variable_is_hidden() {
    let project = crate::project();
    let api = start(&project);
    project.write("child/main.tf", project.read("main.tf") + &project.read("versions.tf"));
    for argument in [
        "var.given",
        "lower(var.given) == \"\" ? \"\" : var.given",
        &format!("{SECRET:?}"),
        "trimspace(file(\"secret\"))",
    ] {
        project.write("secret", SECRET);
        let call = format!(
            "variable \"given\" {{}}\nmodule \"child\" {{\nsource = \"./child\"\nhook = {argument}\n}}"
        );
        project.write("main.tf", call);
        project.init();
        let given = if argument.contains("var.given") { SECRET } else { "none" };
        assert_hidden(
            &project,
            &api,
            project.tfbox(APPLY).env("TF_VAR_given", given),
            "/core/***/objects",
        );
    }
}

#[test]
fn a_computed_value_hides_only_the_arguments_that_it_reaches() {
    let project = crate::project();
    let api = start(&project);
    let child = OBJECT
        .replace("${var.hook}", "${timestamp()}")
        .replace("id = \"a\"", "id = \"a\", key = var.hook");
    project.write("child/main.tf", [VARIABLES, &child, &project.read("versions.tf")].concat());
    project.write("main.tf", "module \"child\" {\nsource = \"./child\"\nhook = uuid()\n}");
    project.init();
    let outcome = project.tfbox(APPLY).env("ODD", OsStr::from_bytes(b"\xe9")).fails();
    outcome.says(&format!("in doubt: POST {}{}", api.url(), api.requests()[0].path));
}

#[test]
fn the_status_line_and_a_time_out_show_the_rest_of_the_request() {
    let project = crate::project();
    let api = start(&project);
    api.on("POST", "/", |_, _| Reply::hang());
    project.append("tfbox.toml", "timeouts.create = '7s'");
    let outcome = project.tfbox(APPLY).env("TF_VAR_hook", SECRET).fails();
    let request = format!("POST {}/core/***/objects", api.url());
    outcome
        .says(&format!("creating restapi_object: waiting for {request}"))
        .says(&format!("last request: {request}"))
        .never_says(SECRET);
}

fn the_journal_takes_an_object_over_without_holding_the_value(project: Project) {
    let api = Api::start();
    project.use_restapi(&api, "create_returns_object = true");
    let id = format!("key-{SECRET}");
    let first = OBJECT
        .replace("/${var.team}/${var.hook}", "")
        .replace("\"a\" })", "\"key-${var.hook}\" })");
    let second = crate::object("b")
        .replace("path = \"/objects\"", "path = \"/hangs\"\ndepends_on = [restapi_object.a]");
    project.write("main.tf", format!("{VARIABLES}{first}{second}"));
    api.on("POST", "/hangs", |_, _| Reply::hang());
    let apply = || project.tfbox(APPLY).env("TF_VAR_hook", SECRET);

    let (running, engine) = project.spawn_with_engine(apply());
    api.wait_for(1, "POST", "/hangs");
    engine.kill_with(running);
    // Simulate a crash before the engine saved any state.
    let _ = std::fs::remove_file(project.path("terraform.tfstate"));
    let journal = contents(&project.outside("journal"));
    let decoded = journal.split('"').filter_map(|text| BASE64.decode(text).ok());
    let decoded = String::from_utf8_lossy(&decoded.collect::<Vec<_>>().concat()).into_owned();
    assert!(journal.contains("key-***") && !(journal + &decoded).contains(SECRET));

    project.write("main.tf", format!("{VARIABLES}{first}"));
    apply().succeeds();
    assert_eq!(project.attributes("restapi_object.a")["id"], id);
    assert_eq!(api.writes(), ["POST /objects", "POST /hangs"]);
    project.tfbox("recover").finish().never_says("key-");
}
