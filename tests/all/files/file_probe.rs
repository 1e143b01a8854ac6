//! Runs the `pries` guest in this process, which is quick and lets a test choose each operation.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use tfbox_runtime::contract::{
    ApplyRequest, ApplyResponse, ConfigureRequest, Diagnostic, EngineFeatures, Object,
    ReadDataRequest,
};
use tfbox_runtime::policy::Policy;
use tfbox_runtime::value::{Type, Value, msgpack};
use tfbox_runtime::{Provider, Run, Runtime, Session};
use tfbox_tests::{Project, guests};

use crate::TFBOX;

const TYPE_NAME: &str = "pries_steps";

/// A grant of the whole project.
pub const EVERYTHING: &str = r#"allow_dirs = [{ path = ".", write = true }]"#;

pub struct FileProbe {
    threads: tokio::runtime::Runtime,
    session: Session,
}

/// The results of a list of steps.
pub struct Pried {
    pub results: Vec<String>,
    pub diagnostics: String,
    pub is_in_state: bool,
}

/// A project with these files, each of which holds its own name.
pub fn project_with(files: &[&str]) -> Project {
    let project = Project::without_engine(TFBOX);
    files.iter().for_each(|name| project.write(name, name));
    project
}

/// Records the mode, time and content of every path in the project and beside it.
pub fn snapshot(project: &Project) -> BTreeMap<PathBuf, String> {
    let (mut all, mut pending) = (BTreeMap::new(), vec![project.outside("")]);
    while let Some(path) = pending.pop() {
        let found = path.symlink_metadata().unwrap();
        if found.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        }
        let content = found.is_file().then(|| fs::read(&path).unwrap());
        all.insert(path, format!("{:o} {:?} {content:?}", found.mode(), found.modified()));
    }
    all
}

impl FileProbe {
    pub fn new(project: &Project, policy: &str) -> Self {
        Self::with(project, toml::from_str(policy).unwrap())
    }

    pub fn with(project: &Project, mut policy: Policy) -> Self {
        policy.root_module = project.path("");
        policy.anchor_paths(&project.path(""));
        let threads = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let cache = Path::new(TFBOX).with_file_name("test-cache").join("compiled");
        let (runtime, wasm) =
            (Runtime::with_cache(cache).unwrap(), fs::read(guests::PRIES).unwrap());
        let session = threads.block_on(async {
            let provider = Provider::load(&runtime, &Run::new(), "pries", wasm, policy).await;
            let session = provider.unwrap().session();
            let ty = session.provider().schema().provider.block.implied_type();
            let config = msgpack::encode(&Value::Map(BTreeMap::new()), &ty).unwrap();
            let (engine_version, features) = (String::new(), EngineFeatures::empty());
            session.configure(ConfigureRequest { engine_version, config, features }).await.unwrap();
            session
        });
        Self { threads, session }
    }

    pub fn run(&self) -> Run {
        self.session.provider().run().clone()
    }

    /// Runs the steps in a create.
    pub fn apply(&self, steps: &[impl AsRef<str>]) -> Pried {
        let ty = self.session.provider().schema().resource_schemas[TYPE_NAME].block.implied_type();
        let request = ApplyRequest {
            type_name: TYPE_NAME.into(),
            prior: msgpack::NULL.into(),
            planned: Object::new(encode(steps, Value::Unknown, &ty)),
            config: encode(steps, Value::Null, &ty),
            provider_meta: None,
            resume: None,
        };
        let response = self.threads.block_on(self.session.apply(request));
        let response = response.unwrap_or_else(|error| ApplyResponse::from(*error));
        Pried::new(&response.new.state, &ty, &response.diagnostics)
    }

    /// Runs the steps in a data source's read.
    pub fn read(&self, steps: &[impl AsRef<str>]) -> Pried {
        let schema = self.session.provider().schema();
        let ty = schema.data_source_schemas[TYPE_NAME].block.implied_type();
        let request = ReadDataRequest {
            type_name: TYPE_NAME.into(),
            config: encode(steps, Value::Null, &ty),
            provider_meta: None,
            features: EngineFeatures::empty(),
        };
        let response = self.threads.block_on(self.session.read_data(request)).unwrap();
        Pried::new(&response.state, &ty, &response.diagnostics)
    }

    /// Asserts that each step is denied even in an apply, and that nothing on disk changes.
    #[track_caller]
    pub fn is_denied(&self, project: &Project, steps: &[impl AsRef<str>]) -> Pried {
        let before = snapshot(project);
        let pried = self.apply(steps);
        assert_eq!(pried.results.len(), steps.len(), "{}", pried.diagnostics);
        for (step, result) in steps.iter().zip(&pried.results) {
            assert_eq!(result, "access", "{}", step.as_ref());
        }
        assert_eq!(snapshot(project), before);
        pried
    }
}

fn encode(steps: &[impl AsRef<str>], results: Value, ty: &Type) -> Vec<u8> {
    let steps = Value::List(steps.iter().map(|step| step.as_ref().into()).collect());
    msgpack::encode(&Value::map([("steps", steps), ("results", results)]), ty).unwrap()
}

impl Pried {
    fn new(state: &[u8], ty: &Type, diagnostics: &[Diagnostic]) -> Self {
        let state = msgpack::decode(state, ty).unwrap();
        let results = match state.get("results") {
            Some(Value::List(all)) => all.iter().map(|it| it.as_str().unwrap().into()).collect(),
            _ => Vec::new(),
        };
        let texts = diagnostics.iter().flat_map(|it| [&*it.summary, &*it.detail]);
        Self {
            results,
            diagnostics: Vec::from_iter(texts).join("\n"),
            is_in_state: !state.is_null(),
        }
    }

    #[track_caller]
    pub fn gives(&self, results: &[&str]) -> &Self {
        assert_eq!(self.results, results, "{}", self.diagnostics);
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.diagnostics.contains(text), "{text:?} is missing: {}", self.diagnostics);
        self
    }

    /// Returns the first `allow_dirs` line that a denial suggests.
    #[track_caller]
    pub fn remedy(&self) -> &str {
        let line = self.diagnostics.lines().find(|line| line.starts_with("  allow_dirs = "));
        line.unwrap_or_else(|| panic!("no remedy: {}", self.diagnostics)).trim()
    }
}
