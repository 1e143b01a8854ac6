//! A component is compiled only once and within limits, and tfbox reports a long compile.

use std::fs;
use std::time::{Duration, Instant};

use tfbox_tests::{Api, Project, Signal, guests};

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

/// Returns a component whose one function has `count` locals, and as many nested loops.
fn tangle(count: usize) -> Vec<u8> {
    let locals = "i32 ".repeat(count);
    let starts = (0..count)
        .map(|n| format!("loop (local.set {n} (i32.add (local.get {n}) (i32.const 1)))\n"));
    let ends = (0..count).map(|n| format!("(br_if 0 (local.get {n})) end\n"));
    let body = String::from_iter(starts.chain(ends));
    wat::parse_str(format!(
        "(component (core module (func (export \"f\") (local {locals}) {body})))"
    ))
    .unwrap()
}

#[test]
fn a_function_that_would_exhaust_the_compiler_is_refused_at_once() {
    let project = project();
    project.write("tangle.wasm", tangle(4000));

    let inspect = project.shell("ulimit -v 2000000; tfbox inspect tangle.wasm").fails();
    inspect.refused().says("4000 locals and 4000 loops").says("at most 4000000");
}

#[test]
fn a_compiler_that_runs_out_of_memory_is_an_error_that_names_the_limit() {
    let project = project();
    // This is just within the limit on locals and loops.
    project.write("tangle.wasm", tangle(2000));

    let inspect = project.shell("ulimit -v 600000; tfbox inspect tangle.wasm").finish().exited(1);
    inspect.refused().says("ulimit -v").never_says("fault in the provider");
}

#[test]
fn an_apply_works_under_a_limit_on_address_space() {
    let (project, api) = (project(), Api::start());
    crate::recovery::configure(&project, &api, 10, "count.index");
    api.on("POST", "/", |request, store| store.serve(request).after(Duration::from_millis(300)));
    project.init();

    project.shell("ulimit -v 16000000; tfbox apply -auto-approve").succeeds();
    assert_eq!(api.objects("/objects").len(), 10);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_large_component_starts_on_quick_code_which_optimised_code_then_replaces() {
    let project = project();
    use_padded_guest(&project);
    let cache = project.outside("cache");
    let entries = || {
        Vec::from_iter(fs::read_dir(cache.join("compiled")).unwrap().map(|it| it.unwrap().path()))
    };
    project.tfbox("init").env("TFBOX_CACHE_DIR", &cache).succeeds();
    let settled = tfbox_tests::poll(|| {
        let all = entries();
        let is_settled = all.len() == 1 && all[0].extension().is_some_and(|it| it == "v1");
        is_settled.then_some(all)
    });

    project.tfbox("plan").env("TFBOX_CACHE_DIR", &cache).succeeds().never_says(COMPILING);
    // Quick code would have left a claim beside itself.
    assert_eq!(Some(entries()), settled);
}
