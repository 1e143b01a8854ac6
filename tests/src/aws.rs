//! The AWS services that the tests start: moto's server behind a proxy that adds faults and the
//! rules that moto lacks, and a fake of CloudFront.

mod attributes;
mod call;
mod cloudfront;
mod dependencies;
mod faults;
pub mod moto;

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

pub use self::call::{Answer, Call};
pub use self::cloudfront::CloudFront;
use self::faults::Faults;
use crate::{Api, Project, Reply};

/// The region of every test and example.
pub const REGION: &str = "eu-west-1";

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples");

/// An isolated AWS account, with every service at one URL.
///
/// The account always deduplicates by client token, refuses to delete what is in use, and enforces
/// AWS's rules for changing attributes.
pub struct Cloud {
    api: Api,
    account: u64,
    faults: Arc<Mutex<Faults>>,
    cloudfront: Arc<Mutex<CloudFront>>,
}

impl Cloud {
    /// Opens an empty account.
    pub fn start() -> Self {
        static ACCOUNTS: AtomicU64 = AtomicU64::new(100_000_000_000);
        let account = ACCOUNTS.fetch_add(1, Ordering::Relaxed);
        let (faults, cloudfront) = Default::default();
        let cloud = Self { api: Api::start(), account, faults, cloudfront };
        let (faults, cloudfront) = (cloud.faults.clone(), cloud.cloudfront.clone());
        // Blocking on moto in the hook serializes the account's calls, which moto requires.
        cloud.api.on("POST", "/", move |request, _| {
            faults.lock().unwrap().answer(Call::of(request, account))
        });
        cloud
            .api
            .on("*", cloudfront::ROOT, move |request, _| cloudfront.lock().unwrap().serve(request));
        cloud
    }

    /// The server, for its URL and the requests that it got.
    pub fn api(&self) -> &Api {
        &self.api
    }

    /// Sandboxes `builtin:aws` in a project, and points it here. `provider.tf` has its block.
    pub fn serve(&self, project: &Project) {
        project.sandbox("tfbox/aws", "builtin:aws");
        project.append("tfbox.toml", &format!("allow_hosts = [{:?}]", self.api.url()));
        project.write("provider.tf", format!("provider \"aws\" {{\n  region = {REGION:?}\n}}\n"));
        self.connect(project);
    }

    /// Copies a folder of `examples/` to a project, with this server in place of AWS.
    pub fn serve_example(&self, project: &Project, name: &str) {
        for file in ["main.tf", "tfbox.toml"] {
            project.write(file, fs::read(Path::new(EXAMPLES).join(name).join(file)).unwrap());
        }
        project.edit("tfbox.toml", "https://*.amazonaws.com", &self.api.url());
        self.connect(project);
    }

    fn connect(&self, project: &Project) {
        let url = self.api.url();
        let services = ["autoscaling", "cloudfront", "ec2", "elb", "logs"];
        let endpoints = services.map(|service| format!("    {service} = {url:?}\n")).concat();
        let block = format!("provider \"aws\" {{\n  endpoints {{\n{endpoints}  }}\n}}\n");
        project.write("endpoints_override.tf", block);

        let folder = project.outside("home/.aws");
        fs::create_dir_all(&folder).unwrap();
        let keys = "[default]\naws_access_key_id = AKIDTEST\naws_secret_access_key = test-secret\n";
        fs::write(folder.join("credentials"), keys).unwrap();
    }

    /// Calls a query API directly, bypassing the injected faults. `service` is the name used in a
    /// signature, and `form` is a body such as `Action=DescribeVpcs`.
    #[track_caller]
    pub fn ask(&self, service: &str, form: &str) -> Answer {
        let answer = Call::query(self.account, service, form).forward();
        assert_eq!(answer.status, 200, "{form}: {}", answer.body);
        answer
    }

    /// The calls of an action so far, apart from CloudFront's.
    pub fn calls(&self, action: &str) -> Vec<Call> {
        let requests = self.api.requests();
        let calls = requests.iter().map(|request| Call::of(request, self.account));
        calls.filter(|call| call.action() == action).collect()
    }

    /// Waits until an action has been called `count` times, and answered.
    #[track_caller]
    pub fn wait_for(&self, count: usize, action: &str) {
        let came = crate::poll(|| (self.calls(action).len() >= count).then_some(()));
        assert!(came.is_some(), "fewer than {count} of {action} came");
    }

    /// Lets `hook` answer the next `times` calls of an action. It may [`Call::forward`] them.
    pub fn on(
        &self,
        action: &str,
        times: usize,
        hook: impl FnMut(&Call) -> Reply + Send + 'static,
    ) {
        self.faults().hooks.insert(action.into(), (times, Box::new(hook)));
    }

    /// Answers the next `times` calls of an action with a 400 and an error's code.
    pub fn refuse(&self, action: &str, times: usize, code: &'static str) {
        self.on(action, times, move |call| call.refusal(400, code, "refused by the test"));
    }

    /// Carries out the next call of an action, and closes the connection instead of replying.
    pub fn drop_reply(&self, action: &str) {
        self.faults().dropped.push(action.into());
    }

    /// Throttles the first call of each action, in its service's own way.
    pub fn throttle(&self) {
        self.faults().throttled = Some(Vec::new());
    }

    /// Starts every listing with an empty page.
    pub fn paginate(&self) {
        self.faults().paginates = true;
    }

    /// Keeps every instance pending, in scaling groups too.
    pub fn slow_boots(&self) {
        self.faults().boots_slowly = true;
    }

    /// Clears every injected fault.
    pub fn behave(&self) {
        let mut faults = self.faults();
        *faults = Faults { tokens: std::mem::take(&mut faults.tokens), ..Faults::default() };
    }

    /// Locks the fake CloudFront, which answers no request until the guard is dropped.
    pub fn cloudfront(&self) -> MutexGuard<'_, CloudFront> {
        self.cloudfront.lock().unwrap()
    }

    fn faults(&self) -> MutexGuard<'_, Faults> {
        self.faults.lock().unwrap()
    }
}
