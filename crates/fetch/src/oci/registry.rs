//! The OCI distribution protocol, for one repository.

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, LINK, LOCATION};
use http::{Method, StatusCode};

use super::manifest::{MANIFEST_TYPES, MAX_MANIFEST_SIZE, Manifest, Pointer};
use crate::digest::Digest;
use crate::http::address::resolve_link;
use crate::{Endpoint, Reply, Request, Result, bail, error};

const MAX_TAG_PAGES: usize = 1000;
const MAX_REFERRER_PAGES: usize = 10;
const MAX_TAG_BYTES: u64 = 8 << 20;
/// For answers whose body we do not need.
const MAX_RECEIPT: u64 = 1 << 20;

impl Endpoint {
    /// A refusal counts as healthy: the registry is there, and rights differ by repository.
    pub async fn ping(&self) -> Result<()> {
        let reply = self.read(self.follow(&self.request(Method::GET, "/v2/"), None).await?, MAX_RECEIPT).await?;
        if matches!(reply.status.as_u16(), 401 | 403) { Ok(()) } else { reply.success().map(drop) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Registry<'a> {
    pub endpoint: &'a Endpoint,
    pub repository: &'a str,
}

impl Registry<'_> {
    fn pull(self, method: Method, path: &str) -> Request {
        let mut request = self.endpoint.request(method, &format!("/v2/{}/{path}", self.repository));
        request.scope = format!("repository:{}:pull", self.repository);
        if path.starts_with("manifests/") { request.header(ACCEPT, MANIFEST_TYPES.join(", ")) } else { request }
    }

    fn push(self, method: Method, path: &str) -> Request {
        Request { scope: format!("repository:{}:pull,push", self.repository), ..self.pull(method, path) }
    }

    pub async fn tags(self) -> Result<Vec<String>> {
        #[derive(serde::Deserialize)]
        struct Page {
            tags: Option<Vec<String>>,
        }
        let mut request = self.pull(Method::GET, "tags/list");
        let (mut tags, mut budget) = (Vec::new(), MAX_TAG_BYTES);
        for _ in 0..MAX_TAG_PAGES {
            let reply = self.endpoint.call(&request, budget).await?;
            if reply.status == StatusCode::NOT_FOUND && budget == MAX_TAG_BYTES {
                return Ok(tags);
            }
            let reply = reply.success()?;
            budget -= reply.body.len() as u64;
            let page: Page = serde_json::from_slice(&reply.body)
                .map_err(|_| error!(Malformed, "{} sent a malformed tag list", self.endpoint.origin))?;
            tags.extend(page.tags.unwrap_or_default());
            match next_page(&reply) {
                Some(next) => request.url = resolve_link(&reply.url, next)?,
                None => return Ok(tags),
            }
        }
        bail!(TooLarge, "the tag list of {} has more than {MAX_TAG_PAGES} pages", self.repository)
    }

    /// `None` if the registry lacks this API, which each says in its own way.
    pub async fn referrers(self, digest: &Digest) -> Result<Option<Vec<Pointer>>> {
        let mut request = self.pull(Method::GET, &format!("referrers/{digest}"));
        let mut found = Vec::new();
        for _ in 0..MAX_REFERRER_PAGES {
            let reply = self.endpoint.call(&request, MAX_MANIFEST_SIZE).await?;
            if reply.status.is_client_error() && reply.status != StatusCode::TOO_MANY_REQUESTS {
                return Ok(None);
            }
            let reply = reply.success()?;
            let Ok(page) = Manifest::from_bytes(reply.body.clone()) else { return Ok(None) };
            found.extend(page.manifests);
            let Some(next) = next_page(&reply) else { break };
            request.url = resolve_link(&reply.url, next)?;
        }
        Ok(Some(found))
    }

    /// The digest behind a tag, if the registry tells it without sending the manifest.
    pub async fn peek(self, tag: &str) -> Result<Option<Digest>> {
        let reply = self.endpoint.call(&self.pull(Method::HEAD, &format!("manifests/{tag}")), 0).await?;
        if matches!(reply.status.as_u16(), 405 | 501) {
            return Ok(None);
        }
        Ok(reply.success()?.header("docker-content-digest").and_then(|digest| Digest::parse(digest).ok()))
    }

    pub async fn manifest(self, reference: &str) -> Result<Bytes> {
        let request = self.pull(Method::GET, &format!("manifests/{reference}"));
        Ok(self.endpoint.call(&request, MAX_MANIFEST_SIZE).await?.success()?.body)
    }

    pub async fn blob(self, blob: &Pointer) -> Result<Bytes> {
        let request = self.pull(Method::GET, &format!("blobs/{}", blob.digest));
        Ok(self.endpoint.call(&request, blob.size).await?.success()?.body)
    }

    /// Whether a write of this manifest or blob can be left out.
    pub async fn has(self, kind: &str, digest: &Digest) -> Result<bool> {
        let reply = self.endpoint.call(&self.push(Method::HEAD, &format!("{kind}/{digest}")), 0).await?;
        if reply.status == StatusCode::NOT_FOUND { Ok(false) } else { reply.success().map(|_| true) }
    }

    pub async fn put_manifest(self, reference: &str, manifest: &Manifest) -> Result<()> {
        let mut request = self
            .push(Method::PUT, &format!("manifests/{reference}"))
            .header(CONTENT_TYPE, &manifest.pointer.media_type);
        request.body = manifest.bytes.clone();
        self.endpoint.call(&request, MAX_RECEIPT).await?.success().map(drop)
    }

    pub async fn put_blob(self, digest: &Digest, content: Bytes) -> Result<()> {
        let request = Request { body: content, ..self.start_upload(digest).await? };
        self.endpoint.call(&request, MAX_RECEIPT).await?.success().map(drop)
    }

    /// Pipes a blob from another registry without holding it. The receiving registry checks the digest.
    pub async fn stream_blob(self, source: Registry<'_>, blob: &Pointer) -> Result<()> {
        let request = self.start_upload(&blob.digest).await?;
        let download = source.endpoint.open(&source.pull(Method::GET, &format!("blobs/{}", blob.digest))).await?;
        if !download.status.is_success() {
            return source.endpoint.read(download, 0).await?.success().map(drop);
        }
        let authorization = self.endpoint.authorization(&request.scope, "").await?;
        let authorization = authorization.as_deref().map(|it| (&self.endpoint.origin, it));
        let body = source.endpoint.relay(download.body);
        let reply = self.endpoint.send(&request, authorization, body, blob.size).await?;
        self.endpoint.read(reply, MAX_RECEIPT).await?.success().map(drop)
    }

    /// Opens an upload and returns the request that completes it.
    async fn start_upload(self, digest: &Digest) -> Result<Request> {
        let start = self.push(Method::POST, "blobs/uploads/");
        let reply = self.endpoint.call(&start, MAX_RECEIPT).await?.success()?;
        let location = reply
            .header(LOCATION)
            .ok_or_else(|| error!(Malformed, "{} named no upload location", self.endpoint.origin))?;
        let mut url = resolve_link(&reply.url, location)?;
        url.query_pairs_mut().append_pair("digest", &digest.to_string());
        Ok(Request { method: Method::PUT, url, ..start }.header(CONTENT_TYPE, "application/octet-stream"))
    }
}

fn next_page(reply: &Reply) -> Option<&str> {
    let values = reply.headers.get_all(LINK).iter().filter_map(|value| value.to_str().ok());
    let mut links = values.flat_map(|value| value.split('<')).filter_map(|link| link.split_once('>'));
    links.find(|(_, parameters)| parameters.contains("next")).map(|(link, _)| link)
}
