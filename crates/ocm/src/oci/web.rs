//! Plain downloads, over the same connections, proxies and timeouts as those from registries.

use std::sync::Arc;

use bytes::Bytes;
use http::header::LOCATION;
use http::{HeaderMap, Method, StatusCode};
use http_body_util::{BodyExt, Empty};

use super::http::{Endpoint, Request, printable};
use super::reference::{Host, resolve_url};
use crate::cache::Cache;
use crate::client::Options;
use crate::digest::fingerprint;
use crate::error::{Error, ErrorKind};

/// Room for the one pool that anonymous requests share.
const CONNECTION_STATE_BYTES: u64 = 1 << 20;

pub struct Web {
    options: Options,
    connection_state: Arc<Cache>,
    cache: Cache,
}

pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// The absolute URL that a redirect leads to.
    pub location: Option<String>,
    pub body: Bytes,
}

impl Web {
    pub fn new(options: Options) -> Self {
        let connection_state = Arc::new(Cache::new(CONNECTION_STATE_BYTES));
        Self { cache: Cache::new(options.cache_bytes), options, connection_state }
    }

    /// The host and port that a request for `url` connects to.
    pub fn address(url: &str) -> Result<(String, u16), String> {
        let host = host_of(url)?;
        let port = host.port.unwrap_or(if host.scheme == "http" { 80 } else { 443 });
        Ok((host.name, port))
    }

    /// Without the query, which may be a credential.
    pub fn printable(url: &str) -> String {
        printable(url)
    }

    /// One anonymous request. It follows no redirect and reads at most `limit` bytes.
    pub async fn request(&self, method: Method, url: &str, limit: u64) -> Result<Answer, String> {
        let host = host_of(url)?;
        let exchange = async {
            let state = self.connection_state.clone();
            let endpoint = Endpoint::new(&host, Default::default(), &Default::default(), &self.options, state)?;
            let body = Empty::new().map_err(|never| match never {}).boxed_unsync();
            endpoint.read(endpoint.send(&Request::new(method, url.to_owned()), None, body, 0).await?, limit).await
        };
        let reply = exchange.await.map_err(|error| error.to_string())?;
        let location = reply.header(LOCATION).filter(|_| reply.status.is_redirection());
        let location = location.map(|location| resolve_url(url, location));
        Ok(Answer { status: reply.status, headers: reply.headers, location, body: reply.body })
    }

    /// What is cached under `key`, or else the outcome of one `load` that simultaneous callers share. `load` also
    /// gives the value's size in bytes. Failures are not kept.
    pub async fn cached<T: Clone + Send + Sync + 'static>(
        &self,
        key: &[&str],
        load: impl Future<Output = Result<(T, usize), String>>,
    ) -> Result<T, String> {
        let load = async { load.await.map_err(|cause| Error::new(ErrorKind::Unavailable, cause)) };
        self.cache.get_or_load(fingerprint(key.iter().copied()), load).await.map_err(|error| error.to_string())
    }
}

fn host_of(url: &str) -> Result<Host, String> {
    let (host, _) = Host::split(url.split(['?', '#']).next().unwrap_or_default()).map_err(|error| error.to_string())?;
    match host.scheme.as_str() {
        "http" | "https" => Ok(host),
        _ => Err("the address must start with http:// or https://".to_owned()),
    }
}
