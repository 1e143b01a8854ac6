use serde_json::{Value, json};
use tfbox_sdk::http::{Response, escape};
use tfbox_sdk::{Diagnostic, Model, Resource, Result};

use crate::Api;

/// One thing.
#[derive(Default, Model)]
pub struct Thing {
    /// The id that the API gave it.
    #[tf(computed, keep)]
    id: String,
    /// What it is called.
    name: String,
}

impl Resource for Thing {
    type Provider = Api;
    const NAME: &str = "@NAME@_thing";

    fn create(self, api: &Api) -> Result<Self> {
        let reply = api.send("POST", "/things", Some(self.body()))?;
        let thing = Self {
            id: member(reply, "id")?,
            ..self
        };
        // From here on, a failure or a cancel leaves the thing in state.
        tfbox_sdk::checkpoint(&thing)?;
        Ok(thing)
    }

    fn read(self, api: &Api) -> Result<Option<Self>> {
        match api.send("GET", &self.path(), None)? {
            reply if reply.status == 404 => Ok(None),
            reply => Ok(Some(Self {
                name: member(reply, "name")?,
                ..self
            })),
        }
    }

    fn update(self, _prior: Self, api: &Api) -> Result<Self> {
        api.send("PUT", &self.path(), Some(self.body()))?
            .success()?;
        Ok(self)
    }

    fn delete(self, api: &Api) -> Result<()> {
        match api.send("DELETE", &self.path(), None)? {
            reply if reply.status == 404 => Ok(()),
            reply => reply.success().map(drop),
        }
    }

    fn import(id: &str, _: &Api) -> Result<Self> {
        Ok(Self {
            id: id.into(),
            ..Self::default()
        })
    }
}

impl Thing {
    fn path(&self) -> String {
        format!("/things/{}", escape(&self.id))
    }

    fn body(&self) -> Value {
        json!({ "name": self.name })
    }
}

fn member(reply: Response, name: &str) -> Result<String> {
    let object: Value = serde_json::from_slice(&reply.success()?.body)?;
    let text = object[name].as_str().map(String::from);
    text.ok_or_else(|| Diagnostic::error(format!("The API's reply has no string `{name}`")))
}
