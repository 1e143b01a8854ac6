//! Checks each of an example's blocks, and then deletes the objects that it created.

use anyhow::{Context, Result, anyhow};
use tfbox_runtime::contract::Object;
use tfbox_runtime::value::msgpack;
use tfbox_runtime::value::schema::{ProviderSchema, Schema};

use super::example::{Example, Item, Stage, owns};
use super::harness::{Harness, Trial};
use super::report::{Report, Verdict};
use super::resource::Resource;
use super::{cancel, lifecycle};

pub struct Options {
    /// The id to import by, as a template of the object's attributes. The default is its `id`.
    pub import_id: Option<hcl::Template>,
    /// The maximum number of requests to cancel at, per operation.
    pub cancels: usize,
}

/// Sends real writes: it creates, updates and deletes each resource several times.
pub async fn exercise(
    harness: &Harness,
    schema: &ProviderSchema,
    mut example: Example,
    options: &Options,
    report: &mut Report,
) {
    let Some(trial) = report.add("configure", harness.start("steady").await) else { return };
    let (mut resources, mut is_relevant) = (Vec::new(), false);
    while let Some(item) = example.take().filter(|_| !report.is_cancelled()) {
        if !owns(schema, item.type_name.split('_').next().unwrap_or_default()) {
            report.line(&item.address, Verdict::Skip("it is another provider's".into()));
            continue;
        }
        is_relevant = true;
        let types =
            if item.is_data { &schema.data_source_schemas } else { &schema.resource_schemas };
        let found = types.get(&item.type_name).context("the provider has no such type");
        let Some(schema) = report.add(&item.address, found) else { continue };
        if item.is_data {
            report.check(&item.address, read_data(&item, schema, &mut example, &trial).await);
            continue;
        }
        let Some(mut it) = report.add(&item.address, resource(&item, schema, &example)) else {
            continue;
        };
        let failed = report.failed;
        lifecycle::check(&mut it, &trial, options.import_id.as_ref(), report).await;
        if report.failed > failed {
            let reason = Verdict::Skip("they need a sound lifecycle".into());
            report.line(&format!("{} cancels", it.address), reason);
        } else if !report.is_cancelled() {
            cancel::check(&mut it, harness, &trial, options.cancels, report).await;
        }
        if example.needs(&item) && !report.is_cancelled() {
            let made = it.create(&trial).await;
            let made = made.and_then(|()| example.learn(&item, &it.decode(&it.object.state)?));
            report.add(&format!("{} create, for the blocks that refer to it", it.address), made);
        }
        resources.push(it);
    }
    if !is_relevant {
        report.add::<()>("example", Err(anyhow!("none of its blocks is this provider's")));
    }
    let verdict = clean_up(resources, &trial, report).await;
    report.line("clean-up", verdict);
}

fn resource<'a>(item: &Item, schema: &'a Schema, example: &Example) -> Result<Resource<'a>> {
    let config = example.config(item, &schema.block, Stage::First)?;
    let updated = example.config(item, &schema.block, Stage::Updated)?;
    Ok(Resource {
        address: item.address.clone(),
        type_name: item.type_name.clone(),
        schema,
        updated: (updated != config).then_some(updated),
        config,
        object: Object::absent(),
        leftovers: Vec::new(),
        has_lost_a_create: false,
    })
}

async fn read_data(
    item: &Item,
    schema: &Schema,
    example: &mut Example,
    trial: &Trial,
) -> Result<Verdict> {
    let config = example.config(item, &schema.block, Stage::First)?;
    let state = trial.client.read_data(&item.type_name, &config, &schema.block).await?;
    example.learn(item, &msgpack::decode(&state, &schema.block.implied_type())?)?;
    Ok(Verdict::pass("it is read"))
}

/// Deletes the remaining objects. If the user cancelled, no request may start, so only lists them.
async fn clean_up(resources: Vec<Resource<'_>>, trial: &Trial, report: &mut Report) -> Verdict {
    let mut left = Vec::new();
    let has_lost_a_create = resources.iter().any(|it| it.has_lost_a_create);
    for mut it in resources.into_iter().rev() {
        if !report.is_cancelled() {
            report.add(&format!("{} clean-up", it.address), it.delete(trial).await);
        }
        left.extend(it.object.exists().then(|| it.describe(&it.object)));
        left.append(&mut it.leftovers);
    }
    let pending = report.add("journal", trial.close().await).unwrap_or_default();
    // The journal also lists the creates that finished, since no state was saved.
    let lost = pending.iter().filter(|entry| has_lost_a_create && entry.id.is_none());
    left.extend(lost.map(cancel::describe));
    match left.is_empty() {
        true => Verdict::pass("nothing is left"),
        false => Verdict::Warn(format!("look for these, and delete them: {}", left.join("; "))),
    }
}
