//! A 302 or a 303 doesn't say whether a write was carried out, but the object does.

use serde_json::Value as Json;
use tfbox_value::{Value, msgpack};

use super::apply::Change;
use crate::contract::Object;
use crate::operation::{Redirect, Verb};
use crate::{Error, catalog};

impl Change<'_> {
    /// `new` is what the provider says that it has made of the object.
    pub(super) async fn confirm_arrival(
        &self,
        redirect: &Redirect,
        new: Option<&Object>,
    ) -> Result<(), Error> {
        let prior = Object { state: self.request.prior.clone(), ..self.request.planned.clone() };
        let new = new.unwrap_or(&prior);
        let has_arrived = match self.operation.label.verb {
            Verb::Create => self.has_create_arrived(redirect, new).await,
            Verb::Update => self.has_update_arrived(redirect, &prior, new).await,
            _ => self.look(&prior).await.map(|found| found.is_none()),
        };
        match has_arrived {
            Ok(true) => Ok(()),
            Ok(false) => Err(self.redirected(redirect, "A read shows no sign that it arrived.")),
            Err(cause) => {
                let outcome = "A read could not tell whether it arrived.";
                let mut error = self.redirected(redirect, outcome);
                error.add(&cause.to_string());
                Err(error)
            }
        }
    }

    async fn has_create_arrived(&self, redirect: &Redirect, new: &Object) -> Result<bool, Error> {
        let Some(found) = self.look(new).await? else { return Ok(false) };
        let (found, planned) = (self.decode(&found), self.decode(&self.request.planned));
        let mut given = known(&planned).filter(|(_, it)| **it != Value::Null);
        // Under a name that the configuration gives, an older object may be all that is there.
        Ok(!redirect.was_about(&catalog::name_of(&new.state).unwrap_or_default())
            || redirect.leads_to_result()
            || given.all(|(name, it)| {
                found.get(name) == Some(it) || includes(found.get(name), it) == Some(true)
            }))
    }

    /// A read hands back whatever it doesn't refresh. So one from the new object shows what has
    /// not changed, and one from the prior object what has.
    async fn has_update_arrived(
        &self,
        redirect: &Redirect,
        prior: &Object,
        new: &Object,
    ) -> Result<bool, Error> {
        let (before, planned) = (self.decode(prior), self.decode(&self.request.planned));
        let changes = || known(&planned).filter(|(name, it)| before.get(name) != Some(it));
        let shows = |found: &Value, (name, planned)| {
            found.get(name) != before.get(name) && includes(found.get(name), planned) != Some(false)
        };
        let Some(found) = self.look(new).await?.map(|it| self.decode(&it)) else {
            return Ok(false);
        };
        let is_unrefuted = changes().all(|change| shows(&found, change));
        if !is_unrefuted || redirect.leads_to_result() {
            return Ok(is_unrefuted);
        }
        let found = self.look(prior).await?.map(|it| self.decode(&it));
        Ok(found.is_some_and(|found| changes().any(|change| shows(&found, change))))
    }

    pub(super) fn decode(&self, object: &Object) -> Value {
        msgpack::decode(&object.state, &self.resource.state).unwrap_or_default()
    }
}

/// The attributes of a plan that it leaves nothing open in.
fn known(planned: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let members = if let Value::Map(members) = planned { Some(members) } else { None };
    let known = members.into_iter().flatten().filter(|(_, value)| value.is_wholly_known());
    known.map(|(name, value)| (&**name, value))
}

/// For two JSON documents, whether none of the planned one's members differs in the one that was
/// found. A server may add members of its own, and keep a password to itself.
fn includes(found: Option<&Value>, planned: &Value) -> Option<bool> {
    fn agrees(found: &Json, planned: &Json) -> bool {
        let (Json::Object(found), Json::Object(planned)) = (found, planned) else {
            return found == planned;
        };
        planned.iter().all(|(name, it)| found.get(name).is_none_or(|found| agrees(found, it)))
    }
    let parse = |value: &Value| match value {
        Value::String(text) => serde_json::from_str(text).ok().filter(Json::is_object),
        _ => None,
    };
    Some(agrees(&parse(found?)?, &parse(planned)?))
}
