//! Conversions between the protocol's messages and the contract's records.

mod requests;
mod responses;
mod schema;

pub(crate) use requests::{validate_request, value};
pub(crate) use responses::{Answer, Failed};
pub(crate) use schema::{functions, identity_schemas, metadata, provider_schema};

#[allow(clippy::all, dead_code)]
pub(crate) mod proto {
    tonic::include_proto!("tfplugin6");
}

#[allow(clippy::all, dead_code)]
pub(crate) mod controller {
    tonic::include_proto!("plugin");
}
