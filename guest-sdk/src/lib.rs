//! Write a Terraform and OpenTofu provider that tfbox runs as a WebAssembly component.
//!
//! A [`Resource`] is a struct that derives [`Model`](macro@Model) and implements four blocking
//! functions. The SDK derives the schema, the plan and the conversions. [`export!`] exports a
//! [`Provider`] from the component. In a component, `std` may have no clock, environment variables
//! or output, so use [`host`] for those.
//!
//! ```
#![doc = include_str!("../examples/notes.rs")]
//! # fn main() {}
//! ```
#![deny(missing_docs)]

// The derive's generated code refers to this crate as `tfbox_sdk`.
#[cfg(test)]
extern crate self as tfbox_sdk;

mod attribute;
mod bindings;
mod component;
mod diagnostic;
pub mod fs;
mod function;
pub mod host;
pub mod http;
mod model;
mod operation;
mod partial;
mod plan;
mod provider;
mod resource;
mod schema;
mod shape;
mod stored;
pub mod testing;
#[cfg(test)]
mod tests;
mod walk;

pub use attribute::{Attribute, Dynamic, Set};
pub use diagnostic::{Diagnostic, Result};
pub use function::Function;
pub use model::Model;
pub use operation::checkpoint;
pub use partial::Partial;
pub use plan::Plan;
pub use provider::{Provider, Registry};
pub use resource::{DataSource, Resource};
pub use stored::Stored;
/// Derives a struct's schema, and its conversions to and from Terraform's values.
///
/// Each field is an attribute of any [`Attribute`] type, described by its doc comment. It is
/// required, unless it is an `Option`. Options go in `#[tf(...)]`:
///
/// | Option | Meaning |
/// |---|---|
/// | `computed` | The provider sets it. Until then it holds its type's `Default`. |
/// | `optional, computed` | The provider sets it if the configuration doesn't. |
/// | `keep` | With `computed`: an update doesn't change it, so a plan shows its prior value. |
/// | `default = EXPR` | Optional, with this value if the configuration has none. |
/// | `replace` | A change needs a new object. |
/// | `sensitive`, `sensitive = EXPR` | The engine hides it in its output. |
/// | `write_only` | `create` and `update` get it, and it stays out of plans and state. |
/// | `deprecated = "advice"` | Setting it gives a warning. |
/// | `block` | A nested model is written as a block, not as an attribute. |
/// | `rename = "name"` | Its name in the schema. |
///
/// Options that contradict each other don't compile:
///
/// ```compile_fail
/// #[derive(tfbox_sdk::Model)]
/// struct Key {
///     #[tf(computed, write_only)]
///     secret: String,
/// }
/// ```
pub use tfbox_sdk_derive::Model;
pub use tfbox_value::manifest::Manifest;
pub use tfbox_value::{self as value, Number};

/// Items that the macros' generated code uses. They are not part of the public API.
#[doc(hidden)]
pub mod __private {
    pub use tfbox_value::{Error, Type, Value};

    pub use crate::bindings::{export_provider, exports};
    pub use crate::component::Component;
    pub use crate::model::{Field, Members, Nested, object, object_type};
}

/// Exports a [`Provider`] from this component. Use the macro once, in a `cdylib`.
#[macro_export]
macro_rules! export {
    ($provider:ty) => {
        const _: () = {
            type __Exported = $crate::__private::Component<$provider>;

            #[cfg(target_family = "wasm")]
            $crate::__private::export_provider!(__Exported with_types_in $crate::__private);

            // Other targets export nothing, but this type-checks the provider and marks it as used.
            let _ = <__Exported as $crate::__private::exports::tfbox::provider::provider::Guest>::schema;
        };
    };
}
