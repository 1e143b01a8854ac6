//! Tries whatever its `steps` say, on the bare WASI bindings, and reports what came of each. The
//! resource does so in its create, and the data source in its read.

use std::time::Duration;

use tfbox_sdk::host::{self, Level};
use tfbox_sdk::value::manifest::Rule;
use tfbox_sdk::{DataSource, Diagnostic, Manifest, Model, Provider, Registry, Resource, Result};
use wasip2::http::outgoing_handler::handle;
use wasip2::http::types::{
    Fields, FutureIncomingResponse, Method, OutgoingBody, OutgoingRequest, Scheme,
};
use wasip2::sockets::network::IpAddressFamily;

#[derive(Model)]
struct Tries {}

tfbox_sdk::export!(Tries);

impl Provider for Tries {
    type Config = Self;
    const NAME: &'static str = "tries";
    const VERSION: &'static str = "1.0.0";

    fn register(registry: &mut Registry<Self>) {
        registry.resource::<Script>().data_source::<Script>();
    }

    fn manifest(manifest: &mut Manifest) {
        let under = |path: &str| {
            let mut rule = Rule::default();
            rule.path = Some(path.into());
            rule
        };
        manifest.rules.reads.push(under("/claimed"));
        let mut busy = under("/busy");
        busy.status = Some(423);
        manifest.rules.retry.push(busy);
    }

    fn configure(config: Self) -> Result<Self> {
        Ok(config)
    }
}

#[derive(Model)]
struct Script {
    steps: Vec<String>,
    #[tf(computed)]
    results: Vec<String>,
}

impl Script {
    fn run(self) -> Result<Self> {
        let results = self.steps.iter().map(|step| try_step(step)).collect::<Result<_>>()?;
        Ok(Self { results, ..self })
    }
}

impl Resource for Script {
    type Provider = Tries;
    const NAME: &'static str = "tries_script";

    fn create(self, _: &Tries) -> Result<Self> {
        self.run()
    }

    fn read(self, _: &Tries) -> Result<Option<Self>> {
        Ok(Some(self))
    }

    fn update(self, _: Self, _: &Tries) -> Result<Self> {
        self.run()
    }

    fn delete(self, _: &Tries) -> Result<()> {
        Ok(())
    }
}

impl DataSource for Script {
    type Provider = Tries;
    const NAME: &'static str = "tries_script";

    fn read(self, _: &Tries) -> Result<Self> {
        self.run()
    }
}

fn try_step(step: &str) -> Result<String> {
    let (verb, rest) = step.split_once(' ').unwrap_or((step, ""));
    Ok(match verb {
        "lock" => host::lock(rest).map_or("refused", |()| "held").into(),
        "sleep" => {
            host::sleep(Duration::from_millis(rest.parse()?));
            "slept".into()
        }
        "env" => host::env(rest).unwrap_or_else(|| "unset".into()),
        "socket" => {
            let socket =
                wasip2::sockets::tcp_create_socket::create_tcp_socket(IpAddressFamily::Ipv4);
            socket.map_or_else(|code| code.name().into(), |_| "opened".into())
        }
        "say" => {
            host::log(Level::Warn, rest);
            host::progress(rest);
            let _ = wasip2::cli::stderr::get_stderr().blocking_write_and_flush(rest.as_bytes());
            return Err(Diagnostic::error(rest).detail(rest));
        }
        "hoard" => hoard(rest),
        method => start(method, rest).map_or_else(|refusal| refusal, |pending| status(&pending)),
    })
}

/// Starts a request from `SCHEME://AUTHORITY/PATH [NAME:VALUE]... [=BODY]`, parsing no more than that.
fn start(method: &str, description: &str) -> std::result::Result<FutureIncomingResponse, String> {
    let (head, body) = description.split_once(" =").unwrap_or((description, ""));
    let mut words = head.split(' ');
    let (scheme, rest) = words.next().and_then(|url| url.split_once("://")).ok_or("no URL")?;
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let headers: Vec<_> = words
        .filter_map(|word| word.split_once(':'))
        .map(|(name, value)| (name.into(), value.into()))
        .collect();
    let request =
        OutgoingRequest::new(Fields::from_list(&headers).map_err(|error| format!("{error:?}"))?);
    request.set_method(&Method::Other(method.into())).map_err(|()| "bad method")?;
    request.set_scheme(Some(&Scheme::Other(scheme.into()))).map_err(|()| "bad scheme")?;
    request.set_authority(Some(authority)).map_err(|()| "bad authority")?;
    request.set_path_with_query(Some(path)).map_err(|()| "bad path")?;
    let outgoing = request.body().map_err(|()| "bad body")?;
    let pending = handle(request, None).map_err(|code| format!("{code:?}"))?;
    let stream = outgoing.write().map_err(|()| "bad body")?;
    match body {
        "" => {}
        "endless" => while stream.blocking_write_and_flush(&[0; 4096]).is_ok() {},
        _ => drop(stream.blocking_write_and_flush(body.as_bytes())),
    }
    drop(stream);
    let _ = OutgoingBody::finish(outgoing, None);
    Ok(pending)
}

fn status(pending: &FutureIncomingResponse) -> String {
    pending.subscribe().block();
    match pending.get() {
        Some(Ok(Ok(response))) => response.status().to_string(),
        Some(Ok(Err(code))) => format!("{code:?}").replace("ErrorCode::", ""),
        _ => "lost".into(),
    }
}

/// Makes the host hold things for the guest, until it is refused.
fn hoard(what: &str) -> String {
    let (kind, url) = what.split_once(' ').unwrap_or((what, ""));
    let filler = "x".repeat(100_000);
    for round in 0..100_000 {
        let is_refused = match kind {
            "headers" => Fields::from_list(&[("x".into(), filler.clone().into())])
                .map(std::mem::forget)
                .is_err(),
            "shared" => {
                host::shared::update(&round.to_string(), |_| filler.clone().into()).is_err()
            }
            "locks" => host::lock(&format!("{round}{filler}")).is_err(),
            "requests" => {
                let Ok(pending) = start("GET", url) else { break };
                host::sleep(Duration::from_millis(1));
                let is_refused = pending.get().is_some();
                std::mem::forget(pending);
                is_refused
            }
            // Never read, so that the host keeps each body.
            _ => {
                let Ok(pending) = start("GET", url) else { break };
                pending.subscribe().block();
                let response = pending.get();
                let is_refused = !matches!(response, Some(Ok(Ok(_))));
                std::mem::forget(response);
                is_refused
            }
        };
        if is_refused {
            return format!("refused after {round}");
        }
    }
    "never refused".into()
}
