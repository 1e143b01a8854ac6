//! The `timeouts` block that the host adds to every resource that lacks one.

use tfbox_value::Type;
use tfbox_value::schema::{Attribute, Block, NestedBlock};

pub(crate) const NAME: &str = "timeouts";
pub(crate) const KEYS: [&str; 4] = ["create", "read", "update", "delete"];

/// Adds the block unless the name is taken, and returns whether it did.
pub(super) fn add_block(resource: &mut Block) -> bool {
    if resource.attributes.contains_key(NAME) || resource.block_types.contains_key(NAME) {
        return false;
    }
    resource.block_types.insert(NAME.into(), block());
    true
}

pub(crate) fn block() -> NestedBlock {
    let mut nested = NestedBlock::default();
    nested.block.description = "Deadlines that tfbox enforces.".into();
    for key in KEYS {
        let mut attribute = Attribute::default();
        attribute.ty = Some(Type::String);
        attribute.optional = true;
        attribute.description = format!("How long a {key} may take, such as \"90s\" or \"1h30m\".");
        nested.block.attributes.insert(key.into(), attribute);
    }
    nested
}
