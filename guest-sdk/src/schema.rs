//! Converts a model's fields to the engine's schema.

use tfbox_value::schema::{Attribute, Block, NestedBlock, NestedType, Nesting, Schema};

use crate::model::{Field, Nested};
use crate::{Diagnostic, Result};

pub(crate) fn schema(fields: &[Field], description: &str, version: i64) -> Result<Schema> {
    let mut schema = Schema::default();
    schema.version = version;
    schema.block = block(fields, description)?;
    Ok(schema)
}

fn block(fields: &[Field], description: &str) -> Result<Block> {
    let mut block = Block::default();
    block.description = description.into();
    for field in fields {
        if let Some(flaw) = flaw(field) {
            return Err(Diagnostic::error("Invalid provider schema")
                .detail(format!("`{}` {flaw}. This is a bug in the provider.", field.name)));
        }
        match &field.nested {
            Some(nested) if field.block => {
                block.block_types.insert(field.name.into(), nested_block(field, nested)?);
            }
            _ => drop(block.attributes.insert(field.name.into(), attribute(field)?)),
        }
    }
    Ok(block)
}

/// Finds a schema error that the engine would reject, and that the derive can't detect because it
/// depends on another type.
fn flaw(field: &Field) -> Option<&'static str> {
    let Some(nested) = &field.nested else {
        return field.block.then_some("is a block, but holds no model");
    };
    let holds = |test| nested.fields.iter().any(|inner| inner.any(test));
    if !field.block && holds(|inner| inner.block) {
        Some("is an attribute, so it can't hold a block")
    } else if nested.nesting != Nesting::Single && field.ty.has_dynamic() {
        Some("is a collection, so it can't hold a dynamic attribute")
    } else if (nested.nesting == Nesting::Set || field.computed) && holds(|inner| inner.write_only)
    {
        Some("is a set or computed, so it can't hold a write-only attribute")
    } else {
        None
    }
}

fn nested_block(field: &Field, nested: &Nested) -> Result<NestedBlock> {
    let mut schema = NestedBlock::default();
    schema.nesting_mode = nested.nesting;
    schema.block = block(&nested.fields, field.description)?;
    schema.block.deprecated = field.deprecated.is_some();
    if nested.nesting == Nesting::Single && !field.nullable {
        (schema.min_items, schema.max_items) = (1, 1);
    }
    Ok(schema)
}

fn attribute(field: &Field) -> Result<Attribute> {
    let mut schema = Attribute::default();
    match &field.nested {
        Some(nested) => {
            let mut nested_type = NestedType::default();
            nested_type.nesting_mode = nested.nesting;
            nested_type.attributes = block(&nested.fields, "")?.attributes;
            schema.nested_type = Some(nested_type);
        }
        None => schema.ty = Some(field.ty.clone()),
    }
    schema.description = field.description.into();
    schema.required = !field.computed && !field.nullable;
    schema.optional = if field.computed { field.optional } else { field.nullable };
    schema.computed = field.computed;
    schema.sensitive = field.sensitive;
    schema.write_only = field.write_only;
    schema.deprecated = field.deprecated.is_some();
    Ok(schema)
}
