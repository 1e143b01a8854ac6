//! A well-behaved provider on the bare contract, of which each guest changes one part.
//!
//! ```hcl
//! provider "test" {
//!   during    = "create"                # when to misbehave; never, if left out
//!   report_to = "http://127.0.0.1:4321" # gets `GET /misbehaving` just before
//! }
//!
//! resource "test_thing" "a" {
//!   value = "anything"
//! }
//! ```

mod exports;
pub mod report;
pub mod schema;
pub mod server;

use tfbox_value::{Type, Value, msgpack};

pub use bindings::tfbox::provider::{host, types};
use types::{ApplyRequest, Diagnostic, ImportRequest, Object, PlanRequest, ValidateRequest};

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "basic",
        pub_export_macro: true,
        default_bindings_module: "tfbox_test_guests::bindings",
    });
}

/// Makes a [`Provider`] the component's export.
#[macro_export]
macro_rules! export {
    ($provider:ident) => {
        // A native linker rejects the exports' names.
        #[cfg(target_family = "wasm")]
        $crate::bindings::export!($provider);
        const _: fn() = <$provider as $crate::Provider>::misbehave;
    };
}

/// The parts of the provider that a guest can change.
pub trait Provider {
    /// Runs in the operation that `during` names: configure, read, plan, create, update or delete.
    fn misbehave() {}

    /// Every schema, as JSON.
    fn schema() -> String {
        schema::basic().to_string()
    }

    /// Returns the diagnostics for a block.
    fn validate(_: ValidateRequest) -> Vec<Diagnostic> {
        Vec::new()
    }

    /// The plan for a create or an update.
    fn plan(request: PlanRequest) -> Object {
        let mut thing = Thing::decode(&request.proposed);
        if thing.id.is_null() {
            thing.id = Value::Unknown;
        }
        thing.into_object()
    }

    /// The result of a create or an update.
    fn write(request: ApplyRequest) -> Object {
        let mut thing = Thing::decode(&request.planned.state);
        thing.id = "1".into();
        thing.into_object()
    }

    /// The result of a read.
    fn read(current: Object) -> Object {
        current
    }

    /// The result of an import.
    fn import(request: ImportRequest) -> Object {
        let (id, value) = (request.id.into(), Value::Null);
        Thing { id, value }.into_object()
    }
}

/// A `test_thing`.
pub struct Thing {
    /// Set by the create.
    pub id: Value,
    /// Whatever the configuration says.
    pub value: Value,
}

impl Thing {
    /// Decodes a plan or a state.
    pub fn decode(wire: &[u8]) -> Self {
        let [id, value] = decode_strings(wire, ["id", "value"]);
        Self { id, value }
    }

    /// Encodes a plan or a state.
    pub fn into_object(self) -> Object {
        object(encode_strings([("id", self.id), ("value", self.value)]))
    }
}

/// An instance with no private bytes and no identity.
pub fn object(state: Vec<u8>) -> Object {
    Object { state, private: Vec::new(), identity: None }
}

/// Decodes an object whose attributes are all strings.
pub fn decode_strings<const N: usize>(wire: &[u8], names: [&str; N]) -> [Value; N] {
    let ty = Type::object(names.map(|name| (name, Type::String)));
    let object = msgpack::decode(wire, &ty).unwrap();
    names.map(|name| object.get(name).cloned().unwrap_or_default())
}

/// Encodes an object whose attributes are all strings.
pub fn encode_strings<const N: usize>(attributes: [(&str, Value); N]) -> Vec<u8> {
    let ty = Type::object(attributes.iter().map(|(name, _)| (*name, Type::String)));
    msgpack::encode(&Value::map(attributes), &ty).unwrap()
}
