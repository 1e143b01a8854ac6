//! Tests of the `tfbox port` command. A new component takes a minute to compile, so most of these
//! tests stop before that.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tfbox_runtime::Provenance;
use tfbox_tests::{Outcome, Project, Run, Signal, poll};

use super::{GO_PROVIDERS, LEGACY, MODERN, MUXED};
use crate::TFBOX;

const OUTPUT: &str = "out/provider.wasm";

/// Reads every file under a folder, keyed by its relative path.
fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let (mut found, mut folders) = (BTreeMap::new(), vec![folder.to_owned()]);
    while let Some(next) = folders.pop() {
        for entry in fs::read_dir(next).unwrap() {
            let path = entry.unwrap().path();
            if path.is_dir() {
                folders.push(path);
            } else {
                found.insert(path.strip_prefix(folder).unwrap().into(), fs::read(&path).unwrap());
            }
        }
    }
    found
}

fn start() -> Project {
    let project = Project::without_engine(TFBOX);
    fs::create_dir(project.path("out")).unwrap();
    project
}

/// A project with a copy of the providers' module in `checkout`.
fn check_out() -> Project {
    let project = start();
    for (name, content) in files(Path::new(GO_PROVIDERS)) {
        project.write(&format!("checkout/{}", name.display()), content);
    }
    project
}

fn port(project: &Project, arguments: &str) -> Run {
    project.port(&format!("{arguments} -o {OUTPUT}"))
}

#[track_caller]
fn assert_nothing_is_left(project: &Project, outcome: &Outcome) {
    for folder in [project.path("out"), project.outside("tmp")] {
        let left: Vec<_> = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect();
        assert!(left.is_empty(), "{left:?} is left: {outcome}");
    }
}

/// Runs a port that must fail with one error and leave nothing behind.
#[track_caller]
fn refused(project: &Project, run: Run) -> Outcome {
    let outcome = run.fails();
    assert_nothing_is_left(project, outcome.refused());
    outcome
}

/// Ports the checkout, asserts that its files are unchanged, and returns the component.
#[track_caller]
fn port_untouched(project: &Project, options: &str) -> Vec<u8> {
    let before = files(&project.path("checkout"));

    let outcome = port(project, &format!("checkout/legacy {options}")).succeeds();
    assert!(files(&project.path("checkout")) == before, "the checkout changed");
    outcome.says("building").says("resources: 2");
    let component = fs::read(project.path(OUTPUT)).unwrap();
    fs::remove_file(project.path(OUTPUT)).unwrap();
    assert_nothing_is_left(project, &outcome);
    component
}

#[test]
fn a_tagged_copy_at_another_path_gives_the_same_code_and_is_left_untouched() {
    let expected = fs::read(LEGACY.component()).unwrap();
    let (project, git) = (check_out(), which::which("git").expect("git is installed"));
    symlink(&git, project.outside("bin/git")).unwrap();
    let commit = "-c user.name=a -c user.email=a@example.com commit -m first";
    for arguments in ["init", "add .", commit, "tag v1.2.3"] {
        let mut command = std::process::Command::new(&git);
        command.args(arguments.split(' ')).current_dir(project.path("checkout")).env_clear();
        assert!(command.output().unwrap().status.success(), "git {arguments}");
    }

    // The tag stands in for --provider-version, and only this copy is a known commit.
    let ported = port_untouched(&project, "");
    let [(code, provenance), (expected_code, expected)] =
        [&ported, &expected].map(|it| Provenance::split(it));
    assert!(code == expected_code, "the code differs");
    assert_eq!(provenance.map(|it| Provenance { commit: None, ..it }), expected);
}

#[test]
fn a_vendored_checkout_is_built_from_its_own_copies_and_left_untouched() {
    let project = check_out();
    // Warm Go's build cache.
    LEGACY.component();
    project.go("mod vendor").within("checkout").succeeds();
    let mark = "a mark that only the vendored copy has";
    let source = format!(
        "package plugin\nvar Mark string\nfunc init() {{ Mark = {mark:?}; println(Mark) }}"
    );
    project
        .write("checkout/vendor/github.com/hashicorp/terraform-plugin-sdk/v2/plugin/a.go", source);

    let component = port_untouched(&project, LEGACY.options);
    assert!(component.windows(mark.len()).any(|part| part == mark.as_bytes()));
}

#[test]
fn the_component_has_the_providers_version_and_resources() {
    let project = start();
    let inspect = project.tfbox("inspect").arg(LEGACY.component()).succeeds();
    inspect.says("1.2.3").says("legacy_thing").says("wasi:http");
}

#[test]
fn a_port_with_no_version_says_how_to_give_it_one() {
    MODERN.component();
    let said = &MODERN.ported.get().unwrap().stderr;
    assert!(said.contains("will have no version") && said.contains("--provider-version"), "{said}");
}

#[test]
fn a_label_that_is_no_release_counts_as_no_version() {
    let project = check_out();
    // The missing import makes the port fail before anything is compiled.
    project
        .write("checkout/legacy/more.go", "package main\nimport _ \"example.com/providers/gone\"");
    let run = |version| port(&project, &format!("checkout/legacy --provider-version {version}"));

    for label in ["dev", "0.0.0"] {
        run(label)
            .fails()
            .says(&format!("no version, since {label} is not the number of a release"));
    }
    run("v1.2.3").fails().says("can't be found").never_says("no version");
}

#[test]
fn a_mux_that_gives_its_schema_and_cannot_route_is_refused() {
    let project = check_out();
    // Warm Go's build cache.
    MUXED.component();

    refused(&project, port(&project, "checkout/muxed --tags misrouted"))
        .says("validating muxed_part fails on an instance that hasn't been asked for its schema")
        .says("Invalid Provider Server Combination");
}

#[test]
fn tags_and_stubs_choose_what_is_built() {
    let project = start();
    let call = project.tfbox("call").arg(MODERN.component()).arg("function").arg("console");
    assert_eq!(call.succeeds().json()["result"], "stub");
}

#[test]
fn every_package_that_cannot_be_built_is_named_with_its_import_chain_before_any_is_compiled() {
    let project = check_out();
    let requirement = "require example.org/tty v0.0.0\nreplace example.org/tty => ../tty";
    project.append("checkout/go.mod", requirement);
    project.write("checkout/legacy/more.go", "package main\nimport _ \"example.org/tty/colours\"");
    project.write("tty/go.mod", "module example.org/tty\ngo 1.24");
    let imports = "import _ \"example.org/tty/ioctl\"\nimport _ \"example.org/tty/size\"";
    project.write("tty/colours/a.go", format!("package colours\n{imports}"));
    // Neither builds for Linux either.
    project.write(
        "tty/ioctl/a.go",
        "package ioctl\nimport \"syscall\"\nfunc a() { syscall.Kevent() }",
    );
    project.write("tty/size/a.go", "//go:build windows\n\npackage size");

    let outcome = refused(&project, port(&project, "checkout/legacy"));
    outcome
        .says("--stubs")
        .says("undefined: syscall.Kevent")
        .says("tty/size")
        .never_says("building");
    let (_, mut error) = outcome.stderr.split_once("tfbox: error: ").unwrap();
    for package in ["example.com/providers/legacy", "tty/colours", "tty/ioctl"] {
        let found = error.split_once(package);
        (_, error) = found.unwrap_or_else(|| panic!("the chain lacks {package}: {outcome}"));
    }
}

/// A checkout that imports a package from the folder `dep`. The checkout itself fails its type
/// check, which avoids compiling the port.
fn check_out_importing(module: &str, package: &str) -> Project {
    let project = check_out();
    project.append(
        "checkout/go.mod",
        &format!("require {module} v0.0.0\nreplace {module} => ../dep").replace("/v5 v0", "/v5 v5"),
    );
    project.write("dep/go.mod", format!("module {module}\ngo 1.24"));
    project.write(
        "checkout/legacy/more.go",
        format!("package main\nimport _ \"{module}/{package}\"\nvar _ = last"),
    );
    project
}

#[test]
fn names_and_files_that_only_linux_has_are_no_obstacle() {
    let project = check_out_importing("example.org/tty", "size");
    let uses_names = "var _ = syscall.SysProcAttr{Setpgid: true}\n\
        var _, _, _ = syscall.Signal(-1), syscall.Dirent{}.Reclen, syscall.Dirent{}.Name[0]\n\
        func a() error { _, err := unix.IoctlGetWinsize(0, syscall.TIOCGWINSZ); return err }";
    let imports = "import (\"syscall\"; \"golang.org/x/sys/unix\"; \"example.org/tty/raw\")";
    project
        .write("dep/size/a.go", format!("package size\n{imports}\n{uses_names}\nvar _ = raw.Mode"));
    project.write("dep/raw/a_linux.go", "package raw\nconst Mode, name = 1, \"linux\"");
    project.write("dep/raw/other.go", "//go:build !linux\n\npackage raw\nconst name = \"other\"");

    let outcome = refused(&project, port(&project, "checkout/legacy"));
    outcome.says("using the Linux files of example.org/tty/raw").says("undefined: last");
    assert_eq!(outcome.count("which fails"), 1, "{outcome}");
}

#[test]
fn an_import_whose_type_has_a_member_only_on_linux_is_built_from_its_linux_files() {
    let project = check_out_importing("example.org/tty", "size");
    let uses = [
        ("a/method", "new(method.T).M"),
        ("a/field", "field.T{F: 1}"),
        ("a/twin", "new(twin.T).M, new(second.T).M"),
        ("a/outer", "outer.V.M, other.F"),
    ];
    let mut source = "package size\nimport second \"example.org/tty/b/twin\"\n".to_owned();
    source += "import other \"example.org/tty/a/renamed\"\n";
    source.extend(uses.map(|(path, _)| format!("import \"example.org/tty/{path}\"\n")));
    source.extend(uses.map(|(_, used)| format!("var _ = []any{{{used}}}\n")));
    project.write("dep/size/a.go", source);
    project.write(
        "dep/a/outer/a.go",
        "package outer\nimport \"example.org/tty/a/inner\"\nvar V *inner.T",
    );
    let paths = ["a/method", "a/field", "a/twin", "b/twin", "a/inner", "a/renamed"];
    for path in paths {
        let name = &path[2..];
        let linux =
            format!("package {name}\ntype T struct{{ F int }}\nfunc (*T) M() {{}}\nfunc F() {{}}");
        project.write(&format!("dep/{path}/a_linux.go"), linux);
        let other = format!("//go:build !linux\n\npackage {name}\ntype T struct{{}}");
        project.write(&format!("dep/{path}/other.go"), other);
    }

    let outcome = refused(&project, port(&project, "checkout/legacy"));
    for path in paths {
        outcome.says(&format!("using the Linux files of example.org/tty/{path}"));
    }
    assert_eq!(outcome.says("undefined: last").count("which fails"), 1, "{outcome}");
}

#[test]
fn a_bundled_stub_is_used_only_for_a_package_that_fails_without_it() {
    let project = check_out_importing("github.com/go-git/go-billy/v5", "osfs");
    let stubbed = "using a stub for github.com/go-git/go-billy/v5/osfs";

    project.write("dep/osfs/a.go", "package osfs\ntype file struct{}\nvar _ = umask");
    project.write("dep/osfs/b_linux.go", "package osfs\nvar umask = 0");
    refused(&project, port(&project, "checkout/legacy")).says(stubbed).says("undefined: last");
    project.write("dep/osfs/a.go", "package osfs");
    refused(&project, port(&project, "checkout/legacy"))
        .never_says(stubbed)
        .says("undefined: last");
}

#[test]
fn ctrl_c_stops_go_and_leaves_nothing_behind() {
    let project = check_out();
    let run = port(&project, "checkout/legacy");
    // Replace `go` with a script whose build records its process id and runs until it is stopped.
    let (go, mark) = (project.outside("bin/go"), project.outside("building"));
    let script = format!(
        "#!/bin/sh\nif [ \"$1\" = build ]; then echo $$ >{mark:?}; exec /bin/sleep 100; fi\n\
         exec {:?} \"$@\"\n",
        fs::read_link(&go).unwrap()
    );
    fs::remove_file(&go).unwrap();
    fs::write(&go, script).unwrap();
    fs::set_permissions(&go, fs::Permissions::from_mode(0o755)).unwrap();
    let running = run.spawn();
    let builder = poll(|| fs::read_to_string(&mark).ok().filter(|id| id.ends_with('\n')));
    let builder = builder.expect("the build starts");

    let sent = Instant::now();
    running.signal(Signal::INT);
    let outcome = running.wait().failed();
    assert!(outcome.ended - sent < Duration::from_secs(15), "{outcome}");
    assert_nothing_is_left(&project, &outcome);
    let probe = format!("kill -0 {} 2>/dev/null", builder.trim());
    let lives = std::process::Command::new("sh").args(["-c", &probe]).status().unwrap().success();
    assert!(!lives, "the build outlived tfbox");
}

#[test]
fn without_go_it_says_what_to_install() {
    let project = check_out();
    let run = project.tfbox(&format!("port checkout/legacy -o {OUTPUT}"));

    refused(&project, run).says("Go").says("PATH");
}

#[test]
fn a_folder_that_holds_no_provider_gives_one_error() {
    let project = start();
    project.write("notes/main.tf", "");
    project.write("library/go.mod", "module example.org/library\ngo 1.24");
    project.write("library/a.go", "package library");
    project.write("tool/go.mod", "module example.org/tool\ngo 1.24");
    project.write("tool/a.go", "package main\nfunc main() {}");

    for (folder, reason) in
        [("gone", "gone"), ("notes", "go.mod"), ("library", "main"), ("tool", "provider")]
    {
        refused(&project, port(&project, folder)).says(reason);
    }
}
