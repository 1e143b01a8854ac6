//! Runs its `steps` directly on the WASI bindings, and reports the result of each. The resource
//! does so in its create, and the data source in its read.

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
        // `$0` in a step is the last reply, and `$1` and so on are what `take` has found.
        let mut kept = vec![String::new()];
        let results =
            self.steps.iter().map(|step| try_step(step, &mut kept)).collect::<Result<_>>()?;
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

fn try_step(step: &str, kept: &mut Vec<String>) -> Result<String> {
    let fill =
        |step: String, (number, text): (usize, &String)| step.replace(&format!("${number}"), text);
    let step = &*kept.iter().enumerate().fold(step.to_owned(), fill);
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
        "take" => {
            let (before, after) = rest.split_once(' ').unwrap_or_default();
            let found = kept[0].split_once(before).and_then(|(_, rest)| rest.split_once(after));
            let Some((text, _)) = found else { return Ok(format!("not in {}", kept[0])) };
            kept.push(text.into());
            "taken".into()
        }
        method => {
            let (status, reply) = start(method, rest)
                .map_or_else(|refusal| (refusal, String::new()), |pending| reply(&pending));
            kept[0] = reply;
            status
        }
    })
}

/// Starts a request from `SCHEME://AUTHORITY/PATH [NAME:VALUE]... [=BODY]`, without validating the
/// parts. `~` stands for a space in a header.
fn start(method: &str, description: &str) -> std::result::Result<FutureIncomingResponse, String> {
    let (head, body) = description.split_once(" =").unwrap_or((description, ""));
    let mut words = head.split(' ');
    let (scheme, rest) = words.next().and_then(|url| url.split_once("://")).ok_or("no URL")?;
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let headers: Vec<_> = words
        .filter_map(|word| word.split_once(':'))
        .map(|(name, value)| (name.into(), value.replace('~', " ").into()))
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

/// Waits for a reply, and returns its status, and its headers with the start of its body.
fn reply(pending: &FutureIncomingResponse) -> (String, String) {
    pending.subscribe().block();
    let response = match pending.get() {
        Some(Ok(Ok(response))) => response,
        Some(Ok(Err(code))) => {
            return (format!("{code:?}").replace("ErrorCode::", ""), String::new());
        }
        _ => return ("lost".into(), String::new()),
    };
    let headers =
        response.headers().entries().into_iter().flat_map(|(_, value)| [value, vec![b'\n']]);
    let start =
        response.consume().and_then(|body| body.stream()?.blocking_read(2048).map_err(drop));
    let text = Vec::from_iter(headers.chain(start)).concat();
    (response.status().to_string(), String::from_utf8_lossy(&text).into())
}

/// Makes the host allocate resources for the guest, until the host refuses.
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
            // Never read the replies, so that the host keeps each body.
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
