//! A 302 or a 303 doesn't say whether a write was carried out, but the object does.

use std::collections::BTreeSet;

use serde_json::Value as Json;
use tfbox_value::Value;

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
        let prior = self.prior();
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
            || given.all(|(name, it)| {
                let Some(wanted) = document(Some(it)) else { return found.get(name) == Some(it) };
                let shown = fresh_copy(&found, &planned, &wanted).or(document(found.get(name)));
                let signs = signs(&Json::Null, &wanted, &shown.unwrap_or_default());
                signs.iter().all(|sign| *sign == Sign::Made)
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
        let mut all = Vec::new();
        for (start, telling) in [(new, Sign::Unmade), (prior, Sign::Made)] {
            let Some(found) = self.look(start).await? else { return Ok(false) };
            let found = self.decode(&found);
            for (name, it) in known(&planned).filter(|(name, it)| before.get(name) != Some(it)) {
                let (was, is) = (before.get(name), found.get(name));
                let documents = document(was).zip(document(Some(it)));
                let copy = documents.as_ref().and_then(|(_, it)| fresh_copy(&found, &planned, it));
                let is_fresh = copy.is_some();
                let shown = match documents {
                    Some((was, wanted)) => {
                        signs(&was, &wanted, &copy.or_else(|| document(is)).unwrap_or_default())
                    }
                    None if is == was => vec![Sign::Unmade],
                    None => vec![Sign::Made],
                };
                all.extend(shown.into_iter().filter(|sign| is_fresh || *sign == telling));
            }
            if all.contains(&Sign::Unmade) || all.contains(&Sign::Made) {
                return Ok(!all.contains(&Sign::Unmade));
            }
        }
        // What is left is a change that no read shows, such as a password's.
        Ok(redirect.leads_to_result() && !all.contains(&Sign::Missing))
    }
}

/// The attributes of a plan that it leaves nothing open in.
fn known(planned: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let members = if let Value::Map(members) = planned { Some(members) } else { None };
    let known = members.into_iter().flatten().filter(|(_, value)| value.is_wholly_known());
    known.map(|(name, value)| (&**name, value))
}

/// What a read shows of one change.
#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Made,
    Unmade,
    /// A new member is not there, or a removed one still is. The server may have its own reasons.
    Missing,
}

/// An attribute that holds a JSON object as text.
fn document(value: Option<&Value>) -> Option<Json> {
    let Value::String(text) = value? else { return None };
    serde_json::from_str(text).ok().filter(Json::is_object)
}

/// The server's own form of a document, which some providers keep in a computed attribute.
fn fresh_copy(found: &Value, planned: &Value, wanted: &Json) -> Option<Json> {
    let Value::Map(members) = found else { return None };
    let computed = members.iter().filter(|(name, _)| planned.get(name) == Some(&Value::Unknown));
    let mut copies = computed.filter_map(|(_, it)| document(Some(it)));
    copies.find(|copy| names(wanted).any(|name| copy.get(name).is_some()))
}

/// One for each member that is to change. The others are the server's to add, change or hide.
fn signs(before: &Json, planned: &Json, found: &Json) -> Vec<Sign> {
    let mut all = Vec::new();
    for name in BTreeSet::from_iter(names(before).chain(names(planned))) {
        let (was, wanted, is) = (&before[name], &planned[name], &found[name]);
        match is {
            _ if was == wanted => {}
            _ if is == wanted => all.push(Sign::Made),
            Json::Object(_) if wanted.is_object() => all.extend(signs(was, wanted, is)),
            Json::Null if !was.is_null() => {}
            _ if is.is_null() || wanted.is_null() => all.push(Sign::Missing),
            _ if is == was || was.is_null() => all.push(Sign::Unmade),
            // The server has it in a form of its own.
            _ => all.push(Sign::Made),
        }
    }
    all
}

fn names(document: &Json) -> impl Iterator<Item = &String> {
    document.as_object().into_iter().flat_map(|members| members.keys())
}
