//! A large component is compiled only once, and tfbox always reports that it is compiling.

use std::fs;
use std::time::{Duration, Instant};

use tfbox_tests::{Project, Signal, guests};

use super::LEGACY;
use crate::project;

const COMPILING: &str = "compiling";

/// Sandboxes a component that is large and yet quick to compile: 8 MiB of it is a custom section.
fn use_padded_guest(project: &Project) {
    let mut wasm = fs::read(guests::NEVER_CHECKPOINTS).unwrap();
    let end = wasm.len() + 5 + (1 << 23);
    // The section's id, its size in LEB128, and its name.
    wasm.extend(b"\x00\x80\x80\x80\x04\x03pad");
    wasm.resize(end, 0);
    project.write("large.wasm", wasm);
    project.sandbox("acme/test", "large.wasm");
    project.write("main.tf", r#"resource "test_thing" "a" { value = "new" }"#);
}

#[test]
fn init_compiles_so_that_a_plan_need_not() {
    let project = project();
    use_padded_guest(&project);
    let says_so = |command, cache| {
        let run = project.tfbox(command).env("TFBOX_CACHE_DIR", project.outside(cache));
        run.succeeds().stderr.contains(COMPILING)
    };

    assert!(says_so("init", "cache"));
    assert!(!says_so("plan", "cache"));
    assert!(says_so("plan", "emptied-cache"));
}

#[test]
fn a_port_is_compiled_when_it_is_made() {
    let project = project();
    project.sandbox("acme/legacy", LEGACY.component().to_str().unwrap());

    project.init().never_says(COMPILING);
}

#[test]
fn ctrl_c_does_not_wait_for_a_compile() {
    let project = project();
    let _api = LEGACY.start(&project, "", &LEGACY.thing(""));
    let mut plan = project.tfbox("plan").env("TFBOX_CACHE_DIR", project.outside("cache")).spawn();
    plan.wait_for_output(COMPILING);

    let sent = Instant::now();
    plan.signal_group(Signal::INT);
    let plan = plan.wait().failed();
    assert!(plan.ended - sent < Duration::from_secs(10), "{plan}");
}
