//! Runs the `tries` guest through the library, as an embedding program would.

use std::fs::File;
use std::path::Path;

use futures_util::future::join_all;
use tempfile::NamedTempFile;
use tfbox_runtime::contract::{
    ApplyRequest, ApplyResponse, ConfigureRequest, Diagnostic, EngineFeatures, Object,
    ReadDataRequest,
};
use tfbox_runtime::policy::Policy;
use tfbox_runtime::value::{Type, Value, msgpack};
use tfbox_runtime::{Provider, Run, Runtime, Session};
use tfbox_tests::{Api, guests};

use crate::TFBOX;

const NAME: &str = "tries_script";

pub struct Scripted {
    session: Session,
    audit_log: NamedTempFile,
    threads: tokio::runtime::Runtime,
    /// What `API` stands for in the policy and in steps.
    url: String,
}

#[derive(Debug)]
pub struct Ran {
    /// The result of each step. Empty if the operation failed.
    pub results: Vec<String>,
    /// Every diagnostic.
    pub said: String,
}

impl Scripted {
    /// Grants access to `api`, and appends `policy` to the policy.
    pub fn allowing(api: &Api, policy: &str) -> Self {
        Self::new(api, &format!("allow_hosts = [\"API\"]\n{policy}"))
    }

    pub fn new(api: &Api, policy: &str) -> Self {
        let policy: Policy = toml::from_str(&policy.replace("API", &api.url())).unwrap();
        let threads = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let runtime =
            Runtime::with_cache(Path::new(TFBOX).with_file_name("test-cache/compiled")).unwrap();
        let (run, audit_log) = (Run::new(), NamedTempFile::new().unwrap());
        run.keep_audit_log(File::options().append(true).open(&audit_log).unwrap());
        let session = threads.block_on(async {
            let component = std::fs::read(guests::TRIES).unwrap();
            let session =
                Provider::load(&runtime, &run, "tries", component, policy).await.unwrap().session();
            let config = msgpack::join_fields(&[]).unwrap();
            let request = ConfigureRequest {
                engine_version: String::new(),
                config,
                features: EngineFeatures::empty(),
            };
            assert_eq!(session.configure(request).await.unwrap(), []);
            session
        });
        Self { session, audit_log, threads, url: api.url() }
    }

    /// Runs the steps in a data source's read, as a plan does.
    pub fn plan(&self, steps: &[&str]) -> Ran {
        let ty = self.session.provider().schema().data_source_schemas[NAME].block.implied_type();
        let config = self.encode(steps, Value::Null, &ty);
        let request = ReadDataRequest {
            type_name: NAME.into(),
            config,
            provider_meta: None,
            features: EngineFeatures::empty(),
        };
        match self.threads.block_on(self.session.read_data(request)) {
            Ok(response) => Ran::new(&response.state, &ty, &response.diagnostics),
            Err(error) => Ran::new(msgpack::NULL, &ty, &[error.into()]),
        }
    }

    pub fn apply(&self, steps: &[&str]) -> Ran {
        self.apply_together(&[steps]).remove(0)
    }

    /// Runs each list of steps in a create of its own, all at once.
    pub fn apply_together(&self, scripts: &[&[&str]]) -> Vec<Ran> {
        let ty = &self.session.provider().schema().resource_schemas[NAME].block.implied_type();
        let creates = scripts.iter().map(|steps| async move {
            let request = ApplyRequest {
                type_name: NAME.into(),
                prior: msgpack::NULL.into(),
                planned: Object::new(self.encode(steps, Value::Unknown, ty)),
                config: self.encode(steps, Value::Null, ty),
                provider_meta: None,
                resume: None,
            };
            let response = self
                .session
                .apply(request)
                .await
                .unwrap_or_else(|stopped| ApplyResponse::from(*stopped));
            Ran::new(&response.new.state, ty, &response.diagnostics)
        });
        self.threads.block_on(join_all(creates))
    }

    pub fn audit_log(&self) -> Vec<serde_json::Value> {
        let log = std::fs::read_to_string(&self.audit_log).unwrap();
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn encode(&self, steps: &[&str], results: Value, ty: &Type) -> Vec<u8> {
        let steps = steps.iter().map(|step| step.replace("API", &self.url).into()).collect();
        msgpack::encode(&Value::map([("steps", Value::List(steps)), ("results", results)]), ty)
            .unwrap()
    }
}

impl Ran {
    fn new(state: &[u8], ty: &Type, diagnostics: &[Diagnostic]) -> Self {
        let results = match msgpack::decode(state, ty).unwrap_or_default().get("results") {
            Some(Value::List(results)) => {
                results.iter().map(|result| result.as_str().unwrap().into()).collect()
            }
            _ => Vec::new(),
        };
        Self {
            results,
            said: diagnostics.iter().map(|it| format!("{}\n{}\n", it.summary, it.detail)).collect(),
        }
    }

    #[track_caller]
    pub fn gave(&self, results: &[&str]) -> &Self {
        assert_eq!(self.results, results, "{}", self.said);
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.said.contains(text), "no {text:?} in {self:#?}");
        self
    }

    /// The TOML that the first denial says would allow the request.
    #[track_caller]
    pub fn remedy(&self) -> &str {
        let after = self
            .said
            .split_once("of tfbox.toml:\n")
            .unwrap_or_else(|| panic!("no denial in {self:#?}"));
        after.1.lines().next().unwrap()
    }

    /// Returns the rule that the first denial in a plan suggests, relative to the provider's table.
    #[track_caller]
    pub fn rule(&self) -> String {
        let (_, after) = self.said.split_once(self.remedy()).unwrap();
        let keys = after.lines().skip(1).take_while(|line| line.starts_with("  "));
        let title = self.remedy().replace("providers.tries.", "");
        [title.as_str()].into_iter().chain(keys).flat_map(|line| [line, "\n"]).collect()
    }
}

pub const DENIED: &str = "HttpRequestDenied";
