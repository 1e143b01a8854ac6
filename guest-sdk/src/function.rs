use tfbox_value::schema::{self, Parameter};
use tfbox_value::{Step, msgpack};

use crate::bindings::types::{FunctionError, Value as Encoded};
use crate::model::{Field, object};
use crate::{Attribute, Diagnostic, Model, Result};

/// A function that a configuration calls as `provider::PROVIDER::NAME`. The struct's fields are its
/// parameters, in order. It runs without a configured provider.
pub trait Function: Model {
    /// The function's return type.
    type Output: Attribute;

    /// The function's name.
    const NAME: &'static str;

    /// Runs the function. An error that points [`at`](Diagnostic::at) a field is attributed to that
    /// argument.
    fn call(self) -> Result<Self::Output>;
}

pub(crate) struct FunctionType {
    pub signature: fn() -> schema::Function,
    pub call: fn(&[Encoded]) -> Result<Encoded, FunctionError>,
}

impl FunctionType {
    pub fn of<F: Function>() -> Self {
        Self {
            signature: signature::<F>,
            call: |arguments| call::<F>(arguments).map_err(|error| blame(&F::fields(), &error)),
        }
    }
}

fn signature<F: Function>() -> schema::Function {
    let mut function = schema::Function::default();
    function.description = F::DESCRIPTION.into();
    function.return_type = F::Output::ty();
    for field in F::fields() {
        let mut parameter = Parameter::default();
        (parameter.name, parameter.description) = (field.name.into(), field.description.into());
        (parameter.ty, parameter.is_nullable) = (field.ty, field.nullable);
        function.parameters.push(parameter);
    }
    function
}

fn call<F: Function>(arguments: &[Encoded]) -> Result<Encoded> {
    let mut members = Vec::new();
    for (field, argument) in F::fields().iter().zip(arguments) {
        members.push((field.name, msgpack::decode(argument, &field.ty)?));
    }
    let output = F::from_value(object(members)).map_err(Diagnostic::unfit)?.call()?;
    Ok(msgpack::encode(&output.to_value(), &F::Output::ty())?)
}

fn blame(fields: &[Field], error: &Diagnostic) -> FunctionError {
    let argument = match error.path.0.first() {
        Some(Step::Attribute(name)) => fields.iter().position(|field| field.name == name),
        _ => None,
    };
    FunctionError { text: error.to_string(), argument: argument.map(|position| position as u32) }
}
