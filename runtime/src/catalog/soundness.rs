//! Finds the schemas that would crash the engine, or put a guest's own bytes on the terminal.

use std::collections::BTreeMap;

use tfbox_value::schema::{Attribute, Block, Nesting, ProviderSchema};
use tfbox_value::{Error, Step, Type};

pub(super) fn check(schema: &ProviderSchema) -> Result<(), Error> {
    for schema in schema.provider_meta.iter().chain([&schema.provider]) {
        block(&schema.block).map_err(|error| error.within(Step::Attribute("provider".into())))?;
    }
    for schemas in
        [&schema.resource_schemas, &schema.data_source_schemas, &schema.ephemeral_resource_schemas]
    {
        each(schemas, |schema| {
            require(schema.version >= 0, "the version is negative")?;
            block(&schema.block)
        })?;
    }
    each(&schema.resource_identity_schemas, |identity| each(&identity.attributes, |_| Ok(())))?;
    each(&schema.functions, |_| Ok(()))
}

fn block(block: &Block) -> Result<(), Error> {
    each(&block.attributes, attribute)?;
    let clash = block.block_types.keys().find(|name| block.attributes.contains_key(*name));
    require(clash.is_none(), "an attribute and a block have the same name")?;
    each(&block.block_types, |nested| {
        let is_ambiguous =
            nested.nesting_mode == Nesting::Set && nested.implied_type().has_dynamic();
        require(!is_ambiguous, "a set of blocks can't hold a dynamic value")?;
        self::block(&nested.block)
    })
}

fn attribute(attribute: &Attribute) -> Result<(), Error> {
    let Attribute { required, optional, computed, .. } = *attribute;
    require(
        required != (optional || computed),
        "it must be required, or else optional or computed",
    )?;
    match (&attribute.ty, &attribute.nested_type) {
        (Some(ty), None) => names_in(ty),
        (None, Some(nested)) => {
            require(nested.nesting_mode != Nesting::Group, "only blocks nest as a group")?;
            each(&nested.attributes, self::attribute)
        }
        _ => Err(Error::new("it must have either a type or a nested_type")),
    }
}

fn names_in(ty: &Type) -> Result<(), Error> {
    match ty {
        Type::List(element) | Type::Set(element) | Type::Map(element) => names_in(element),
        Type::Tuple(elements) => elements.iter().try_for_each(names_in),
        Type::Object(attributes) => attributes.iter().try_for_each(|(name, ty)| {
            require(!name.contains(char::is_control), "a name has a control character")?;
            names_in(ty)
        }),
        _ => Ok(()),
    }
}

fn each<T>(
    named: &BTreeMap<String, T>,
    check: impl Fn(&T) -> Result<(), Error>,
) -> Result<(), Error> {
    named.iter().try_for_each(|(name, item)| {
        let is_name =
            !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        require(is_name, "it is not a valid name")
            .and_then(|()| check(item))
            .map_err(|error| error.within(Step::Attribute(name.clone())))
    })
}

fn require(holds: bool, otherwise: &str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::new(otherwise)) }
}
