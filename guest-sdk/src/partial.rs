use tfbox_value::{Step, Value};

use crate::{Attribute, Diagnostic, Result};

/// A block whose attributes may not be known until apply.
#[derive(Debug)]
pub struct Partial(pub(crate) Value);

impl Partial {
    /// Returns an attribute as its Rust type, or `None` while any part of it is unknown.
    ///
    /// # Errors
    ///
    /// If the model has no such attribute, or the value doesn't convert to `T`.
    pub fn get<T: Attribute>(&self, name: &str) -> Result<Option<T>> {
        let value = self.member(name)?;
        let convert = || T::from_value(value.clone());
        let converted = value.is_wholly_known().then(convert).transpose();
        converted.map_err(|error| Diagnostic::unfit(error.within(Step::Attribute(name.into()))))
    }

    /// Returns the whole block, including unknown values.
    pub fn value(&self) -> &Value {
        &self.0
    }

    pub(crate) fn member(&self, name: &str) -> Result<&Value> {
        self.0.get(name).ok_or_else(|| {
            Diagnostic::error(format!("No attribute is named `{name}`"))
                .detail("This is a bug in the provider.")
        })
    }
}
