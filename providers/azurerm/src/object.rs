//! The lifecycle of a resource that maps to a single Resource Manager object.

use serde_json::{Value, json};
use tfbox_sdk::value::Value as State;
use tfbox_sdk::{Diagnostic, Partial, Plan, Resource, Result, checkpoint, host};

use crate::client::{self, Client};
use crate::id::{self, Id, Kind};
use crate::mapping::{Mapping, normal_location};
use crate::waiter::{has_succeeded, state_of};

/// The parts that are specific to each resource. [`resource!`] builds a [`Resource`] from them.
pub trait Object: Resource + Clone + Default + PartialEq {
    const KIND: Kind;

    /// Maps every attribute except the id and the names that make up the id.
    fn map(&mut self, mapping: &mut Mapping);

    /// Validates the known values of a configuration.
    fn check(_: &Partial) -> Result<()> {
        Ok(())
    }

    /// Copies the computed attributes from `found`. The others must keep their planned values.
    fn learn(&mut self, _found: Self) {}

    fn before_delete(_: &Id, _: &Client) -> Result<()> {
        Ok(())
    }
}

macro_rules! resource {
    ($model:ty, $name:literal) => {
        const _: () = {
            use tfbox_sdk::{Partial, Plan, Resource, Result};
            use $crate::client::Client;
            use $crate::object;

            impl Resource for $model {
                type Provider = Client;
                const NAME: &str = $name;

                fn validate(config: &Partial) -> Result<()> {
                    object::validate::<Self>(config)
                }

                fn plan(plan: &mut Plan, prior: Option<&Self>, _: Option<&Client>) -> Result<()> {
                    prior.map_or(Ok(()), |prior| object::plan(plan, prior))
                }

                fn create(self, client: &Client) -> Result<Self> {
                    object::create(self, client)
                }

                fn resume(self, _: Self, client: &Client) -> Result<Self> {
                    object::resume(self, client)
                }

                fn read(self, client: &Client) -> Result<Option<Self>> {
                    Ok(client
                        .get(&object::id_of(&self)?)?
                        .map(|found| object::as_in(&self, &found)))
                }

                fn update(self, _: Self, client: &Client) -> Result<Self> {
                    object::update(self, client)
                }

                fn delete(self, client: &Client) -> Result<()> {
                    let id = object::id_of(&self)?;
                    <Self as object::Object>::before_delete(&id, client)?;
                    client.delete(&id)
                }

                fn import(id: &str, _: &Client) -> Result<Self> {
                    object::import(id)
                }
            }
        };
    };
}
pub(crate) use resource;

pub fn validate<T: Object>(config: &Partial) -> Result<()> {
    for (_, attribute) in T::KIND {
        if let Some(name) = config.get::<String>(attribute)? {
            id::check_name(&name).map_err(|error| error.at(attribute))?;
        }
    }
    T::check(config)
}

/// Ignores spelling differences in names and locations, which would otherwise force a replacement.
pub fn plan<T: Object>(plan: &mut Plan, prior: &T) -> Result<()> {
    for (_, attribute) in T::KIND {
        keep_if_same(plan, attribute, &text(prior, attribute))?;
    }
    let planned = plan.value().get("location").and_then(State::as_str).map(normal_location);
    if planned == Some(normal_location(&text(prior, "location"))) {
        plan.keep("location")?;
    }
    Ok(())
}

pub fn keep_if_same(plan: &mut Plan, attribute: &str, prior: &str) -> Result<()> {
    match plan.get::<String>(attribute)? {
        Some(planned) if id::same(&planned, prior) => plan.keep(attribute),
        _ => Ok(()),
    }
}

pub fn create<T: Object>(planned: T, client: &Client) -> Result<T> {
    let names = T::KIND.iter().map(|(_, attribute)| text(&planned, attribute)).collect();
    let id = Id::new(T::KIND, &client.subscription, names);
    let planned = placed(&planned, &id)?;
    client::lock(&id)?;
    // Check for an existing object first, because a PUT would overwrite it.
    if let Some(found) = client.get(&id)? {
        // Adopt the object only if it matches the plan and an earlier run was interrupted. That run
        // found the name free and sent this create, but lost the response.
        if !host::was_interrupted() || !is_as_planned(&planned, &found) {
            return Err(already_exists(T::NAME, &id));
        }
        if let Some(found) = client.settled(&id)?.filter(|it| has_succeeded(state_of(it))) {
            return Ok(finished(planned, &found));
        }
    }
    let mut body = json!({});
    planned.clone().map(&mut Mapping::Write(&mut body));
    let made = client.put(&id, &body, &|| checkpoint(&planned))?;
    Ok(finished(planned, &made))
}

/// Resumes a create by polling the object, since the operation's URL was lost with the earlier run.
pub fn resume<T: Object>(planned: T, client: &Client) -> Result<T> {
    let id = id_of(&planned)?;
    client::lock(&id)?;
    match client.settled(&id)? {
        Some(found) if has_succeeded(state_of(&found)) && is_as_planned(&planned, &found) => {
            Ok(finished(planned, &found))
        }
        _ => update(planned, client),
    }
}

pub fn update<T: Object>(planned: T, client: &Client) -> Result<T> {
    let edit = |body: &mut Value| {
        planned.clone().map(&mut Mapping::Write(body));
        Ok(())
    };
    let changed = client.modify(&id_of(&planned)?, &edit, &|| Ok(()))?;
    Ok(finished(planned, &changed))
}

pub fn import<T: Object>(id: &str) -> Result<T> {
    placed(&T::default(), &Id::parse(T::KIND, id)?)
}

pub fn id_of<T: Object>(state: &T) -> Result<Id> {
    Id::parse(T::KIND, &text(state, "id"))
}

/// Returns a copy of `state` with its attributes read from `found`.
pub fn as_in<T: Object>(state: &T, found: &Value) -> T {
    let mut state = state.clone();
    state.map(&mut Mapping::Read(found));
    state
}

pub fn already_exists(type_name: &str, id: &Id) -> Diagnostic {
    Diagnostic::error(format!("This {type_name} already exists")).detail(format!(
        "Creating it would overwrite it. To manage it here, it needs to be imported:\n\n  \
         tfbox import ADDRESS {id}"
    ))
}

fn is_as_planned<T: Object>(planned: &T, found: &Value) -> bool {
    finished(planned.clone(), found) == as_in(planned, found)
}

fn finished<T: Object>(mut planned: T, found: &Value) -> T {
    let found = as_in(&planned, found);
    planned.learn(found);
    planned
}

/// Returns a copy of `state` with its `id` and name attributes set from `id`.
fn placed<T: Object>(state: &T, id: &Id) -> Result<T> {
    let mut state = state.to_value();
    if let State::Map(attributes) = &mut state {
        attributes.insert("id".into(), State::String(id.to_string()));
        for ((_, attribute), name) in T::KIND.iter().zip(&id.names) {
            attributes.insert((*attribute).into(), name.as_str().into());
        }
    }
    Ok(T::from_value(state)?)
}

fn text<T: Object>(state: &T, attribute: &str) -> String {
    state.to_value().get(attribute).and_then(State::as_str).unwrap_or_default().into()
}
