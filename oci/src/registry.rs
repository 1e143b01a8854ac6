//! The part of the OCI distribution protocol that tfbox uses, on one repository.
//!
//! Every response that is read into memory has a size limit.

mod transport;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures_util::stream;
use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, LOCATION};
use reqwest::{Body, Method, RequestBuilder};

use super::{Access, Digest, Reference, Reporter};
use crate::report::Meter;
use transport::{SMALL, Transport};

pub const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const INDEX: &str = "application/vnd.oci.image.index.v1+json";
const MANIFEST_TYPES: [&str; 3] =
    [MANIFEST, INDEX, "application/vnd.docker.distribution.manifest.v2+json"];
const UPLOAD_PIECE: usize = 64 << 10;

/// A client for one repository, which connects on first use.
pub struct Registry {
    reference: Reference,
    access: Access,
    reporter: &'static dyn Reporter,
    transport: Option<Transport>,
}

impl Registry {
    pub fn new(reference: &Reference, access: Access, reporter: &'static dyn Reporter) -> Self {
        Self { reference: reference.clone(), access, reporter, transport: None }
    }

    /// Tells the reporter that a component's transfer begins.
    pub(crate) fn start_transfer(&self, size: u64) -> Meter {
        Meter::shown_by(self.reporter.transfer(self.access, &self.reference, size))
    }

    async fn transport(&mut self) -> Result<&mut Transport> {
        let transport = match self.transport.take() {
            Some(transport) => transport,
            None => Transport::connect(&self.reference, self.access, self.reporter).await?,
        };
        Ok(self.transport.insert(transport))
    }

    /// Returns the manifest that a tag currently points to, if there is one.
    pub(crate) async fn tagged(&mut self, tag: &str) -> Result<Option<Vec<u8>>> {
        self.get(&format!("manifests/{tag}"), SMALL, &Meter::default()).await
    }

    pub(crate) async fn manifest(&mut self, digest: &Digest) -> Result<Vec<u8>> {
        self.addressed("manifests", digest, SMALL, &Meter::default()).await
    }

    pub(crate) async fn blob(
        &mut self,
        digest: &Digest,
        size: u64,
        meter: &Meter,
    ) -> Result<Vec<u8>> {
        self.addressed("blobs", digest, size, meter).await
    }

    /// Returns the index of a manifest's attachments. Older registries keep it under a tag.
    pub(crate) async fn referrers(&mut self, subject: &Digest) -> Result<Option<Vec<u8>>> {
        match self.get(&format!("referrers/{subject}"), SMALL, &Meter::default()).await {
            Ok(Some(index)) => Ok(Some(index)),
            Err(error)
                if error.downcast_ref::<transport::Refusal>().is_none_or(|it| it.is_passing) =>
            {
                Err(error)
            }
            _ => self.tagged(&format!("sha256-{}", subject.hex())).await,
        }
    }

    async fn addressed(
        &mut self,
        kind: &str,
        digest: &Digest,
        limit: u64,
        meter: &Meter,
    ) -> Result<Vec<u8>> {
        let bytes = self.get(&format!("{kind}/{digest}"), limit, meter).await?;
        let bytes = bytes.with_context(|| format!("the registry doesn't have {digest}"))?;
        let actual = Digest::of(&bytes);
        ensure!(
            actual == *digest,
            "what the registry sent doesn't match its digest, so it is damaged or was tampered \
             with, and was not kept.\nexpected {digest}\nreceived {actual}"
        );
        Ok(bytes)
    }

    async fn get(&mut self, path: &str, limit: u64, meter: &Meter) -> Result<Option<Vec<u8>>> {
        let transport = self.transport().await?;
        let accept = |request: RequestBuilder| request.header(ACCEPT, MANIFEST_TYPES.join(", "));
        let reply = transport.send(Method::GET, transport.url(path)?, accept, limit, meter).await?;
        if reply.is_missing() { Ok(None) } else { Ok(Some(reply.accepted()?.body)) }
    }

    /// Uploads a blob, unless the repository has it.
    pub(crate) async fn put_blob(&mut self, bytes: &Arc<[u8]>, meter: &Meter) -> Result<()> {
        let (digest, transport) = (Digest::of(bytes), self.transport().await?);
        let unseen = Meter::default();
        let empty = |request: RequestBuilder| request.header(CONTENT_LENGTH, 0);
        let url = transport.url(&format!("blobs/{digest}"))?;
        if transport.send(Method::HEAD, url, empty, SMALL, &unseen).await?.accepted().is_ok() {
            return Ok(());
        }
        let start = transport.url("blobs/uploads/")?;
        let started = transport.send(Method::POST, start.clone(), empty, SMALL, &unseen).await?;
        let headers = started.accepted()?.headers;
        let mut url = headers
            .get(LOCATION)
            .and_then(|location| start.join(location.to_str().ok()?).ok())
            .context("the registry didn't say where to upload")?;
        url.query_pairs_mut().append_pair("digest", &digest.to_string());
        let fill = |request: RequestBuilder| {
            let (bytes, meter, size) = (bytes.clone(), meter.clone(), bytes.len());
            let pieces = (0..size).step_by(UPLOAD_PIECE).map(move |start| {
                let end = size.min(start + UPLOAD_PIECE);
                meter.set_position(end as u64);
                std::io::Result::Ok(bytes[start..end].to_vec())
            });
            request
                .header(CONTENT_TYPE, "application/octet-stream")
                .header(CONTENT_LENGTH, size)
                .body(Body::wrap_stream(stream::iter(pieces)))
        };
        transport.send(Method::PUT, url, fill, SMALL, meter).await?.accepted()?;
        Ok(())
    }

    pub(crate) async fn put_manifest(&mut self, tag: &str, manifest: &[u8]) -> Result<()> {
        let transport = self.transport().await?;
        let url = transport.url(&format!("manifests/{tag}"))?;
        let fill = |request: RequestBuilder| {
            request.header(CONTENT_TYPE, MANIFEST).body(manifest.to_vec())
        };
        let reply = transport.send(Method::PUT, url, fill, SMALL, &Meter::default()).await?;
        reply.accepted()?;
        Ok(())
    }
}
