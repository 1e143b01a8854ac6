//! A strict fake of Azure Resource Manager's resource groups and networks, and of its token service.
//! `docs/azurerm.md` lists the sources that it is written from.

mod cloud;
mod http;
mod objects;
mod rules;

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::{Api, Project, Reply};
use cloud::Cloud;

/// The id of the fake's only subscription.
pub const SUBSCRIPTION: &str = "00000000-0000-0000-0000-00000000000a";

const TOKEN_PATH: &str = "/tenant/oauth2/v2.0/token";
const SECRET: &str = "the-client-secret";

/// The id of something in the resource group `rg`, from a path such as `virtualNetworks/a`. The
/// empty path is the group.
pub fn id(path: &str) -> String {
    let group = format!("/subscriptions/{SUBSCRIPTION}/resourceGroups/rg");
    if path.is_empty() { group } else { format!("{group}/providers/Microsoft.Network/{path}") }
}

/// The fake. Its methods take paths as [`id`] does.
pub struct Arm {
    /// The server, with every request so far.
    pub api: Api,
    cloud: Arc<Mutex<Cloud>>,
}

/// How a reply tells the client to poll its long-running operation.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Polling {
    /// With an `Azure-AsyncOperation` header.
    #[default]
    AsyncOperation,
    /// With a `Location` header.
    Location,
    /// With no header, so the client must poll the object's `provisioningState`.
    State,
}

impl Arm {
    /// Starts the fake over plain HTTP, with an empty subscription.
    pub fn start() -> Self {
        Self::on(Api::start())
    }

    /// Serves the fake on an existing server.
    pub fn on(api: Api) -> Self {
        let cloud =
            Arc::new(Mutex::new(Cloud { url: api.url(), links_to: api.url(), ..Cloud::default() }));
        let shared = Arc::clone(&cloud);
        api.on("*", "/", move |request, _| http::answer(&mut shared.lock().unwrap(), request));
        Self { api, cloud }
    }

    /// Sandboxes the bundled provider, grants it access to this server, and points it here in
    /// `provider.tf`. `tfbox.toml` ends inside the provider's table.
    pub fn serve(&self, project: &Project) {
        let url = self.api.url();
        project.sandbox("tfbox/azurerm", "builtin:azurerm");
        project.write("secret", SECRET);
        project.append(
            "tfbox.toml",
            &format!(
                "allow_hosts = [{url:?}]\ncredentials = [{{ hosts = [{url:?}], oauth2 = {{ \
                 token_url = \"{url}{TOKEN_PATH}\", client_id = \"ci\", client_secret_file = \"secret\", \
                 client_auth = \"form\", scopes = [\"{url}/.default\"] }} }}]"
            ),
        );
        project.write(
            "provider.tf",
            format!(
                "provider \"azurerm\" {{\n  features {{}}\n  subscription_id = {SUBSCRIPTION:?}\n  \
                 endpoint = {url:?}\n}}\n"
            ),
        );
    }

    /// An object as a GET would return it.
    pub fn get(&self, path: &str) -> Option<Value> {
        self.cloud().objects.render(&id(path))
    }

    /// How many objects there are, children included.
    pub fn count(&self) -> usize {
        self.cloud().objects.below("").count()
    }

    /// Stores an object directly, with no delay and no validation, to simulate an outside change.
    pub fn insert(&self, path: &str, body: Value) {
        self.cloud().objects.store(&id(path), body, "Succeeded");
    }

    /// Changes an object directly, like [`Arm::insert`].
    pub fn edit(&self, path: &str, change: impl FnOnce(&mut Value)) {
        let mut body = self.get(path).expect("the object exists");
        change(&mut body);
        self.insert(path, body);
    }

    /// Deletes an object directly, with no delay and no checks.
    pub fn remove(&self, path: &str) {
        self.cloud().objects.remove(&id(path));
    }

    /// Puts a network interface in a subnet, or takes it out.
    pub fn attach_interface(&self, subnet: &str, is_attached: bool) {
        let interface = json!({ "id": id("networkInterfaces/nic/ipConfigurations/main") });
        let interfaces = Value::from_iter(is_attached.then_some(interface));
        self.edit(subnet, |subnet| subnet["properties"]["ipConfigurations"] = interfaces);
    }

    /// Sets how later operations must be polled, and their `Retry-After` in seconds.
    pub fn poll_by(&self, polling: Polling, retry_after: Option<u64>) {
        let mut cloud = self.cloud();
        (cloud.polling, cloud.retry_after) = (polling, retry_after);
    }

    /// Makes polling URLs and next-page links point to another origin.
    pub fn link_to(&self, origin: String) {
        self.cloud().links_to = origin;
    }

    /// Keeps operations running until [`Arm::release`], if their object's id contains `part`.
    pub fn hold(&self, part: &str) {
        self.cloud().held = Some(part.to_lowercase());
    }

    /// Makes a parent busy until [`Arm::release`], as someone else's operation does. Writes under it
    /// get this status and code.
    pub fn occupy(&self, path: &str, status: u16, code: &'static str) {
        self.cloud().occupied.insert(id(path).to_lowercase(), (status, code));
    }

    /// Undoes [`Arm::hold`] and [`Arm::occupy`].
    pub fn release(&self) {
        let mut cloud = self.cloud();
        cloud.held = None;
        cloud.occupied.clear();
    }

    /// Makes the next operation on an object fail with this code.
    pub fn fail_next(&self, path: &str, code: &'static str) {
        self.cloud().failures.insert(id(path).to_lowercase(), code);
    }

    /// Carries out the next PUT of an object, and never answers it.
    pub fn lose_next_reply(&self, path: &str) {
        let (cloud, mut is_first) = (Arc::clone(&self.cloud), true);
        self.api.on("PUT", &id(path), move |request, _| {
            let reply = http::answer(&mut cloud.lock().unwrap(), request);
            if std::mem::take(&mut is_first) { Reply::hang() } else { reply }
        });
    }

    /// The error codes of the writes that have been refused so far.
    pub fn refusals(&self) -> Vec<&'static str> {
        self.cloud().refusals.clone()
    }

    /// Waits until a write has been refused with `code`.
    #[track_caller]
    pub fn wait_for_refusal(&self, code: &str) {
        let found = crate::poll(|| self.refusals().contains(&code).then_some(()));
        assert!(found.is_some(), "no {code} among {:?}", self.refusals());
    }

    /// Waits until `count` operations are running at once, each of which needs its own parent.
    #[track_caller]
    pub fn wait_for_overlap(&self, count: usize) {
        let found = crate::poll(|| (self.cloud().running().count() >= count).then_some(()));
        assert!(found.is_some(), "{count} operations never overlapped");
    }

    fn cloud(&self) -> MutexGuard<'_, Cloud> {
        let mut cloud = self.cloud.lock().expect("the fake has not panicked");
        cloud.advance();
        cloud
    }
}

/// Why a request is refused.
struct Refusal {
    status: u16,
    code: &'static str,
    message: String,
}

fn refuse<T>(status: u16, code: &'static str, message: impl Into<String>) -> Result<T, Refusal> {
    Err(Refusal { status, code, message: message.into() })
}
