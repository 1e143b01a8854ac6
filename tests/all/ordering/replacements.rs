//! One apply creates the new object, updates the users of the old one, and then deletes the old
//! one.

use serde_json::json;
use tfbox_tests::{Api, Project, Reply, Signal, on_both_engines, on_old_and_new_engines};

use super::hold::{SECOND_APPLY, SECOND_PLAN, hold_at, release};
use super::natives::{native_object, use_native};
use super::{APPLY, assert_no_flag, start};
use crate::{object, project};

/// A server that uses a group, which a new `name` or `size` replaces.
pub const REPLACEABLE: &str = r#"
variable "on" { default = true }
variable "name" { default = 1 }
variable "size" { default = 1 }
resource "restapi_object" "group" {
  count     = var.on ? 1 : 0
  path      = "/groups"
  data      = jsonencode({ id = tostring(var.name), size = tostring(var.size) })
  force_new = ["id", "size"]
}
resource "restapi_object" "server" {
  path = "/servers"
  data = jsonencode({ id = "1", uses = [for it in restapi_object.group : "${it.path}/${it.id}"] })
}
"#;

const RENAME: &str = "apply -auto-approve -var name=2";
pub const RENAMED: [&str; 4] =
    ["DELETE /groups/1", "POST /groups", "PUT /servers/1", "DELETE /groups/1"];

on_old_and_new_engines!(
    a_renamed_object_is_replaced_in_one_apply,
    a_name_that_is_taken_leaves_state_as_it_was,
);
on_both_engines!(
    a_create_that_overwrites_the_old_object_is_followed_by_no_delete,
    a_replacement_that_the_engine_forces_is_repaired,
    what_the_replaced_object_depends_on_is_replaced_with_it,
    an_update_that_fails_leaves_the_old_object_for_the_next_apply,
);

#[track_caller]
fn assert_renamed(project: &Project, api: &Api) {
    assert_eq!(api.objects("/groups").len(), 1);
    assert_eq!(api.object("/servers/1").unwrap()["uses"], json!(["/groups/2"]));
    project.tfbox("plan -detailed-exitcode -var name=2").succeeds();
    assert_no_flag(project);
}

fn a_renamed_object_is_replaced_in_one_apply(project: Project) {
    let api = start(&project, REPLACEABLE);

    project.tfbox(RENAME).succeeds().says("to create the new object and update first");
    assert_eq!(api.writes(), RENAMED);
    assert_renamed(&project, &api);
}

fn a_name_that_is_taken_leaves_state_as_it_was(project: Project) {
    let api = start(&project, REPLACEABLE);
    project.tfbox("apply -refresh-only -auto-approve").succeeds();
    let before = project.state()["resources"].take();

    let apply = project.tfbox(APPLY).arg("-var=size=2").fails();
    apply.says("that id is taken").says("restapi_object.group[0] was not replaced");
    assert_eq!(api.writes(), RENAMED[..2]);
    assert_eq!(project.state()["resources"], before);
    project.assert_no_changes();
}

/// Starts a server that creates a group on a PUT to its name, and refuses only the first delete.
fn start_with_upserts(project: &Project) -> Api {
    let api = start(project, REPLACEABLE);
    let by_put = "create_method = \"PUT\"\ncreate_path = \"/groups/${var.name}\"\nforce_new";
    project.edit("main.tf", "force_new", by_put);
    api.on("PUT", "/groups/", |request, store| {
        store.insert(&request.path, request.json().unwrap());
        store.serve(request)
    });
    project.apply();
    let mut refusal = Some(Reply::new(409, "InUse"));
    api.on("DELETE", "/", move |request, store| {
        refusal.take().unwrap_or_else(|| store.serve(request))
    });
    api.take_requests();
    api
}

fn a_create_that_overwrites_the_old_object_is_followed_by_no_delete(project: Project) {
    let api = start_with_upserts(&project);

    project
        .tfbox(APPLY)
        .arg("-var=size=2")
        .fails()
        .says("nothing was deleted")
        .never_says("not in state");
    assert_eq!(api.writes(), ["DELETE /groups/1", "PUT /groups/1"]);
    assert_eq!(api.object("/groups/1").unwrap()["size"], "2");
    assert_no_flag(&project);
    project.tfbox("plan -detailed-exitcode -var size=2").succeeds();
}

#[test]
fn nor_is_one_that_overwrites_it_through_another_version_of_the_api() {
    let project = project();
    let api = start_with_upserts(&project);
    api.on("GET", "/v2", |_, store| Reply::json(200, store.get("/groups/1").unwrap()));
    project.edit("main.tf", "create_method", "read_path = \"/v2/groups/{id}\"\ncreate_method");
    project.edit("main.tf", "uses =", "after = restapi_object.group[0].api_response, uses =");

    let apply = project.tfbox(APPLY).arg("-replace=restapi_object.group[0]").fails();
    apply.says("nothing was deleted");
    assert!(api.object("/groups/1").is_some());
}

#[test]
fn an_overwritten_object_is_not_deleted_after_a_crash_either() {
    let project = project();
    let api = start_with_upserts(&project);
    let last_push = r#"[ "$2" = push ] && [ -e "$TMPDIR/../applied" ]"#;
    let step = format!("{{ if {SECOND_APPLY}; then : >\"$TMPDIR/../applied\"; fi; {last_push}; }}");
    let apply = hold_at(&project, "apply -auto-approve -var size=2", &step);
    let crashed = project.read("terraform.tfstate");
    release(&project);
    apply.wait().exited(1);
    api.take_requests();
    assert!(crashed.contains("deposed"));

    project.write("terraform.tfstate", &crashed);
    project.tfbox(APPLY).arg("-var=size=2").succeeds();
    assert_no_flag(&project);

    project.write("terraform.tfstate", &crashed);
    project.tfbox("plan -var size=2 -out saved").succeeds();
    project.tfbox("apply saved").fails().says("nothing was deleted");
    assert_no_flag(&project);
    assert_eq!(api.writes(), [""; 0]);
}

fn a_replacement_that_the_engine_forces_is_repaired(project: Project) {
    let api = start(&project, &REPLACEABLE.replace("force_new", "# force_new"));

    project.tfbox(RENAME).arg("-replace=restapi_object.group[0]").succeeds();
    assert_eq!(api.writes(), RENAMED);
    assert_renamed(&project, &api);

    project.tfbox("taint restapi_object.group[0]").succeeds();
    project.apply().says("planning again");
    assert_eq!(api.objects("/groups"), [json!({ "id": "1", "size": "1" })]);
    assert_no_flag(&project);
}

/// Makes the group depend on the resource at `address`, which `block` declares.
fn depending_on(address: &str, block: &str) -> String {
    REPLACEABLE.replace("force_new", &format!("depends_on = [{address}]\nforce_new")) + block
}

fn what_the_replaced_object_depends_on_is_replaced_with_it(project: Project) {
    let bases = r#"resource "random_id" "suffix" {
        byte_length = 8
        keepers     = { name = var.name }
    }
    resource "terraform_data" "trigger" { triggers_replace = var.name }
    resource "restapi_object" "base" {
        path      = "/bases"
        data      = jsonencode({ id = random_id.suffix.hex })
        force_new = ["id"]
        lifecycle { replace_triggered_by = [terraform_data.trigger] }
    }"#;
    let api = super::prepare(&project, &depending_on("restapi_object.base", bases));
    project.prepend("tfbox.toml", r#"native = ["hashicorp/random"]"#);
    project.init();
    project.apply();
    api.take_requests();
    let old = project.attributes("random_id.suffix")["hex"].take();

    project.tfbox(RENAME).succeeds();
    let delete = format!("DELETE /bases/{}", old.as_str().unwrap());
    let mut writes = api.writes();
    writes[4..].sort();
    assert_eq!(writes, [RENAMED[0], "POST /bases", RENAMED[1], RENAMED[2], &delete, RENAMED[3]]);
    assert_renamed(&project, &api);
}

#[test]
fn an_object_with_the_same_id_in_another_collection_is_not_taken_for_the_new_one() {
    let project = project();
    let base = r#"resource "restapi_object" "base" {
        count     = var.size == 1 ? 1 : 0
        path      = "/bases"
        data      = jsonencode({ id = tostring(3 - var.name) })
        force_new = ["id"]
    }"#;
    let configuration = depending_on("restapi_object.base", base);
    let _api = start(&project, &configuration.replace("3 - var.name", "1"));
    project.tfbox(APPLY).arg("-var=size=2").fails().says("group[0] was not replaced");
    project.assert_no_changes();

    // The base's id changes from 2 to 1, and the group's from 1 to 2.
    let project = project.sibling();
    let api = start(&project, &configuration);
    project.tfbox(RENAME).succeeds();
    assert_eq!(api.objects("/bases"), [json!({ "id": "1" })]);
    assert_renamed(&project, &api);
}

#[test]
fn a_native_object_that_would_have_to_be_created_first_is_named() {
    let project = project();
    let (api, native) = (start(&project, REPLACEABLE), use_native(&project));
    project.write("main.tf", depending_on("restapi_object.n", &native_object("")));
    project.apply();
    native.take_requests();

    let apply = project.tfbox(RENAME).arg("-replace=restapi_object.n").fails();
    apply.says("restapi_object.n is being replaced too, by a native provider");
    assert_eq!((api.writes().len(), native.writes().len()), (1, 0));
    assert_no_flag(&project);
}

#[test]
fn no_destroy_provisioner_is_skipped() {
    let project = project();
    let provisioner = "provisioner \"local-exec\" {\nwhen = destroy\ncommand = \"true\"\n}\npath";
    let base = object("base").replace("path", provisioner);
    let api = start(&project, &depending_on("restapi_object.base", &base));

    let apply = project.tfbox(RENAME).arg("-replace=restapi_object.base").fails();
    apply.says("restapi_object.base is being replaced too, has a provisioner");
    assert_eq!(api.writes(), RENAMED[..1]);
}

fn an_update_that_fails_leaves_the_old_object_for_the_next_apply(project: Project) {
    let api = start(&project, REPLACEABLE);
    let mut refusal = Some(Reply::new(400, "not now"));
    api.on("PUT", "/", move |request, store| {
        refusal.take().unwrap_or_else(|| store.serve(request))
    });

    project.tfbox(RENAME).fails().says("not now");
    assert_eq!(project.instances("restapi_object.group").len(), 2);
    project.tfbox(RENAME).succeeds();
    assert_eq!(api.writes(), [&RENAMED[..3], &RENAMED[2..]].concat());
    assert_renamed(&project, &api);
}

#[test]
fn a_cancel_or_a_crash_before_the_create_leaves_nothing_to_replace() {
    let project = project();
    let api = start(&project, REPLACEABLE);

    let mut apply = hold_at(&project, RENAME, SECOND_APPLY);
    apply.signal_group(Signal::INT);
    apply.wait_for_output("cancelled by SIGINT");
    release(&project);
    apply.wait().failed();
    project.assert_no_changes();

    let apply = hold_at(&project, RENAME, SECOND_PLAN);
    apply.signal(Signal::KILL);
    apply.wait();
    release(&project);
    // Another machine, without the journal, can tell from state alone what to undo.
    let elsewhere = project.outside("other-journal");
    project.tfbox(APPLY).env("TFBOX_JOURNAL_DIR", elsewhere).succeeds().says("No changes");
    assert_eq!(api.writes(), [RENAMED[0]; 2]);
    assert_no_flag(&project);
}

#[test]
fn with_the_repair_off_it_fails_at_once_with_the_block_to_add() {
    let project = project();
    let api = start(&project, REPLACEABLE);
    project.prepend("tfbox.toml", "repair_ordering = false");

    let apply = project.tfbox(RENAME).fails();
    apply.says("InUse by").says("restapi_object.server").says("Add this to restapi_object.group");
    apply.says("lifecycle { create_before_destroy = true }").never_says("planning again");
    assert_eq!(api.writes(), RENAMED[..1]);

    project.edit("main.tf", "force_new", "lifecycle { create_before_destroy = true }\nforce_new");
    project.tfbox(RENAME).succeeds();
    assert_eq!(api.objects("/groups").len(), 1);
}
