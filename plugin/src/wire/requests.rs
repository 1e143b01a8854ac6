use tfbox_runtime::contract::{
    ApplyRequest, ConfigureRequest, EngineFeatures, ImportRequest, MoveRequest, Object,
    OpenRequest, PlanRequest, ReadDataRequest, ReadRequest, StoredState, Subject, UpgradeRequest,
    ValidateRequest,
};
use tfbox_runtime::value::msgpack;

use super::proto;

/// Terraform and OpenTofu send values only as MessagePack, and may omit a null value.
pub(crate) fn value(value: Option<proto::DynamicValue>) -> Vec<u8> {
    optional_value(value).unwrap_or_else(|| msgpack::NULL.into())
}

fn optional_value(value: Option<proto::DynamicValue>) -> Option<Vec<u8>> {
    value.map(|value| value.msgpack).filter(|bytes| !bytes.is_empty())
}

fn identity(identity: Option<proto::ResourceIdentityData>) -> Option<Vec<u8>> {
    optional_value(identity?.identity_data)
}

fn object(
    state: Option<proto::DynamicValue>,
    private: Vec<u8>,
    identity: Option<proto::ResourceIdentityData>,
) -> Object {
    Object { state: value(state), private, identity: self::identity(identity) }
}

fn features(capabilities: Option<proto::ClientCapabilities>) -> EngineFeatures {
    let capabilities = capabilities.unwrap_or_default();
    let mut features = EngineFeatures::empty();
    if capabilities.deferral_allowed {
        features |= EngineFeatures::DEFERRAL;
    }
    if capabilities.write_only_attributes_allowed {
        features |= EngineFeatures::WRITE_ONLY_ATTRIBUTES;
    }
    features
}

fn stored(raw: Option<proto::RawState>) -> StoredState {
    let raw = raw.unwrap_or_default();
    match json(&raw) {
        Some(json) => StoredState::Json(json),
        None => StoredState::Flatmap(raw.flatmap.into_iter().collect()),
    }
}

fn json(raw: &proto::RawState) -> Option<String> {
    (!raw.json.is_empty()).then(|| String::from_utf8_lossy(&raw.json).into_owned())
}

pub(crate) fn validate_request(
    subject: Subject,
    config: Option<proto::DynamicValue>,
    capabilities: Option<proto::ClientCapabilities>,
) -> ValidateRequest {
    ValidateRequest { subject, config: value(config), features: features(capabilities) }
}

impl From<proto::configure_provider::Request> for ConfigureRequest {
    fn from(request: proto::configure_provider::Request) -> Self {
        Self {
            engine_version: request.terraform_version,
            config: value(request.config),
            features: features(request.client_capabilities),
        }
    }
}

impl From<proto::upgrade_resource_state::Request> for UpgradeRequest {
    fn from(request: proto::upgrade_resource_state::Request) -> Self {
        Self {
            type_name: request.type_name,
            version: request.version,
            stored: stored(request.raw_state),
        }
    }
}

impl From<proto::upgrade_resource_identity::Request> for UpgradeRequest {
    fn from(request: proto::upgrade_resource_identity::Request) -> Self {
        Self {
            type_name: request.type_name,
            version: request.version,
            stored: stored(request.raw_identity),
        }
    }
}

impl From<proto::read_resource::Request> for ReadRequest {
    fn from(request: proto::read_resource::Request) -> Self {
        Self {
            type_name: request.type_name,
            current: object(request.current_state, request.private, request.current_identity),
            provider_meta: optional_value(request.provider_meta),
            features: features(request.client_capabilities),
        }
    }
}

impl From<proto::plan_resource_change::Request> for PlanRequest {
    fn from(request: proto::plan_resource_change::Request) -> Self {
        Self {
            type_name: request.type_name,
            prior: object(request.prior_state, request.prior_private, request.prior_identity),
            proposed: value(request.proposed_new_state),
            config: value(request.config),
            provider_meta: optional_value(request.provider_meta),
            features: features(request.client_capabilities),
        }
    }
}

impl From<proto::apply_resource_change::Request> for ApplyRequest {
    fn from(request: proto::apply_resource_change::Request) -> Self {
        Self {
            type_name: request.type_name,
            prior: value(request.prior_state),
            planned: object(
                request.planned_state,
                request.planned_private,
                request.planned_identity,
            ),
            config: value(request.config),
            provider_meta: optional_value(request.provider_meta),
            resume: None,
        }
    }
}

impl From<proto::import_resource_state::Request> for ImportRequest {
    fn from(request: proto::import_resource_state::Request) -> Self {
        Self {
            type_name: request.type_name,
            id: request.id,
            identity: identity(request.identity),
            features: features(request.client_capabilities),
        }
    }
}

impl From<proto::move_resource_state::Request> for MoveRequest {
    fn from(request: proto::move_resource_state::Request) -> Self {
        Self {
            source_provider: request.source_provider_address,
            source_type_name: request.source_type_name,
            source_version: request.source_schema_version,
            stored: stored(request.source_state),
            private: request.source_private,
            source_identity: request.source_identity.as_ref().and_then(json),
            source_identity_version: request.source_identity_schema_version,
            type_name: request.target_type_name,
        }
    }
}

impl From<proto::read_data_source::Request> for ReadDataRequest {
    fn from(request: proto::read_data_source::Request) -> Self {
        Self {
            type_name: request.type_name,
            config: value(request.config),
            provider_meta: optional_value(request.provider_meta),
            features: features(request.client_capabilities),
        }
    }
}

impl From<proto::open_ephemeral_resource::Request> for OpenRequest {
    fn from(request: proto::open_ephemeral_resource::Request) -> Self {
        Self {
            type_name: request.type_name,
            config: value(request.config),
            features: features(request.client_capabilities),
        }
    }
}
