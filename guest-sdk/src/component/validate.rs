use tfbox_value::{Path, Value};

use super::{DataSourceType, ResourceType};
use crate::bindings::types::{EngineFeatures, Subject, ValidateRequest};
use crate::shape::{Fields, Shape};
use crate::walk::{Place, walk};
use crate::{Diagnostic, Model, Partial, Provider, Result, operation};

/// Validates a configuration against its model, and then runs the provider's `validate` hook.
pub(super) fn validate<P: Provider>(request: &ValidateRequest) -> Result<()> {
    let (fields, hook): (Fields, fn(&Partial) -> Result<()>) = match &request.subject {
        Subject::Provider => (P::Config::fields, P::validate),
        Subject::Managed(name) => {
            ResourceType::<P>::named(name).map(|ty| (ty.fields, ty.validate))?
        }
        Subject::Data(name) => {
            DataSourceType::<P>::named(name).map(|ty| (ty.fields, ty.validate))?
        }
        Subject::Ephemeral(name) => {
            DataSourceType::<P>::ephemeral(name).map(|ty| (ty.fields, ty.validate))?
        }
    };
    let shape = Shape::of(fields);
    let mut config = shape.decode(&request.config)?;
    walk(&shape.fields, &mut config, &Value::Null, &mut |place| {
        check(&place, request.features);
        true
    });
    if operation::has_failed() || !matches!(config, Value::Map(_)) {
        return Ok(());
    }
    hook(&Partial(config))
}

fn check(place @ Place { field, value, .. }: &Place, features: EngineFeatures) {
    let report = |mut diagnostic: Diagnostic| {
        diagnostic.path = Path([&place.path().0[..], &diagnostic.path.0].concat());
        diagnostic.report();
    };
    let name = field.name;
    if value.is_null() {
        if !field.nullable && !field.computed {
            report(Diagnostic::error(format!("`{name}` is required")));
        }
        return;
    }
    let no_blocks = field.block
        && match &**value {
            Value::List(blocks) => blocks.is_empty(),
            Value::Map(blocks) => blocks.is_empty(),
            _ => false,
        };
    if let Some(advice) = field.deprecated.filter(|_| !no_blocks && **value != Value::Unknown) {
        report(Diagnostic::warning(format!("`{name}` is deprecated")).detail(advice));
    }
    if field.write_only && !features.contains(EngineFeatures::WRITE_ONLY_ATTRIBUTES) {
        report(
            Diagnostic::error(format!("`{name}` is write-only"))
                .detail("Write-only attributes need Terraform or OpenTofu 1.11 or later."),
        );
    }
    if field.nested.is_none()
        && value.is_wholly_known()
        && let Err(error) = (field.check)((**value).clone())
    {
        let mut diagnostic = Diagnostic::error(format!("Invalid `{name}`")).detail(&error);
        diagnostic.path = error.path().clone();
        report(diagnostic);
    }
}
