//! Takes one resource from its create to its delete.

use anyhow::{Context as _, Result, bail, ensure};
use hcl::Template;
use hcl::eval::{Context, Evaluate};
use tfbox_runtime::contract::{ImportRequest, Object, StoredState, UpgradeRequest};
use tfbox_runtime::value::{Value, json};

use super::example::to_hcl;
use super::harness::{Trial, accept};
use super::instance::Instance;
use super::report::{Report, Verdict};
use crate::commands::requests::FEATURES;

pub async fn check(
    it: &mut Instance<'_>,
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
async fn stored(it: &Instance<'_>, trial: &Trial) -> Result<Verdict> {
    let json = json::encode(&it.decode(&it.object.state)?, &it.schema.block.implied_type())?;
    let (type_name, version) = (it.type_name.clone(), it.schema.version);
    let request = UpgradeRequest { type_name, version, stored: StoredState::Json(json) };
    let response = trial.session.upgrade_state(request).await?;
    accept(&response.diagnostics)?;
    Ok(match it.difference(&it.object.state, &response.upgraded)? {
        Some(path) => Verdict::Warn(format!("loading it changes `{path}`")),
        None => Verdict::pass("it loads unchanged"),
    })
}

async fn read(it: &mut Instance<'_>, trial: &Trial) -> Result<Verdict> {
    let before = it.object.state.clone();
    it.refresh(trial).await?;
    Ok(Verdict::Pass(match it.difference(&before, &it.object.state)? {
        Some(path) => format!("it finds the object, with another `{path}`"),
        None => "it finds the object unchanged".into(),
    }))
}

async fn settled(it: &Instance<'_>, trial: &Trial, config: &Value) -> Result<Verdict> {
    match it.pending_change(trial, &it.object, config).await? {
        Some(path) => bail!("the same configuration plans a change to `{path}` again"),
        None => Ok(Verdict::pass("it is empty")),
    }
}

async fn update(it: &mut Instance<'_>, trial: &Trial) -> Result<Verdict> {
    let Some(updated) = it.updated.take() else {
        return Ok(Verdict::Skip("no --update changes its configuration".into()));
    };
    let (_, plan) = it.plan(trial, &it.object, &updated).await?;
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

/// Without `--import-id` a failure is only a warning: the type may have no import, or another id.
async fn import(it: &Instance<'_>, trial: &Trial, template: Option<&Template>) -> Result<Verdict> {
    let found = match template {
        Some(template) => find(it, trial, template).await?,
        None => match find(it, trial, &"${id}".parse()?).await {
            Ok(found) => found,
            Err(error) if trial.run.is_cancelled() => return Err(error),
            Err(error) => {
                return Ok(Verdict::Warn(format!("{error:#} (--import-id gives another id)")));
            }
        },
    };
    Ok(match it.pending_change(trial, &found, &it.config).await? {
        Some(path) => Verdict::Warn(format!("the plan after it changes `{path}`")),
        None => Verdict::pass("it finds the object, and the next plan is empty"),
    })
}

async fn find(it: &Instance<'_>, trial: &Trial, template: &Template) -> Result<Object> {
    let mut context = Context::new();
    if let Value::Map(attributes) = it.decode(&it.object.state)? {
        for (name, value) in attributes {
            context.declare_var(hcl::Identifier::unchecked(name), to_hcl(&value));
        }
    }
    let (type_name, id) = (it.type_name.clone(), template.evaluate(&context)?);
    let request = ImportRequest { type_name, id, identity: None, features: FEATURES };
    let response = trial.session.import_state(request).await?;
    accept(&response.diagnostics)?;
    let imported = response.imported.into_iter().find(|found| found.type_name == it.type_name);
    let found = it.read(trial, &imported.context("it found nothing to import")?.object).await?;
    ensure!(found.exists(), "a read doesn't find what was imported");
    Ok(found)
}
