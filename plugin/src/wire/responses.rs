use prost_types::Timestamp;
use tfbox_runtime::contract::{
    ApplyResponse, Deferral, Diagnostic, FunctionError, ImportResponse, MoveResponse, OpenResponse,
    PathStep, PlanResponse, ReadDataResponse, ReadResponse, RenewResponse, Severity,
    UpgradeResponse,
};

use super::proto::{self, attribute_path, deferred, diagnostic};

/// A response message that can report an error.
pub(crate) trait Failed {
    fn failed(error: Diagnostic) -> Self;
}

/// The response message for a result of type `R`.
pub(crate) trait Answer<R>: Failed {
    fn of(result: R) -> Self;
}

/// Implements [`Failed`] for messages with a `diagnostics` field.
macro_rules! failed {
    ($($call:ident::$message:ident)*) => {$(
        impl Failed for proto::$call::$message {
            #[allow(clippy::needless_update)]
            fn failed(error: Diagnostic) -> Self {
                Self { diagnostics: diagnostics(vec![error]), ..Self::default() }
            }
        }
    )*};
}

/// Implements both traits for responses that hold nothing but diagnostics.
macro_rules! only_diagnostics {
    ($($call:ident)*) => {$(
        failed!($call::Response);

        impl Answer<Vec<Diagnostic>> for proto::$call::Response {
            fn of(result: Vec<Diagnostic>) -> Self {
                Self { diagnostics: diagnostics(result) }
            }
        }
    )*};
}

/// Implements both traits, given expressions for the fields other than `diagnostics`. Those fields
/// are not validated when there is an error, so they are then left out of the response.
macro_rules! answer {
    ($call:ident, |$result:ident: $ty:ty| { $($field:ident: $value:expr),* $(,)? }) => {
        failed!($call::Response);

        impl Answer<$ty> for proto::$call::Response {
            fn of($result: $ty) -> Self {
                if Diagnostic::any_error(&$result.diagnostics) {
                    return Self { diagnostics: diagnostics($result.diagnostics), ..Self::default() };
                }
                Self { $($field: $value,)* diagnostics: diagnostics($result.diagnostics) }
            }
        }
    };
}

only_diagnostics! {
    validate_provider_config validate_resource_config validate_data_resource_config
    validate_ephemeral_resource_config configure_provider close_ephemeral_resource
}

failed! {
    get_provider_schema::Response apply_resource_change::Response generate_resource_config::Response
    validate_list_resource_config::Response validate_action_config::Response plan_action::Response
    validate_state_store_config::Response configure_state_store::Response
    read_state_bytes::ResponseChunk write_state_bytes::Response lock_state::Response
    unlock_state::Response get_states::Response delete_state::Response
}

answer!(upgrade_resource_state, |result: UpgradeResponse| { upgraded_state: value(result.upgraded) });

answer!(upgrade_resource_identity, |result: UpgradeResponse| {
    upgraded_identity: identity(Some(result.upgraded)),
});

answer!(read_resource, |result: ReadResponse| {
    new_state: value(result.new.state),
    private: result.new.private,
    new_identity: identity(result.new.identity),
    deferred: result.deferred.map(deferral),
});

answer!(plan_resource_change, |result: PlanResponse| {
    planned_state: value(result.planned.state),
    planned_private: result.planned.private,
    planned_identity: identity(result.planned.identity),
    requires_replace: result.requires_replace.into_iter().map(path).collect(),
    legacy_type_system: result.legacy_type_system,
    deferred: result.deferred.map(deferral),
});

answer!(import_resource_state, |result: ImportResponse| {
    imported_resources: result.imported.into_iter().map(imported).collect(),
    deferred: result.deferred.map(deferral),
});

answer!(move_resource_state, |result: MoveResponse| {
    target_state: value(result.moved.state),
    target_private: result.moved.private,
    target_identity: identity(result.moved.identity),
});

answer!(read_data_source, |result: ReadDataResponse| {
    state: value(result.state),
    deferred: result.deferred.map(deferral),
});

answer!(open_ephemeral_resource, |result: OpenResponse| {
    result: value(result.opened),
    private: Some(result.lease.private),
    renew_at: result.lease.renew_at.map(timestamp),
    deferred: result.deferred.map(deferral),
});

answer!(renew_ephemeral_resource, |result: RenewResponse| {
    private: Some(result.lease.private),
    renew_at: result.lease.renew_at.map(timestamp),
});

/// Apply is the only call whose returned object still matters when there is an error.
impl Answer<ApplyResponse> for proto::apply_resource_change::Response {
    fn of(result: ApplyResponse) -> Self {
        Self {
            new_state: value(result.new.state),
            private: result.new.private,
            new_identity: identity(result.new.identity),
            legacy_type_system: result.legacy_type_system,
            diagnostics: diagnostics(result.diagnostics),
        }
    }
}

impl Failed for proto::call_function::Response {
    fn failed(error: Diagnostic) -> Self {
        Self::of(Err(FunctionError {
            text: format!("{}. {}", error.summary, error.detail),
            argument: None,
        }))
    }
}

impl Answer<Result<Vec<u8>, FunctionError>> for proto::call_function::Response {
    fn of(result: Result<Vec<u8>, FunctionError>) -> Self {
        match result {
            Ok(result) => Self { result: value(result), error: None },
            Err(FunctionError { text, argument }) => Self {
                result: None,
                error: Some(proto::FunctionError {
                    text,
                    function_argument: argument.map(Into::into),
                }),
            },
        }
    }
}

impl Failed for proto::list_resource::Event {
    fn failed(error: Diagnostic) -> Self {
        Self { diagnostic: diagnostics(vec![error]), ..Self::default() }
    }
}

impl Failed for proto::invoke_action::Event {
    fn failed(error: Diagnostic) -> Self {
        use proto::invoke_action::event::{Completed, Type};
        Self { r#type: Some(Type::Completed(Completed { diagnostics: diagnostics(vec![error]) })) }
    }
}

fn value(msgpack: Vec<u8>) -> Option<proto::DynamicValue> {
    Some(proto::DynamicValue { msgpack, json: Vec::new() })
}

fn identity(identity: Option<Vec<u8>>) -> Option<proto::ResourceIdentityData> {
    identity.map(|identity| proto::ResourceIdentityData { identity_data: value(identity) })
}

fn imported(
    imported: tfbox_runtime::contract::ImportedObject,
) -> proto::import_resource_state::ImportedResource {
    proto::import_resource_state::ImportedResource {
        type_name: imported.type_name,
        state: value(imported.object.state),
        private: imported.object.private,
        identity: identity(imported.object.identity),
    }
}

fn diagnostics(all: Vec<Diagnostic>) -> Vec<proto::Diagnostic> {
    let convert = |diagnostic: Diagnostic| proto::Diagnostic {
        severity: match diagnostic.severity {
            Severity::Error => diagnostic::Severity::Error.into(),
            Severity::Warning => diagnostic::Severity::Warning.into(),
        },
        summary: diagnostic.summary,
        detail: diagnostic.detail,
        attribute: Some(diagnostic.path).filter(|steps| !steps.is_empty()).map(path),
    };
    all.into_iter().map(convert).collect()
}

fn path(steps: Vec<PathStep>) -> proto::AttributePath {
    use attribute_path::step::Selector;
    let convert = |step| attribute_path::Step {
        selector: Some(match step {
            PathStep::Attribute(name) => Selector::AttributeName(name),
            PathStep::Key(key) => Selector::ElementKeyString(key),
            PathStep::Index(index) => Selector::ElementKeyInt(index),
        }),
    };
    proto::AttributePath { steps: steps.into_iter().map(convert).collect() }
}

fn deferral(deferral: Deferral) -> proto::Deferred {
    let reason = match deferral {
        Deferral::Unknown => deferred::Reason::Unknown,
        Deferral::ResourceConfigUnknown => deferred::Reason::ResourceConfigUnknown,
        Deferral::ProviderConfigUnknown => deferred::Reason::ProviderConfigUnknown,
        Deferral::AbsentPrerequisite => deferred::Reason::AbsentPrereq,
    };
    proto::Deferred { reason: reason.into() }
}

fn timestamp(millis: u64) -> Timestamp {
    Timestamp { seconds: (millis / 1000) as i64, nanos: (millis % 1000 * 1_000_000) as i32 }
}
