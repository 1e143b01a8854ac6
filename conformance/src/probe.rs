//! Makes an engine's first calls on a component, to detect one that returns its schema but is
//! otherwise unusable.
//!
//! The host can't see which server of a mux has which type, so every type is validated. Most errors
//! only reject the synthetic configuration. A real fault shows as a response that differs between
//! instances, or as a type in the schema that the provider's library can't find.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};
use tfbox_runtime::contract::{Diagnostic, Severity, Subject, ValidateRequest};
use tfbox_runtime::value::schema::{Block, NestedBlock, Nesting, ProviderSchema, Schema};
use tfbox_runtime::value::{Type, Value};
use tfbox_runtime::{Error, ErrorKind, Provider, Session};

use super::requests::{FEATURES, encode};

/// Crashes are capped, since each one means starting a new instance.
const MAX_CRASHES: usize = 10;

/// The diagnostic summaries that HashiCorp's libraries use when they can't route a call to a type.
const UNROUTED: [&str; 7] = [
    "Invalid Provider Server Combination",
    "Resource Not Implemented",
    "Data Source Not Implemented",
    "Ephemeral Resource Not Implemented",
    "Resource Type Not Found",
    "Data Source Type Not Found",
    "Ephemeral Resource Type Not Found",
];

/// The results of probing a usable component.
pub struct Findings {
    /// How many types were validated.
    pub types: usize,
    /// The crashes in validating individual blocks, if too few to make the component unusable.
    pub crashes: Vec<String>,
}

type Answer = Result<Vec<Diagnostic>, Error>;

/// `provider` must not have started a session yet.
pub async fn validate_every_type(provider: &Provider) -> Result<Findings> {
    // The first session reuses the instance that returned the schema. The second starts a new one.
    let (described, fresh) = (provider.session(), provider.session());
    let blocks = blocks(provider.schema());
    let (types, mut crashes) = (blocks.len() - 1, Vec::new());
    for (name, subject, block) in blocks {
        let config = encode(&least_config(block), block)?;
        let request = ValidateRequest { subject, config, features: FEATURES };
        let answers = tokio::join!(errors(&described, &request), errors(&fresh, &request));
        crashes.extend(judge(&name, answers)?);
        if crashes.len() >= MAX_CRASHES.min(types.div_ceil(2)).max(1) {
            bail!("{}", crashes.join("\n"));
        }
    }
    Ok(Findings { types, crashes })
}

/// Returns every block to validate. The provider block comes first, as it does with an engine.
fn blocks(schema: &ProviderSchema) -> Vec<(String, Subject, &Block)> {
    fn of_kind<'a>(
        prefix: &'static str,
        subject: fn(String) -> Subject,
        schemas: &'a BTreeMap<String, Schema>,
    ) -> impl Iterator<Item = (String, Subject, &'a Block)> {
        schemas
            .iter()
            .map(move |(name, it)| (format!("{prefix}{name}"), subject(name.clone()), &it.block))
    }
    std::iter::once(("the provider block".into(), Subject::Provider, &schema.provider.block))
        .chain(of_kind("", Subject::Managed, &schema.resource_schemas))
        .chain(of_kind("data.", Subject::Data, &schema.data_source_schemas))
        .chain(of_kind("ephemeral.", Subject::Ephemeral, &schema.ephemeral_resource_schemas))
        .collect()
}

/// Returns a minimal configuration: only required arguments, set to unknown as if by variables.
fn least_config(block: &Block) -> Value {
    let required = block.attributes.iter().filter(|(_, attribute)| attribute.required);
    let attributes = required.map(|(name, _)| (name, Value::Unknown));
    let blocks = block.block_types.iter().map(|(name, nested)| (name, least_blocks(nested)));
    Value::map(attributes.chain(blocks))
}

fn least_blocks(nested: &NestedBlock) -> Value {
    let is_required = nested.min_items > 0;
    match nested.nesting_mode {
        Nesting::Group => least_config(&nested.block),
        Nesting::Single if is_required => least_config(&nested.block),
        Nesting::Single => Value::Null,
        // The engine also sends an unknown value for a `dynamic` block.
        _ if is_required || nested.implied_type() == Type::Dynamic => Value::Unknown,
        Nesting::List | Nesting::Set => Value::List(Vec::new()),
        Nesting::Map => Value::Map(BTreeMap::new()),
    }
}

async fn errors(session: &Session, request: &ValidateRequest) -> Answer {
    let mut diagnostics = session.validate(request.clone()).await?;
    diagnostics.retain(|it| it.severity == Severity::Error);
    Ok(diagnostics)
}

/// Fails if the whole component is faulty. Returns a crash that may affect only this block.
fn judge(name: &str, answers: (Answer, Answer)) -> Result<Option<String>> {
    let only_fresh = |cause: String| {
        let instance = "an instance that hasn't been asked for its schema";
        anyhow!("validating {name} fails on {instance}: {cause}")
    };
    let quote = |error: &Diagnostic| format!("{}. {}", error.summary, error.detail);
    let (described, fresh) = match answers {
        (Ok(described), Ok(fresh)) => (described, fresh),
        (Ok(_), Err(error)) => return Err(only_fresh(error.to_string())),
        (Err(error), _) if error.kind() == ErrorKind::Trap => {
            return Ok(Some(format!("validating {name} crashes: {error}")));
        }
        (Err(error), _) => bail!("validating {name} fails: {error}"),
    };
    let is_unrouted = |error: &&Diagnostic| UNROUTED.contains(&error.summary.as_str());
    if let Some(error) = described.iter().find(is_unrouted) {
        bail!("validating {name} fails: {}", quote(error));
    }
    match fresh.iter().find(|error| described.is_empty() || is_unrouted(error)) {
        Some(error) => Err(only_fresh(quote(error))),
        None => Ok(None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(described: &[&str], fresh: &[&str]) -> Result<Option<String>> {
        let answer = |all: &[&str]| Ok(all.iter().map(|it| Diagnostic::error(*it, "")).collect());
        judge("a_thing", (answer(described), answer(fresh)))
    }

    #[test]
    fn a_rejected_configuration_is_no_fault_even_if_the_reason_varies() {
        assert!(verdict(&["a is missing"], &["b is missing"]).unwrap().is_none());
    }

    #[test]
    fn a_type_that_is_not_found_is_a_fault_even_behind_a_rejected_configuration() {
        let lost = ["Resource Not Implemented"];
        assert!(verdict(&lost, &lost).is_err());
        let error = verdict(&["a is missing"], &lost).unwrap_err().to_string();
        assert!(error.contains("hasn't been asked for its schema"), "{error}");
    }
}
