use super::*;

#[test]
fn the_schema_follows_the_struct() {
    let all: serde_json::Value = serde_json::from_str(&Cloud::schema().unwrap()).unwrap();
    assert_eq!(all["capabilities"]["resume_create"], true);
    let schema = &all["resource_schemas"]["cloud_server"];
    assert_eq!(schema["version"], 2);
    let block = &schema["block"];
    assert_eq!(block["description"], "A machine for rent.\n\nIt costs money.");
    assert_eq!(block["attributes"]["name"]["description"], "What it is called.");
    for (name, expected) in [
        ("id", &["computed"][..]),
        ("name", &["required"]),
        ("zone", &["computed", "optional"]),
        ("port", &["computed", "optional"]),
        ("password", &["optional", "sensitive", "write_only"]),
        ("alias", &["deprecated", "optional"]),
    ] {
        let attribute = block["attributes"][name].as_object().unwrap();
        let flags: Vec<_> = attribute.keys().filter(|flag| attribute[*flag] == true).collect();
        assert_eq!(flags, expected, "{name}");
    }
    assert_eq!(block["block_types"]["disk"]["nesting_mode"], "list");
    assert_eq!(block["block_types"]["volume"]["nesting_mode"], "set");
    let mounts = &block["attributes"]["mounts"]["nested_type"];
    assert_eq!(mounts["nesting_mode"], "map");
    assert_eq!(mounts["attributes"]["type"]["required"], true);
}

#[test]
fn the_schema_implies_the_type_that_values_are_encoded_with() {
    let schema = crate::schema::schema(&Server::fields(), "", 0).unwrap();
    assert_eq!(schema.block.implied_type(), Server::ty());
}

#[test]
fn a_schema_that_the_engine_would_refuse_is_an_error() {
    #[derive(Model)]
    struct NoModel {
        #[tf(block)]
        names: Vec<String>,
    }
    #[derive(Model)]
    struct BlockInAttribute {
        server: Server,
    }
    for (fields, name) in [(NoModel::fields(), "`names`"), (BlockInAttribute::fields(), "`server`")]
    {
        let error = crate::schema::schema(&fields, "", 0).unwrap_err();
        assert!(error.to_string().contains(name), "{error}");
    }
}

#[test]
fn two_types_cannot_share_a_name() {
    #[derive(Model)]
    struct Twin<const N: u8> {}
    impl<const N: u8> DataSource for Twin<N> {
        type Provider = Region;
        const NAME: &str = "cloud_server";

        fn read(self, _: &Region) -> Result<Self> {
            Ok(self)
        }
    }
    let mut registry = Registry::<Region>::new();
    registry.data_source::<Twin<1>>().data_source::<Twin<1>>().check_names().unwrap();

    let clash = registry.data_source::<Twin<2>>().check_names().unwrap_err().to_string();
    assert!(clash.contains(r#"Twin<2> are both the data source "cloud_server""#), "{clash}");
}

fn validate(config: serde_json::Value) -> Vec<(String, String)> {
    let diagnostics = Cloud::validate(wire::ValidateRequest {
        subject: wire::Subject::Managed("cloud_server".into()),
        config: server(config),
        features: wire::EngineFeatures::empty(),
    });
    diagnostics.into_iter().map(|found| (path_text(&found.path), found.summary)).collect()
}

#[test]
fn validation_points_at_the_attribute_and_passes_unknowns() {
    assert_eq!(validate(json!({ "name": UNKNOWN, "port": UNKNOWN, "disk": UNKNOWN })), []);
    for (config, path, summary) in [
        (json!({ "name": "" }), "name", "Empty name"),
        (json!({ "name": "a", "port": 70000 }), "port", "Invalid `port`"),
        (json!({ "name": "a", "alias": "b" }), "alias", "`alias` is deprecated"),
        (json!({ "name": "a", "password": "b" }), "password", "`password` is write-only"),
        (json!({ "name": "a", "disk": [{}] }), "disk[0].type", "`type` is required"),
    ] {
        assert_eq!(validate(config), [(path.to_owned(), summary.to_owned())]);
    }
}
