//! The contract's required exports, in terms of a [`Provider`].

use std::sync::OnceLock;

use tfbox_value::schema::ProviderSchema;
use tfbox_value::{Value, json, msgpack};

use crate::bindings::exports::tfbox::provider::provider::Guest;
use crate::types::*;
use crate::{Provider, decode_strings, report};

/// The provider block's `during` and `report_to`.
static SETTINGS: OnceLock<[Value; 2]> = OnceLock::new();

pub(crate) fn origin() -> &'static str {
    SETTINGS.get().and_then(|[_, origin]| origin.as_str()).expect("report_to is set")
}

fn enter<P: Provider>(operation: &str) {
    let [during, report_to] = SETTINGS.get().expect("the host configures first");
    if during.as_str() == Some(operation) {
        if let Some(origin) = report_to.as_str() {
            report::get(origin, "/misbehaving");
        }
        P::misbehave();
    }
}

impl<P: Provider> Guest for P {
    fn manifest() -> String {
        r#"{"name": "test", "version": "1.2.3"}"#.into()
    }

    fn schema() -> Result<String, Vec<Diagnostic>> {
        Ok(P::schema())
    }

    fn validate(request: ValidateRequest) -> Vec<Diagnostic> {
        P::validate(request)
    }

    fn configure(request: ConfigureRequest) -> Vec<Diagnostic> {
        let settings = decode_strings(&request.config, ["during", "report_to"]);
        SETTINGS.set(settings).expect("the host configures once");
        enter::<P>("configure");
        Vec::new()
    }

    fn upgrade_state(request: UpgradeRequest) -> UpgradeResponse {
        let StoredState::Json(stored) = request.stored else {
            panic!("no test stores a flatmap");
        };
        let schema: ProviderSchema = serde_json::from_str(&P::schema()).unwrap();
        let block = &schema.resource_schemas[&request.type_name].block;
        let ty = block.implied_type();
        UpgradeResponse {
            upgraded: msgpack::encode(&json::decode(&stored, &ty).unwrap(), &ty).unwrap(),
            diagnostics: Vec::new(),
        }
    }

    fn read(request: ReadRequest) -> ReadResponse {
        enter::<P>("read");
        let new = P::read(request.current);
        ReadResponse { new, deferred: None, diagnostics: Vec::new() }
    }

    fn plan(request: PlanRequest) -> PlanResponse {
        enter::<P>("plan");
        PlanResponse {
            planned: P::plan(request),
            requires_replace: Vec::new(),
            legacy_type_system: false,
            deferred: None,
            diagnostics: Vec::new(),
        }
    }

    fn apply(request: ApplyRequest) -> ApplyResponse {
        let new = if request.planned.state == msgpack::NULL {
            enter::<P>("delete");
            request.planned
        } else {
            let is_new = request.prior == msgpack::NULL;
            enter::<P>(if is_new { "create" } else { "update" });
            P::write(request)
        };
        ApplyResponse { new, legacy_type_system: false, diagnostics: Vec::new() }
    }

    fn import_state(request: ImportRequest) -> ImportResponse {
        ImportResponse {
            imported: vec![ImportedObject {
                type_name: request.type_name.clone(),
                object: P::import(request),
            }],
            deferred: None,
            diagnostics: Vec::new(),
        }
    }

    fn read_data(_: ReadDataRequest) -> ReadDataResponse {
        unreachable!("the schema has no data source")
    }
}
