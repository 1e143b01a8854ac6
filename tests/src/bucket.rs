//! A fake object store in memory, written from the documentation of S3 and of Cloud Storage.
//!
//! The fake implements the XML API that the two share, and as much of Cloud Storage's JSON API as
//! the engines' `gcs` backend uses. It has one bucket, of any name, and checks no credential.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::{Api, Reply, Request};

/// A server with one bucket.
pub struct Bucket {
    /// The server, for inspecting requests or scripting a reply.
    pub api: Api,
    objects: Arc<Mutex<Objects>>,
}

#[derive(Default)]
struct Objects(BTreeMap<String, (Bytes, SystemTime)>);

impl Bucket {
    /// Starts an empty bucket that delays each reply by `latency`.
    pub fn start(latency: Duration) -> Self {
        let (api, objects) = (Api::start(), Arc::<Mutex<Objects>>::default());
        let served = objects.clone();
        api.on("*", "/", move |request, _| {
            let mut objects = served.lock().unwrap();
            let path = percent_decode_str(&request.path).decode_utf8_lossy();
            let reply = match path.split_once("/storage/v1/b/") {
                Some((_, rest)) => objects.json(request, rest.splitn(3, '/').nth(2)),
                None => {
                    objects.xml(request, path.splitn(3, '/').nth(2).filter(|it| !it.is_empty()))
                }
            };
            reply.after(latency)
        });
        Self { api, objects }
    }

    /// The names of the bucket's objects.
    pub fn names(&self) -> Vec<String> {
        self.objects.lock().unwrap().0.keys().cloned().collect()
    }

    /// Deletes an object.
    pub fn remove(&self, name: &str) {
        self.objects.lock().unwrap().0.remove(name);
    }
}

fn parameter(request: &Request, name: &str) -> Option<String> {
    let mut all = url::form_urlencoded::parse(request.query.as_ref()?.as_bytes());
    all.find(|(it, _)| it == name).map(|(_, value)| value.into())
}

impl Objects {
    fn under(&self, request: &Request) -> impl Iterator<Item = (&String, &(Bytes, SystemTime))> {
        let prefix = parameter(request, "prefix").unwrap_or_default();
        self.0.iter().filter(move |(name, _)| name.starts_with(&prefix))
    }

    fn xml(&mut self, request: &Request, name: Option<&str>) -> Reply {
        match (&*request.method, name) {
            ("PUT", Some(name)) => {
                self.0.insert(name.into(), (request.body.clone(), SystemTime::now()));
                Reply::empty(200).header("etag", "\"1\"")
            }
            ("GET", Some(name)) => self.0.get(name).map_or(Reply::empty(404), |(body, at)| {
                let reply = Reply::new(200, body.clone()).header("etag", "\"1\"");
                reply.header("last-modified", &httpdate::fmt_http_date(*at))
            }),
            ("DELETE", Some(name)) => Reply::empty(self.0.remove(name).map_or(404, |_| 204)),
            ("GET", None) => {
                let contents = String::from_iter(self.under(request).map(|(name, (body, at))| {
                    let (size, at) = (body.len(), humantime::format_rfc3339_millis(*at));
                    format!("<Contents><Key>{name}</Key><Size>{size}</Size><LastModified>{at}</LastModified></Contents>")
                }));
                Reply::new(200, format!("<ListBucketResult>{contents}</ListBucketResult>"))
            }
            ("POST", None) => {
                let names = str::from_utf8(&request.body).unwrap().split("<Key>").skip(1);
                let deleted =
                    String::from_iter(names.flat_map(|it| it.split('<').next()).map(|name| {
                        self.0.remove(name);
                        format!("<Deleted><Key>{name}</Key></Deleted>")
                    }));
                Reply::new(200, format!("<DeleteResult>{deleted}</DeleteResult>"))
            }
            _ => Reply::empty(405),
        }
    }

    fn json(&mut self, request: &Request, name: Option<&str>) -> Reply {
        let describe = |name: &str| json!({ "name": name, "generation": "1" });
        let refuse = |code| Reply::json(code, &json!({ "error": { "code": code } }));
        match (&*request.method, name) {
            ("POST", _) => {
                // The parts are the object's description and its contents.
                let kind = request.header("content-type").unwrap();
                let boundary = format!("\r\n--{}", kind.split_once("boundary=").unwrap().1);
                let parts = str::from_utf8(&request.body).unwrap().split(&boundary);
                let parts =
                    Vec::from_iter(parts.filter_map(|it| Some(it.split_once("\r\n\r\n")?.1)));
                let description: Value = serde_json::from_str(parts[0]).unwrap();
                let name = description["name"].as_str().unwrap();
                if parameter(request, "ifGenerationMatch").is_some() && self.0.contains_key(name) {
                    return refuse(412);
                }
                self.0.insert(name.into(), (parts[1].to_owned().into(), SystemTime::now()));
                Reply::json(200, &describe(name))
            }
            ("GET", None) => {
                let prefix = parameter(request, "prefix").unwrap_or_default();
                let items =
                    self.under(request).filter(|(name, _)| !name[prefix.len()..].contains('/'));
                Reply::json(
                    200,
                    &json!({ "items": Vec::from_iter(items.map(|it| describe(it.0))) }),
                )
            }
            ("GET", Some(name)) if self.0.contains_key(name) => Reply::json(200, &describe(name)),
            ("DELETE", Some(name)) if self.0.remove(name).is_some() => Reply::empty(204),
            _ => refuse(404),
        }
    }
}
