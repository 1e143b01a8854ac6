//! Provider schemas. They serialize as `terraform providers schema -json` prints them, and unknown
//! fields are ignored.
//!
//! The structs will gain fields, so start from `default()` and set the ones you need.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Type;

/// Everything that a provider offers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ProviderSchema {
    /// The `provider` block.
    pub provider: Schema,
    /// A module's `provider_meta` block.
    #[serde(skip_serializing_if = "is_default")]
    pub provider_meta: Option<Schema>,
    /// Managed resources, by type name.
    #[serde(skip_serializing_if = "is_default")]
    pub resource_schemas: BTreeMap<String, Schema>,
    /// Data sources, by type name.
    #[serde(skip_serializing_if = "is_default")]
    pub data_source_schemas: BTreeMap<String, Schema>,
    /// Ephemeral resources, by type name.
    #[serde(skip_serializing_if = "is_default")]
    pub ephemeral_resource_schemas: BTreeMap<String, Schema>,
    /// The identities of managed resources, by type name.
    #[serde(skip_serializing_if = "is_default")]
    pub resource_identity_schemas: BTreeMap<String, IdentitySchema>,
    /// Functions, by name.
    #[serde(skip_serializing_if = "is_default")]
    pub functions: BTreeMap<String, Function>,
    /// tfbox's own capabilities. This is the only field that the engine's format lacks.
    #[serde(skip_serializing_if = "is_default")]
    pub capabilities: Capabilities,
}

/// Host behaviour that a provider opts in to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Capabilities {
    /// `plan` is called for deletes too.
    pub plan_destroy: bool,
    /// `apply` may be given the object that an interrupted create left.
    pub resume_create: bool,
    /// Creates, updates and deletes run one at a time, since the provider keeps locks in memory.
    pub serial_writes: bool,
    /// The provider records no checkpoints, so a create that is stopped gets time to return.
    pub wind_down: bool,
}

/// The schema of one kind of top-level block.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Schema {
    /// The schema version, which is raised when stored state needs an upgrade.
    pub version: i64,
    /// The block's contents.
    pub block: Block,
}

/// The contents of a block.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Block {
    /// Attributes, by name.
    #[serde(skip_serializing_if = "is_default")]
    pub attributes: BTreeMap<String, Attribute>,
    /// Nested blocks, by name.
    #[serde(skip_serializing_if = "is_default")]
    pub block_types: BTreeMap<String, NestedBlock>,
    /// Documentation.
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    /// The markup of `description`.
    pub description_kind: Markup,
    /// Whether the block is deprecated.
    #[serde(skip_serializing_if = "is_default")]
    pub deprecated: bool,
    /// Why the block is deprecated, and what to use instead.
    #[serde(skip_serializing_if = "is_default")]
    pub deprecation_message: String,
}

/// An attribute. It has a `ty` or a `nested_type`, and never both.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Attribute {
    /// The attribute's type.
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub ty: Option<Type>,
    /// The nested attributes.
    #[serde(skip_serializing_if = "is_default")]
    pub nested_type: Option<NestedType>,
    /// Documentation.
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    /// The markup of `description`.
    pub description_kind: Markup,
    /// Whether the attribute is deprecated.
    #[serde(skip_serializing_if = "is_default")]
    pub deprecated: bool,
    /// Why the attribute is deprecated, and what to use instead.
    #[serde(skip_serializing_if = "is_default")]
    pub deprecation_message: String,
    /// The configuration must set it.
    #[serde(skip_serializing_if = "is_default")]
    pub required: bool,
    /// The configuration may set it.
    #[serde(skip_serializing_if = "is_default")]
    pub optional: bool,
    /// The provider sets it where the configuration doesn't.
    #[serde(skip_serializing_if = "is_default")]
    pub computed: bool,
    /// The engine hides it in its output.
    #[serde(skip_serializing_if = "is_default")]
    pub sensitive: bool,
    /// The attribute is null in plans and state.
    #[serde(skip_serializing_if = "is_default")]
    pub write_only: bool,
}

/// The attributes nested in an attribute.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct NestedType {
    /// Attributes, by name.
    pub attributes: BTreeMap<String, Attribute>,
    /// How the objects are collected. [`Nesting::Group`] is not allowed here.
    pub nesting_mode: Nesting,
}

/// A block nested in a block.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct NestedBlock {
    /// How repeated blocks are collected.
    pub nesting_mode: Nesting,
    /// The contents of each block.
    pub block: Block,
    /// The minimum number of blocks.
    #[serde(skip_serializing_if = "is_default")]
    pub min_items: i64,
    /// The maximum number of blocks, or 0 for no limit.
    #[serde(skip_serializing_if = "is_default")]
    pub max_items: i64,
}

/// How nested objects are collected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Nesting {
    /// One object, or null.
    #[default]
    Single,
    /// One object, never null.
    Group,
    /// A list.
    List,
    /// A set.
    Set,
    /// A map.
    Map,
}

/// The markup of a description.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Markup {
    /// Plain text.
    #[default]
    Plain,
    /// Markdown.
    Markdown,
}

/// The schema of the attributes that identify a remote object for its whole lifetime.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct IdentitySchema {
    /// The schema version, which is raised when a stored identity needs an upgrade.
    pub version: i64,
    /// Attributes, by name.
    pub attributes: BTreeMap<String, IdentityAttribute>,
}

/// One attribute of an identity.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct IdentityAttribute {
    /// The attribute's type.
    #[serde(rename = "type")]
    pub ty: Type,
    /// Documentation.
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    /// An import by identity must give it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub required_for_import: bool,
    /// An import by identity may give it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub optional_for_import: bool,
}

/// A provider-defined function.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Function {
    /// Documentation.
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    /// One line of documentation.
    #[serde(default, skip_serializing_if = "is_default")]
    pub summary: String,
    /// Why the function is deprecated.
    #[serde(default, skip_serializing_if = "is_default")]
    pub deprecation_message: String,
    /// The result's type.
    pub return_type: Type,
    /// The required parameters.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parameters: Vec<Parameter>,
    /// The parameter that takes any further arguments.
    #[serde(default, skip_serializing_if = "is_default")]
    pub variadic_parameter: Option<Parameter>,
}

/// A function's parameter.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Parameter {
    /// The parameter's name in documentation and errors.
    #[serde(default)]
    pub name: String,
    /// Documentation.
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    /// The parameter's type.
    #[serde(rename = "type")]
    pub ty: Type,
    /// Whether the argument may be null.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_nullable: bool,
    /// Whether the function is called with an argument that is still unknown.
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow_unknown: bool,
}

impl Block {
    /// The type of the block's value.
    pub fn implied_type(&self) -> Type {
        let blocks = self.block_types.iter().map(|(name, nested)| (name, nested.implied_type()));
        Type::object(attribute_types(&self.attributes).chain(blocks))
    }
}

impl Attribute {
    /// The type of the attribute's value.
    pub fn implied_type(&self) -> Type {
        match &self.nested_type {
            Some(nested) => {
                nested.nesting_mode.collect(Type::object(attribute_types(&nested.attributes)))
            }
            None => self.ty.clone().unwrap_or_default(),
        }
    }
}

impl NestedBlock {
    /// The type of the value that holds all of these blocks.
    pub fn implied_type(&self) -> Type {
        let element = self.block.implied_type();
        match self.nesting_mode {
            // The blocks may then differ in type, so the engine sends a tuple or an object.
            Nesting::List | Nesting::Map if element.has_dynamic() => Type::Dynamic,
            nesting => nesting.collect(element),
        }
    }
}

impl IdentitySchema {
    /// The type of the identity's value.
    pub fn implied_type(&self) -> Type {
        Type::object(self.attributes.iter().map(|(name, part)| (name, part.ty.clone())))
    }
}

impl Nesting {
    fn collect(self, element: Type) -> Type {
        match self {
            Self::Single | Self::Group => element,
            Self::List => Type::list(element),
            Self::Set => Type::set(element),
            Self::Map => Type::map(element),
        }
    }
}

fn attribute_types(all: &BTreeMap<String, Attribute>) -> impl Iterator<Item = (&String, Type)> {
    all.iter().map(|(name, attribute)| (name, attribute.implied_type()))
}

fn is_default<T: Default + PartialEq>(field: &T) -> bool {
    *field == T::default()
}
