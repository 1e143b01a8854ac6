use std::collections::{BTreeMap, HashMap};

use tfbox_runtime::value::Type;
use tfbox_runtime::value::schema::{
    Attribute, Block, Function, IdentitySchema, Markup, NestedBlock, NestedType, Nesting,
    Parameter, ProviderSchema, Schema,
};

use super::proto::{self, get_metadata};

/// Delete planning and state moves are always declared, because the host handles those calls for a
/// provider that doesn't.
const CAPABILITIES: Option<proto::ServerCapabilities> = Some(proto::ServerCapabilities {
    plan_destroy: true,
    get_provider_schema_optional: true,
    move_resource_state: true,
    generate_resource_config: false,
});

pub(crate) fn metadata(all: &ProviderSchema) -> get_metadata::Response {
    fn named<T, M>(items: &BTreeMap<String, T>, message: fn(String) -> M) -> Vec<M> {
        items.keys().cloned().map(message).collect()
    }
    get_metadata::Response {
        server_capabilities: CAPABILITIES,
        resources: named(&all.resource_schemas, |type_name| get_metadata::ResourceMetadata {
            type_name,
        }),
        data_sources: named(&all.data_source_schemas, |type_name| {
            get_metadata::DataSourceMetadata { type_name }
        }),
        ephemeral_resources: named(&all.ephemeral_resource_schemas, |type_name| {
            get_metadata::EphemeralResourceMetadata { type_name }
        }),
        functions: named(&all.functions, |name| get_metadata::FunctionMetadata { name }),
        ..Default::default()
    }
}

pub(crate) fn provider_schema(all: &ProviderSchema) -> proto::get_provider_schema::Response {
    proto::get_provider_schema::Response {
        server_capabilities: CAPABILITIES,
        provider: Some(schema(&all.provider)),
        provider_meta: all.provider_meta.as_ref().map(schema),
        resource_schemas: by_name(&all.resource_schemas, schema),
        data_source_schemas: by_name(&all.data_source_schemas, schema),
        ephemeral_resource_schemas: by_name(&all.ephemeral_resource_schemas, schema),
        functions: functions(all),
        ..Default::default()
    }
}

pub(crate) fn identity_schemas(
    all: &ProviderSchema,
) -> proto::get_resource_identity_schemas::Response {
    proto::get_resource_identity_schemas::Response {
        identity_schemas: by_name(&all.resource_identity_schemas, identity),
        diagnostics: Vec::new(),
    }
}

pub(crate) fn functions(all: &ProviderSchema) -> HashMap<String, proto::Function> {
    by_name(&all.functions, function)
}

fn by_name<T, M>(items: &BTreeMap<String, T>, convert: fn(&T) -> M) -> HashMap<String, M> {
    items.iter().map(|(name, item)| (name.clone(), convert(item))).collect()
}

fn schema(schema: &Schema) -> proto::Schema {
    proto::Schema { version: schema.version, block: Some(block(&schema.block)) }
}

fn block(block: &Block) -> proto::schema::Block {
    proto::schema::Block {
        attributes: block.attributes.iter().map(attribute).collect(),
        block_types: block.block_types.iter().map(nested_block).collect(),
        description: block.description.clone(),
        description_kind: markup(block.description_kind),
        deprecated: block.deprecated,
        deprecation_message: block.deprecation_message.clone(),
        ..Default::default()
    }
}

fn attribute((name, attribute): (&String, &Attribute)) -> proto::schema::Attribute {
    proto::schema::Attribute {
        name: name.clone(),
        r#type: attribute.ty.as_ref().map(ty).unwrap_or_default(),
        nested_type: attribute.nested_type.as_ref().map(nested_type),
        description: attribute.description.clone(),
        description_kind: markup(attribute.description_kind),
        required: attribute.required,
        optional: attribute.optional,
        computed: attribute.computed,
        sensitive: attribute.sensitive,
        deprecated: attribute.deprecated,
        deprecation_message: attribute.deprecation_message.clone(),
        write_only: attribute.write_only,
    }
}

fn nested_type(nested: &NestedType) -> proto::schema::Object {
    proto::schema::Object {
        attributes: nested.attributes.iter().map(attribute).collect(),
        nesting: nesting(nested.nesting_mode),
        ..Default::default()
    }
}

fn nested_block((name, nested): (&String, &NestedBlock)) -> proto::schema::NestedBlock {
    proto::schema::NestedBlock {
        type_name: name.clone(),
        block: Some(block(&nested.block)),
        nesting: nesting(nested.nesting_mode),
        min_items: nested.min_items,
        max_items: nested.max_items,
    }
}

/// Nested attributes use the same mode numbers as blocks, except that they have no `Group`.
fn nesting(nesting: Nesting) -> i32 {
    use proto::schema::nested_block::NestingMode;
    match nesting {
        Nesting::Single => NestingMode::Single,
        Nesting::List => NestingMode::List,
        Nesting::Set => NestingMode::Set,
        Nesting::Map => NestingMode::Map,
        Nesting::Group => NestingMode::Group,
    }
    .into()
}

fn identity(identity: &IdentitySchema) -> proto::ResourceIdentitySchema {
    let attributes = identity.attributes.iter().map(|(name, part)| {
        proto::resource_identity_schema::IdentityAttribute {
            name: name.clone(),
            r#type: ty(&part.ty),
            required_for_import: part.required_for_import,
            optional_for_import: part.optional_for_import,
            description: part.description.clone(),
        }
    });
    proto::ResourceIdentitySchema {
        version: identity.version,
        identity_attributes: attributes.collect(),
    }
}

fn function(function: &Function) -> proto::Function {
    proto::Function {
        parameters: function.parameters.iter().map(parameter).collect(),
        variadic_parameter: function.variadic_parameter.as_ref().map(parameter),
        r#return: Some(proto::function::Return { r#type: ty(&function.return_type) }),
        summary: function.summary.clone(),
        description: function.description.clone(),
        deprecation_message: function.deprecation_message.clone(),
        ..Default::default()
    }
}

fn parameter(parameter: &Parameter) -> proto::function::Parameter {
    proto::function::Parameter {
        name: parameter.name.clone(),
        r#type: ty(&parameter.ty),
        allow_null_value: parameter.is_nullable,
        allow_unknown_values: parameter.allow_unknown,
        description: parameter.description.clone(),
        ..Default::default()
    }
}

fn ty(ty: &Type) -> Vec<u8> {
    ty.to_string().into()
}

fn markup(markup: Markup) -> i32 {
    match markup {
        Markup::Plain => proto::StringKind::Plain,
        Markup::Markdown => proto::StringKind::Markdown,
    }
    .into()
}
