//! `tfbox init` ports a provider from its repository, and slices one that is large.
//!
//! Every port here is version 1.0.0 of `tests/go/sliced`, whole or cut for a queue, so that only two
//! are ever compiled.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use tfbox_tests::{Engine, GO_PROVIDERS, Outcome, Project, Run, Signal, poll};

use crate::{APPLY, TFBOX, project};

const QUEUE: &str = "resource \"sliced_queue\" \"a\" {}\n";
const MADE: &str = "made by the queue client and made by the keys client";

/// A repository beside a project, with the provider at its top.
struct Repository(PathBuf);

impl Repository {
    fn start(project: &Project) -> Self {
        let repository = Self(project.outside("terraform-provider-sliced"));
        fs::create_dir(&repository.0).unwrap();
        repository.run(&format!(
            "cp -R {GO_PROVIDERS:?}/sliced/. {GO_PROVIDERS:?}/go.sum .
             sed '1s,$,/sliced,' {GO_PROVIDERS:?}/go.mod >go.mod
             git init; git config user.name a; git config user.email a@example.com
             git add .; git commit -m first; git tag -a -m release v1.0.0"
        ));
        repository.serve(project);
        repository
    }

    /// Adds enough source for tfbox to slice it, and no code.
    fn make_large(&self) {
        let filler =
            "package mail\n".to_owned() + &"// A line of a long comment.\n".repeat(300_000);
        fs::write(self.0.join("internal/service/mail/filler.go"), filler).unwrap();
        self.run("git add .; git commit -m large; git tag -f v1.0.0");
    }

    fn serve(&self, project: &Project) {
        project.lend("git");
        project.sandbox("acme/sliced", &self.component());
        project.write("main.tf", QUEUE);
    }

    fn component(&self) -> String {
        format!("git+file://{}", self.0.display())
    }

    fn commit(&self) -> String {
        self.run("git rev-parse HEAD").trim().into()
    }

    fn run(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.0).env_clear();
        let output = shell.env("PATH", std::env::var_os("PATH").unwrap()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }
}

fn init(project: &Project, options: &str) -> Run {
    project.tfbox_with_go(format!("init {options}").trim())
}

fn take_away(project: &Project, programs: &[&str]) {
    programs.iter().for_each(|name| fs::remove_file(project.outside("bin").join(name)).unwrap());
}

#[track_caller]
fn assert_no_work(init: &Outcome) {
    init.never_says("listing").never_says("fetching").never_says("building");
}

#[test]
fn init_ports_and_pins_it_once_and_a_moved_tag_waits_for_an_upgrade() {
    let project = project();
    let repository = Repository::start(&project);
    let first = repository.commit();
    project.tfbox("plan").fails().refused().says("doesn't pin it. Run `tfbox init`");

    // Another configuration, on the other engine, shares the work.
    let other = Project::new(TFBOX, Engine::Tofu);
    repository.serve(&other);
    let inits = [&project, &other].map(|it| init(it, "").spawn()).map(|it| it.wait().exited(0));
    assert_eq!(inits.iter().map(|it| it.count("fetching")).sum::<usize>(), 1);
    inits[0].says(&format!("to commit {first}")).never_says("keeping");
    let lock = project.read("tfbox.lock");
    assert_eq!(other.read("tfbox.lock"), lock);
    assert!(lock.contains("version = 2") && lock.contains(r#"version = "1.0.0""#), "{lock}");

    repository.run("echo a >README; git add .; git commit -m moved; git tag -f v1.0.0");
    assert_no_work(&init(&project, "-lockfile=readonly").succeeds());
    assert_no_work(&init(&project, "").succeeds());
    assert_eq!(project.read("tfbox.lock"), lock);

    take_away(&other, &["git", "go"]);
    assert_no_work(&other.init());
    other.apply();
    assert_eq!(other.attributes("sliced_queue.a")["id"], MADE);
    let inspect = other.tfbox("inspect").arg(repository.component()).succeeds();
    inspect.says(&repository.component()[4..]).says(&first).says("go1.").says("sliced_mailbox");

    init(&project, "-upgrade").succeeds().says("fetching");
    assert_eq!(project.read("tfbox.lock"), lock.replace(&first, &repository.commit()));
    project.apply();
}

#[test]
fn a_large_provider_is_sliced_for_every_module_and_for_state() {
    let project = project();
    let repository = Repository::start(&project);
    repository.make_large();
    let unused = QUEUE.replace("{}", "{ count = 0 }");
    project.write("child/main.tf", project.read("versions.tf") + &unused);
    project.write("main.tf", r#"module "child" { source = "./child" }"#);

    init(&project, "").succeeds().says("keeping 2 of its 4 services: keys, queue");
    project.edit("child/main.tf", "count = 0", "count = 1");
    project.apply();
    assert_eq!(project.state()["resources"][0]["instances"][0]["attributes"]["id"], MADE);

    // A type of a service that was kept needs no new port.
    project.append("main.tf", "\nresource \"sliced_key\" \"a\" {}");
    let lock = project.read("tfbox.lock");
    assert_no_work(&init(&project, "").succeeds());
    assert_eq!(project.read("tfbox.lock"), lock);
    project.apply();

    // tfbox can't parse a file that has so large a number.
    project.write("odd.tf", "locals { n = 1e400 }\nresource \"sliced_bucket\" \"a\" {}");
    for command in ["validate", APPLY] {
        project
            .tfbox(command)
            .fails()
            .refused()
            .says("lacks sliced_bucket")
            .says("Run `tfbox init`");
    }
    // Only state has this type.
    project.edit_state(|state| {
        let mut mailbox = state["resources"][0].clone();
        mailbox["type"] = "sliced_mailbox".into();
        state["resources"].as_array_mut().unwrap().push(mailbox);
    });
    init(&project, "").succeeds().says("keeping 4 of its 4 services");
    project.apply().says("1 added, 0 changed, 1 destroyed");
}

#[test]
fn port_cuts_the_same_slice_in_any_clone_and_says_how_to_widen_it() {
    let project = project();
    let repository = Repository::start(&project);
    repository.run("git clone . ../clone");
    let port = |folder: &str, types: &str| {
        project.port(&format!("../{folder} --types {types} -o {folder}.wasm"))
    };
    port("clone", "sliced_qeueu").fails().says("names no type sliced_qeueu").never_says("building");

    let [one, other] = ["clone", "terraform-provider-sliced"].map(|folder| {
        port(folder, "sliced_queue").succeeds().says("resources: 2");
        fs::read(project.path(&format!("{folder}.wasm"))).unwrap()
    });
    assert!(one == other, "the bytes differ");
    let has = |text: &str| memchr::memmem::find(&one, text.as_bytes()).is_some();
    assert!(has("sdk/keys") && !has("sdk/bucket") && !has("sliced_mailbox"));
    let inspect = project.tfbox("inspect clone.wasm").succeeds();
    inspect.says(&repository.commit()).says("sliced for:\n  sliced_queue\n");

    project.sandbox("acme/sliced", "clone.wasm");
    project.append("main.tf", r#"resource "sliced_bucket" "a" {}"#);
    project.init();
    project.tfbox("plan").fails().refused().says("--types sliced_bucket,sliced_queue");
}

#[test]
fn a_failure_says_what_to_do_and_leaves_the_lock_files_as_they_were() {
    let project = project();
    let repository = Repository::start(&project);
    repository.run(
        "echo 'package main; var _ = missing' >broken.go; git add .; git commit -m a; git tag v1.1.0
         git rm broken.go; mkdir ../mine; echo 'module example.org/mine' >../mine/go.mod
         echo 'package mine' >../mine/a.go; echo 'package main; import _ \"example.org/mine\"' >a.go
         printf 'require example.org/mine v0.0.0\\nreplace example.org/mine => %s/../mine\\n' $PWD >>go.mod
         git add .; git commit -m b; git tag v2.0.0",
    );
    let lock = "version = 1\n";
    project.write("tfbox.lock", lock);
    let fails = |run: Run| {
        let outcome = run.fails();
        assert_eq!(project.read("tfbox.lock"), lock);
        assert_eq!(fs::read_dir(project.outside("tmp")).unwrap().count(), 0, "{outcome}");
        outcome
    };

    fails(project.tfbox("init")).says("needs Go").never_says("fetching");
    fails(init(&project, "")).says("version 2.0.0").says("outside the repository");
    // The constraint is in a module, and the engine's lock file comes before it.
    let versions = project.read("versions.tf").replace("\" }", "\", version = \"~> 1.0\" }");
    project.write("child/main.tf", versions);
    project.write("main.tf", r#"module "child" { source = "./child" }"#);
    fails(init(&project, "")).says("version 1.1.0").says("undefined: missing").says("tfbox port");
    let locked = "provider \"registry.terraform.io/acme/sliced\" {\n  version = \"1.0.5\"\n  \
        hashes = [\"h1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=\"]\n}\n";
    project.write(".terraform.lock.hcl", locked);
    fails(init(&project, "")).says("no tag v1.0.5").says("-upgrade");
    assert_eq!(project.read(".terraform.lock.hcl"), locked);

    for (end, cause) in [
        ("#v9.0.0", "no tag or branch v9.0.0"),
        ("#v2.0.0", "requires version \"~> 1.0\""),
        ("-gone", "can't list its tags"),
    ] {
        project.sandbox("acme/sliced", &(repository.component() + end));
        fails(init(&project, "")).says(cause);
    }
    take_away(&project, &["git"]);
    fails(init(&project, "")).says("git is not on PATH");
}

#[test]
fn no_filter_or_hook_runs_on_the_fetched_files() {
    let project = project();
    let repository = Repository::start(&project);
    let (mark, program) = (project.outside("ran"), project.outside("hooks/post-checkout"));
    fs::create_dir(project.outside("hooks")).unwrap();
    fs::write(&program, format!("#!/bin/sh\n: >{mark:?}\n")).unwrap();
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    let settings = format!(
        "[filter \"x\"]\nsmudge = {program:?}\n[core]\nhooksPath = {:?}\n",
        program.with_file_name("")
    );
    fs::write(project.outside("home/.gitconfig"), settings).unwrap();
    repository.run(&format!(
        "echo '* filter=x' >.gitattributes
         printf 'package main\\n//go:generate %s\\nvar _ = missing\\n' {program:?} >broken.go
         git add .; git commit -m a; git tag v1.1.0"
    ));

    init(&project, "").fails().says("undefined: missing");
    assert!(!mark.exists());
}

#[test]
fn ctrl_c_ends_a_fetch_with_all_its_helpers() {
    let project = project();
    let (ssh, mark) = (project.outside("ssh"), project.outside("connecting"));
    fs::write(&ssh, format!("#!/bin/sh\necho $$ >{mark:?}; exec /bin/sleep 100\n")).unwrap();
    fs::set_permissions(&ssh, fs::Permissions::from_mode(0o755)).unwrap();
    project.lend("git");
    project.sandbox("acme/sliced", "git+ssh://git@localhost/sliced");

    let running = init(&project, "").env("GIT_SSH", &ssh).env("GIT_SSH_VARIANT", "simple").spawn();
    let helper = poll(|| fs::read_to_string(&mark).ok().filter(|id| id.ends_with('\n')));
    let helper =
        rustix::process::Pid::from_raw(helper.expect("ssh starts").trim().parse().unwrap());
    running.signal(Signal::INT);
    running.wait().exited(130).never_says("error");
    let has_ended = || tfbox_engine::process::tree::has_ended(helper.unwrap()).then_some(());
    poll(has_ended).expect("ssh ends");
    assert!(!project.path("tfbox.lock").exists());
}

#[test]
fn a_starter_proposes_each_providers_repository_as_a_guess() {
    let project = project();
    project.write("main.tf", r#"resource "random_pet" "a" {}"#);
    project.init();

    let starter = project.read("tfbox.toml");
    let line = "# component = \"git+https://github.com/hashicorp/terraform-provider-random\"\n";
    assert!(starter.contains("is a guess") && starter.matches(line).count() == 1, "{starter}");
}
