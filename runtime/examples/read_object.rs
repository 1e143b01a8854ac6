// Imports one object through the restapi provider and prints it, with no engine:
// read_object restapi.wasm https://api.example.com /users/7

use tfbox_runtime::contract::{ConfigureRequest, EngineFeatures, ImportRequest};
use tfbox_runtime::policy::Policy;
use tfbox_runtime::value::{Value, json, msgpack};
use tfbox_runtime::{Provider, Run, Runtime};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [component, api, id] = &arguments[..] else { return Err("give COMPONENT URL PATH".into()) };

    let mut policy = Policy::default();
    policy.allow_hosts.push(api.parse()?);
    policy.timeouts.default = std::time::Duration::from_secs(30);
    let run = Run::new(); // `run.cancel()` stops everything below, from any thread.
    let provider =
        Provider::load(&Runtime::new()?, &run, "restapi", std::fs::read(component)?, policy)
            .await?;

    let (schema, session, features) =
        (provider.schema(), provider.session(), EngineFeatures::empty());
    let config = Value::map([("uri", Value::from(api.as_str()))]);
    let config = msgpack::encode(&config, &schema.provider.block.implied_type())?;
    let mut diagnostics = session
        .configure(ConfigureRequest { engine_version: String::new(), config, features })
        .await?;

    let type_name = "restapi_object".to_owned();
    let ty = schema.resource_schemas[&type_name].block.implied_type();
    let response = session
        .import_state(ImportRequest { type_name, id: id.clone(), identity: None, features })
        .await?;
    for imported in response.imported {
        println!("{}", json::encode(&msgpack::decode(&imported.object.state, &ty)?, &ty)?);
    }
    diagnostics.extend(response.diagnostics);
    diagnostics.iter().for_each(|problem| eprintln!("{}: {}", problem.summary, problem.detail));
    Ok(())
}
