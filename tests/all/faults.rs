//! A provider that crashes during an operation fails only that operation.

use tfbox_tests::{Outcome, Project, guests, on_both_engines};

on_both_engines!(
    a_trap_is_the_providers_fault,
    a_malformed_value_is_the_providers_fault,
    a_faulty_operation_does_not_harm_its_neighbours,
    memory_is_capped_by_its_setting,
    computing_is_capped_by_fuel,
);

const FAULT: &str = "a fault in the provider";

/// Leaves one object in state, and a change to it pending.
fn start(project: &Project, guest: &str) {
    project.sandbox("acme/test", guest);
    project.write("main.tf", r#"resource "test_thing" "a" { value = "old" }"#);
    project.init();
    project.apply();
    project.edit("main.tf", "old", "new");
}

fn misbehave_during(project: &Project, operation: &str) {
    project.write("provider.tf", format!(r#"provider "test" {{ during = "{operation}" }}"#));
}

/// Runs a command that must give one error and leave the object as it was.
#[track_caller]
fn one_error(project: &Project, command: &str) -> Outcome {
    let before = project.instances("test_thing.a");
    let outcome = project.tfbox(command).arg("-auto-approve").fails();
    assert_eq!(outcome.count("Error: "), 1, "{outcome}");
    assert_eq!(project.instances("test_thing.a"), before, "{outcome}");
    outcome
}

fn a_trap_is_the_providers_fault(project: Project) {
    start(&project, guests::TRAPS);
    for operation in ["configure", "read", "plan", "update"] {
        misbehave_during(&project, operation);
        one_error(&project, "apply").says(FAULT);
    }
    misbehave_during(&project, "delete");
    one_error(&project, "destroy").says(FAULT);
}

fn a_malformed_value_is_the_providers_fault(project: Project) {
    start(&project, guests::MALFORMED_VALUE);
    for flaw in ["not msgpack", "cut short", "wrong type", "still unknown"] {
        project.write("main.tf", format!(r#"resource "test_thing" "a" {{ value = "{flaw}" }}"#));
        one_error(&project, "apply").says(FAULT);
    }
}

fn a_faulty_operation_does_not_harm_its_neighbours(project: Project) {
    start(&project, guests::TRAPS);
    misbehave_during(&project, "update");
    project.append("main.tf", "\nresource \"test_thing\" \"b\" { count = 20 }");

    one_error(&project, "apply -parallelism=2").says(FAULT);
    assert_eq!(project.instances("test_thing.b").len(), 20);
}

fn memory_is_capped_by_its_setting(project: Project) {
    start(&project, guests::HOARDS_MEMORY);
    misbehave_during(&project, "update");
    project.append("tfbox.toml", r#"limits.memory = "32MiB""#);
    one_error(&project, "apply").says("limits.memory");

    project.edit("tfbox.toml", "32MiB", "192MiB");
    project.apply().says("1 changed");
}

fn computing_is_capped_by_fuel(project: Project) {
    start(&project, guests::SPINS);
    misbehave_during(&project, "update");
    project.append("tfbox.toml", "limits.fuel = 50_000_000");

    one_error(&project, "apply").says("limits.fuel");
}
