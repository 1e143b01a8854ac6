//! The contract's optional exports that the SDK implements.

use super::erased::lacking;
use super::{Component, instance, null};
use crate::bindings::exports::tfbox::provider::{ephemeral, functions};
use crate::bindings::types::{self as wire, FunctionError};
use crate::operation::{self, run};
use crate::shape::Shape;
use crate::walk::adopt_computed;
use crate::{Provider, Registry};

impl<P: Provider> functions::Guest for Component<P> {
    fn call(name: String, arguments: Vec<Vec<u8>>) -> Result<Vec<u8>, FunctionError> {
        operation::log_panics();
        let function = Registry::<P>::new().functions.remove(&*name).ok_or_else(|| {
            FunctionError { text: lacking::<P>("function", &name).to_string(), argument: None }
        })?;
        (function.call)(&arguments)
    }
}

impl<P: Provider> ephemeral::Guest for Component<P> {
    fn open(request: wire::OpenRequest) -> wire::OpenResponse {
        let (opened, diagnostics) = run(|| {
            let source = super::DataSourceType::<P>::ephemeral(&request.type_name)?;
            let shape = Shape::of(source.fields);
            let mut config = shape.decode(&request.config)?;
            adopt_computed(&shape.fields, &mut config, &tfbox_value::Value::Null);
            shape.encode_state((source.read)(config, &*instance::known_provider::<P>()?)?)
        });
        let opened = opened.unwrap_or_else(null);
        wire::OpenResponse { opened, lease: endless(), deferred: None, diagnostics }
    }

    fn renew(_: String, _: Vec<u8>) -> wire::RenewResponse {
        wire::RenewResponse { lease: endless(), diagnostics: Vec::new() }
    }

    fn close(_: String, _: Vec<u8>) -> Vec<wire::Diagnostic> {
        Vec::new()
    }
}

fn endless() -> wire::Lease {
    wire::Lease { private: Vec::new(), renew_at: None }
}
