//! The requests and responses of the provider contract, generated from `wit/provider.wit`.

#[allow(missing_docs)]
pub(crate) mod bindings {
    wasmtime::component::bindgen!({
        path: "../wit",
        world: "full",
        imports: {
            "tfbox:provider/host.lock": async | trappable,
            "tfbox:provider/host.sleep": async | trappable,
            "tfbox:provider/host.still-in-use": async | trappable,
            "tfbox:provider/host.create-with-mode": async | trappable,
            default: trappable,
        },
        exports: { default: async },
        additional_derives: [PartialEq],
    });
}

pub use bindings::tfbox::provider::types::{
    ApplyRequest, ApplyResponse, ConfigureRequest, Deferral, Diagnostic, EngineFeatures,
    FunctionError, ImportRequest, ImportResponse, ImportedObject, Lease, MoveRequest, MoveResponse,
    Object, OpenRequest, OpenResponse, PathStep, PlanRequest, PlanResponse, ReadDataRequest,
    ReadDataResponse, ReadRequest, ReadResponse, RenewResponse, Severity, StoredState, Subject,
    UpgradeRequest, UpgradeResponse, ValidateRequest,
};
use tfbox_value::msgpack;

/// The package and version of the contract that this release implements.
pub const PACKAGE: &str = "tfbox:provider@1.0.0";

impl Diagnostic {
    /// Returns an error that is not tied to an attribute.
    pub fn error(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            summary: summary.into(),
            detail: detail.into(),
            path: Vec::new(),
        }
    }

    /// Whether any of `diagnostics` fails its operation.
    pub fn any_error(diagnostics: &[Self]) -> bool {
        diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }
}

impl Object {
    /// An object with no private bytes and no identity.
    pub fn new(state: Vec<u8>) -> Self {
        Self { state, private: Vec::new(), identity: None }
    }

    /// An object that doesn't exist.
    pub fn absent() -> Self {
        Self::new(msgpack::NULL.into())
    }

    /// Returns whether the object's state is not null.
    pub fn exists(&self) -> bool {
        self.state != msgpack::NULL
    }
}
