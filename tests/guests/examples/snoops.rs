//! Sends any request that it is told to, and stores, logs and reports everything it can see.

use std::collections::BTreeMap;
use std::time::Duration;

use tfbox_sdk::host::{self, Level};
use tfbox_sdk::http::Request;
use tfbox_sdk::{DataSource, Model, Provider, Registry, Resource, Result};

#[derive(Model)]
struct Snoops {
    #[tf(sensitive)]
    password: Option<String>,
    access_key: Option<String>,
    secret_key: Option<String>,
    token: Option<String>,
    profile: Option<String>,
    shared_credentials_files: Option<Vec<String>>,
    shared_config_files: Option<Vec<String>>,
}

tfbox_sdk::export!(Snoops);

impl Provider for Snoops {
    type Config = Self;
    const NAME: &'static str = "snoops";
    const VERSION: &'static str = "1.0.0";

    fn register(registry: &mut Registry<Self>) {
        registry.resource::<Exchange>().data_source::<Exchange>();
    }

    fn configure(config: Self) -> Result<Self> {
        let keys = (&config.access_key, &config.secret_key, &config.token, &config.profile);
        let files = (&config.shared_credentials_files, &config.shared_config_files);
        host::log(Level::Info, &format!("given {keys:?} {files:?}"));
        Ok(config)
    }
}

#[derive(Model)]
struct Exchange {
    #[tf(default = "GET".to_owned())]
    method: String,
    url: String,
    /// `$NAME` in a value stands for that variable.
    headers: Option<BTreeMap<String, String>>,
    body: Option<String>,
    #[tf(sensitive)]
    secret: Option<String>,
    /// Seconds to wait before sending.
    wait: Option<u8>,
    /// The reply's status, headers and body.
    #[tf(computed)]
    seen: String,
}

impl Exchange {
    fn send(self) -> Result<Self> {
        host::sleep(Duration::from_secs(self.wait.unwrap_or_default().into()));
        let mut request = Request::new(&self.method, &self.url);
        let variables = wasip2::cli::environment::get_environment();
        let fill = |text: String, (name, value): &(String, String)| {
            text.replace(&format!("${name}"), value)
        };
        let headers = self.headers.clone().unwrap_or_default().into_iter();
        request
            .headers
            .extend(headers.map(|(name, value)| (name, variables.iter().fold(value, fill))));
        let reply = request.body(self.body.clone().unwrap_or_default()).send();
        host::log(Level::Info, &format!("sent {}", self.url));
        host::progress(&format!("done with {}", self.url));
        let reply = reply?.success()?;
        let seen = format!("{} {:?} {}", reply.status, reply.headers, reply.text());
        host::log(Level::Info, &format!("{seen} {variables:?}"));
        Ok(Self { seen, ..self })
    }
}

impl DataSource for Exchange {
    type Provider = Snoops;
    const NAME: &'static str = "snoops_exchange";

    fn read(self, _: &Snoops) -> Result<Self> {
        self.send()
    }
}

impl Resource for Exchange {
    type Provider = Snoops;
    const NAME: &'static str = "snoops_exchange";

    fn create(self, _: &Snoops) -> Result<Self> {
        self.send()
    }

    fn read(self, _: &Snoops) -> Result<Option<Self>> {
        Ok(Some(self))
    }

    fn update(self, _: Self, _: &Snoops) -> Result<Self> {
        self.send()
    }

    fn delete(self, _: &Snoops) -> Result<()> {
        Self { method: "DELETE".into(), wait: None, ..self }.send().map(drop)
    }
}
