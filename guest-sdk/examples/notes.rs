// A provider for a service that keeps plain-text notes.

use tfbox_sdk::http::{Request, Response, escape};
use tfbox_sdk::{Model, Provider, Registry, Resource, Result};

/// A service that keeps notes.
#[derive(Model)]
struct Notes {
    /// The service's address.
    url: String,
}

impl Provider for Notes {
    type Config = Self;
    const NAME: &str = "notes";
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    fn register(registry: &mut Registry<Self>) {
        registry.resource::<Note>();
    }

    fn configure(config: Self) -> Result<Self> {
        Ok(config)
    }
}

impl Notes {
    fn send(&self, method: &str, id: &str, text: &str) -> Result<Response> {
        Ok(Request::new(method, format!("{}/notes/{}", self.url, escape(id))).body(text).send()?)
    }
}

/// One note.
#[derive(Default, Model)]
struct Note {
    /// The name that the service gave it.
    #[tf(computed, keep)]
    id: String,
    /// What it says.
    text: String,
}

impl Resource for Note {
    type Provider = Notes;
    const NAME: &str = "notes_note";

    fn create(self, notes: &Notes) -> Result<Self> {
        let id = notes.send("POST", "", &self.text)?.success()?.text();
        let note = Self { id, ..self };
        tfbox_sdk::checkpoint(&note)?;
        Ok(note)
    }

    fn read(self, notes: &Notes) -> Result<Option<Self>> {
        match notes.send("GET", &self.id, "")? {
            reply if reply.status == 404 => Ok(None),
            reply => Ok(Some(Self { text: reply.success()?.text(), ..self })),
        }
    }

    fn update(self, _prior: Self, notes: &Notes) -> Result<Self> {
        notes.send("PUT", &self.id, &self.text)?.success()?;
        Ok(self)
    }

    fn delete(self, notes: &Notes) -> Result<()> {
        match notes.send("DELETE", &self.id, "")? {
            reply if reply.status == 404 => Ok(()),
            reply => reply.success().map(drop),
        }
    }

    fn import(id: &str, _: &Notes) -> Result<Self> {
        Ok(Self { id: id.into(), ..Self::default() })
    }
}

tfbox_sdk::export!(Notes);
