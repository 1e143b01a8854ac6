//! Checks one resource's lifecycle, from create to delete.

use anyhow::{Context as _, Result, bail, ensure};
use hcl::Template;
use hcl::eval::{Context, Evaluate};
use tfbox_runtime::contract::Object;
use tfbox_runtime::value::{Value, json};

use super::example::to_hcl;
use super::harness::Trial;
use super::report::{Hint, Report, Verdict};
use super::resource::Resource;

pub async fn check(
    it: &mut Resource<'_>,
    trial: &Trial,
    import_id: Option<&Template>,
    report: &mut Report,
) {
    let address = it.address.clone();
    let name = |step: &str| format!("{address} {step}");
    let created = it.create(trial).await.map(|()| Verdict::pass("the result is as planned"));
    if !report.check(&name("create"), created) {
        return;
    }
    report.check(&name("stored state"), stored(it, trial).await);
    let is_read = report.check(&name("read"), read(it, trial).await);
    if is_read && report.check(&name("second plan"), settled(it, trial, &it.config).await) {
        report.check(&name("import"), import(it, trial, import_id).await);
        report.check(&name("update"), update(it, trial).await);
    }
    let deleted = it.delete(trial).await.map(|is_confirmed| match is_confirmed {
        true => Verdict::pass("a read finds the object gone"),
        false => Verdict::Warn(
            "a read sends no request, so it can't tell that the object is gone".into(),
        ),
    });
    report.check(&name("delete"), deleted);
}

/// Every run starts by passing stored state through the provider.
async fn stored(it: &Resource<'_>, trial: &Trial) -> Result<Verdict> {
    let json = json::encode(&it.decode(&it.object.state)?, &it.schema.block.implied_type())?;
    let upgraded = trial.client.upgrade_state(&it.type_name, it.schema.version, json).await?;
    Ok(match it.difference(&it.object.state, &upgraded)? {
        Some(path) => Verdict::Warn(format!("loading it changes `{path}`")),
        None => Verdict::pass("it loads unchanged"),
    })
}

async fn read(it: &mut Resource<'_>, trial: &Trial) -> Result<Verdict> {
    let before = it.object.state.clone();
    it.refresh(trial).await?;
    Ok(Verdict::Pass(match it.difference(&before, &it.object.state)? {
        Some(path) => format!("it finds the object, with another `{path}`"),
        None => "it finds the object unchanged".into(),
    }))
}

async fn settled(it: &Resource<'_>, trial: &Trial, config: &Value) -> Result<Verdict> {
    match it.pending_change(trial, &it.object, config).await? {
        Some(path) => bail!("the same configuration plans a change to `{path}` again"),
        None => Ok(Verdict::pass("it is empty")),
    }
}

async fn update(it: &mut Resource<'_>, trial: &Trial) -> Result<Verdict> {
    let Some(updated) = it.updated.take() else {
        return Ok(Verdict::Needs(Hint::Update));
    };
    let plan = it.plan(trial, &it.object, &updated).await?.response;
    if !plan.requires_replace.is_empty() {
        return Ok(Verdict::Skip("that change is a replacement".into()));
    }
    if it.difference(&it.object.state, &plan.planned.state)?.is_none() {
        return Ok(Verdict::Warn("the changed configuration plans no change".into()));
    }
    it.change(trial, &updated).await?;
    it.refresh(trial).await?;
    settled(it, trial, &updated).await?;
    it.updated = Some(updated);
    Ok(Verdict::pass("the result is as planned, and the next plan is empty"))
}

/// Checks import. Without a `template`, a failure is only a warning, since the type may not support
/// import or may use a different id.
async fn import(it: &Resource<'_>, trial: &Trial, template: Option<&Template>) -> Result<Verdict> {
    let found = match template {
        Some(template) => find(it, trial, template).await?,
        None => match find(it, trial, &"${id}".parse()?).await {
            Ok(found) => found,
            Err(error) if trial.run.is_cancelled() => return Err(error),
            Err(error) => {
                return Ok(Verdict::Needs(Hint::ImportId(format!("{error:#}"))));
            }
        },
    };
    Ok(match it.pending_change(trial, &found, &it.config).await? {
        Some(path) => Verdict::Warn(format!("the plan after it changes `{path}`")),
        None => Verdict::pass("it finds the object, and the next plan is empty"),
    })
}

async fn find(it: &Resource<'_>, trial: &Trial, template: &Template) -> Result<Object> {
    let mut context = Context::new();
    if let Value::Map(attributes) = it.decode(&it.object.state)? {
        for (name, value) in attributes {
            context.declare_var(hcl::Identifier::unchecked(name), to_hcl(&value));
        }
    }
    let found = trial.client.import(&it.type_name, template.evaluate(&context)?).await?;
    let found = found.context("it found nothing to import")?;
    ensure!(found.exists(), "a read doesn't find what was imported");
    Ok(found)
}
