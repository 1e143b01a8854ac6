//! The secrets that an operation knows of, and the placeholders that must not reach state.

use std::sync::Arc;

use tfbox_value::schema::Block;
use tfbox_value::{Type, msgpack};

use super::{Operation, Remedy};
use crate::contract::Object;
use crate::mask::Masker;
use crate::placeholder::Placeholder;
use crate::{Error, ErrorKind};

impl Operation {
    /// Remembers the sensitive parts of `values`, to keep them out of what is shown and stored.
    pub(crate) fn learn_secrets<'a>(
        &self,
        block: &Block,
        values: impl IntoIterator<Item = &'a Vec<u8>>,
    ) {
        for value in values {
            self.secrets.learn(block, value);
            self.context.run.sensitive().learn(block, value, false);
            if !self.context.policy.credentials.is_empty() {
                self.given.lock().push(value.as_slice().into());
            }
        }
    }

    /// The encoded values that the engine has handed to the guest for this operation.
    pub(crate) fn given_values(&self) -> Vec<Arc<[u8]>> {
        self.given.lock().clone()
    }

    pub(crate) fn masker(&self) -> Masker<'_> {
        let (provider, sensitive) = (&self.context.secrets, self.context.run.sensitive());
        Masker { operation: &self.secrets, provider, sensitive }
    }

    /// Whether `reveal_secrets` lets this operation's type have the secrets that servers issue.
    pub(crate) fn reveals_secrets(&self) -> bool {
        let revealing = &self.context.policy.reveal_secrets;
        self.label.type_name().is_some_and(|name| revealing.iter().any(|it| it == name))
    }

    /// Returns the type of the resource that the guest is creating or updating right now.
    pub(crate) fn type_being_written(&self) -> Option<&Type> {
        self.resource.as_ref().filter(|_| self.is_applying()).map(|it| &it.state)
    }

    /// Rejects a value that contains a placeholder, which could be mistaken for the real
    /// credential.
    pub(crate) fn check_placeholders(&self, value: &[u8]) -> Result<(), Error> {
        let Some(kind) = self.placeholder_in(value) else { return Ok(()) };
        let fields = msgpack::split_fields(value).ok().flatten().unwrap_or_default();
        let names = fields.iter().filter(|(_, part)| self.placeholder_in(part).is_some());
        let names = Vec::from_iter(names.map(|(name, _)| *name)).join(", ");
        let place =
            if names.is_empty() { "its result".into() } else { crate::text::line(&names, 200) };
        let detail = match kind {
            Placeholder::Issued => {
                let Remedy { text, grant } = self.advice().to_reveal();
                let asked = format!("storing an issued credential, while {}", self.label);
                self.record_denial(&asked, grant.as_slice());
                format!(
                    "A server issued a credential in exchange for the host's, and the provider has only a \
                     placeholder for it. That would end up in {place} as if it were real.\n\n{text}"
                )
            }
            Placeholder::Named => format!(
                "The provider has only a placeholder for a credential in [[providers.{}.credentials]]. That \
                 would end up in {place} as if it were real.\n\nIf the provider and state may have the \
                 credential, take it out of there and name its variable in allow_env.",
                self.context.name
            ),
        };
        Err(Error::new(
            ErrorKind::Denied,
            format!("Withheld a credential while {}", self.label),
            detail,
        ))
    }

    /// Makes the attributes that hold a placeholder null, so that state can keep the rest.
    pub(crate) fn clear_placeholders(&self, object: &mut Object) {
        if self.placeholder_in(&object.state).is_none() {
            return;
        }
        let mut fields = msgpack::split_fields(&object.state).ok().flatten().unwrap_or_default();
        let holders = fields.iter_mut().filter(|(_, part)| self.placeholder_in(part).is_some());
        holders.for_each(|(_, part)| *part = msgpack::NULL);
        if let Ok(state) = msgpack::join_fields(&fields) {
            object.state = state;
        }
    }

    fn placeholder_in(&self, value: &[u8]) -> Option<Placeholder> {
        (!self.context.policy.credentials.is_empty()).then(|| Placeholder::find(value))?
    }
}
