//! The engines' `s3` backend, on moto.

use serde_json::{Value, json};

use crate::aws::{REGION, moto};
use crate::{Api, Project};

/// A bucket of its own, with the state at `app/state`.
pub struct S3Backend {
    /// A proxy in front of moto, for inspecting requests or scripting a reply.
    pub front: Api,
    /// The bucket's name.
    pub bucket: String,
}

impl S3Backend {
    /// Makes the bucket.
    pub fn start() -> Self {
        let (front, bucket) = (Api::start(), format!("state-{:x}", fastrand::u64(..)));
        moto::create_bucket(&bucket);
        let this = Self { front, bucket };
        this.behave();
        this
    }

    /// Removes every scripted reply.
    pub fn behave(&self) {
        self.front.behave();
        self.front.on("*", "/", |request, _| request.forward(moto::address()));
    }

    /// Writes `backend.tf.json`, with made-up keys. `more` adds settings, and a null removes one.
    pub fn serve(&self, project: &Project, more: Value) {
        let url = self.front.url();
        let mut settings = json!({
            "bucket": self.bucket, "key": "app/state", "region": REGION,
            "access_key": "BACKENDKEY", "secret_key": "secret",
            "endpoints": { "s3": url, "sts": url }, "use_path_style": true, "use_lockfile": true,
            "skip_credentials_validation": true, "skip_requesting_account_id": true, "max_retries": 1,
        });
        settings.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        project.write(
            "backend.tf.json",
            json!({ "terraform": { "backend": { "s3": settings } } }).to_string(),
        );
    }

    /// The path prefix of the journal's objects.
    pub fn journal(&self) -> String {
        format!("/{}/app/state.tfbox-journal/", self.bucket)
    }

    /// The names of all the bucket's objects.
    pub fn names(&self) -> Vec<String> {
        let listing = moto::s3("GET", &format!("/{}?list-type=2", self.bucket), "").body;
        listing.split("<Key>").skip(1).flat_map(|it| it.split('<').next()).map(Into::into).collect()
    }

    /// An object's text.
    pub fn read(&self, name: &str) -> String {
        moto::s3("GET", &format!("/{}/{name}", self.bucket), "").body
    }

    /// Does what `force-unlock` does.
    pub fn unlock(&self) {
        moto::s3("DELETE", &format!("/{}/app/state.tflock", self.bucket), "");
    }

    /// The instances in the state.
    pub fn instances(&self) -> Vec<Value> {
        crate::backend::instances_in(
            &serde_json::from_str(&self.read("app/state")).unwrap_or_default(),
        )
    }
}
