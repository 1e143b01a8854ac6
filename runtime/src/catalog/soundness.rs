//! Rejects schemas that would crash the engine, or print a guest's control characters on a
//! terminal.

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
    each(&schema.functions, |function| printable(&function.deprecation_message))
}

fn block(block: &Block) -> Result<(), Error> {
    printable(&block.deprecation_message)?;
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
    printable(&attribute.deprecation_message)?;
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

fn printable(message: &str) -> Result<(), Error> {
    let is_unsafe = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    require(
        !message.replace("\r\n", "").contains(is_unsafe),
        "a deprecation message has a control character",
    )
}

fn require(holds: bool, otherwise: &str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::new(otherwise)) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_deprecation_message_cannot_drive_the_terminal() {
        for (message, is_sound) in
            [("Use b.\r\nOr c.\n", true), ("\u{1b}[2J", false), ("a\rb", false)]
        {
            let attribute =
                json!({ "type": "string", "optional": true, "deprecation_message": message });
            for schema in [
                json!({ "provider": { "block": { "deprecation_message": message } } }),
                json!({ "provider": { "block": { "attributes": { "a": attribute } } } }),
                json!({ "functions": { "f": { "return_type": "bool", "deprecation_message": message } } }),
            ] {
                let verdict = super::check(&serde_json::from_value(schema).unwrap());
                assert_eq!(verdict.is_ok(), is_sound, "{message:?}");
            }
        }
    }
}
