//! Requests to one server under one login, with redirects, timeouts, retries and bounded reads.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_LENGTH, HeaderName, LOCATION, RETRY_AFTER, USER_AGENT};
use http::{HeaderMap, HeaderValue, Method, StatusCode, Uri};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use tokio::time::{Instant, timeout, timeout_at};

use super::connect::{Pool, pool};
use super::reference::{Host, resolve_url};
use crate::cache::{Cache, Key};
use crate::client::{HostGuard, Options};
use crate::config::{HttpSettings, Login};
use crate::digest::fingerprint;
use crate::error::{Error, ErrorKind, Result, bail, error};

pub(super) type Body = UnsyncBoxBody<Bytes, std::io::Error>;

const MAX_REDIRECTS: usize = 10;
const MAX_ERROR_BODY: u64 = 16 << 10;
const MAX_RETRY_WAIT: Duration = Duration::from_secs(10);
/// Bytes a second. A transfer that stays below this ends, so that a dripping server cannot hold a caller for ever.
const MIN_RATE: u64 = 16 << 10;
/// Roughly the memory of a pool's root certificates.
const POOL_WEIGHT: usize = 128 << 10;

#[derive(Clone)]
pub(crate) struct Request {
    pub method: Method,
    pub url: String,
    pub headers: Vec<(HeaderName, String)>,
    pub body: Bytes,
    /// The rights that a token needs for this request.
    pub scope: String,
}

impl Request {
    pub fn new(method: Method, url: String) -> Self {
        Self { method, url, headers: Vec::new(), body: Bytes::new(), scope: String::new() }
    }

    pub fn header(mut self, name: HeaderName, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }
}

pub(crate) struct Reply<B = Bytes> {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// Where the answer came from, after redirects.
    pub url: String,
    pub body: B,
}

impl<B> Reply<B> {
    pub fn header(&self, name: impl http::header::AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

impl Reply {
    pub fn success(self) -> Result<Self> {
        let kind = match self.status.as_u16() {
            200..300 => return Ok(self),
            401 | 403 => ErrorKind::Denied,
            404 => ErrorKind::NotFound,
            408 | 429 | 500.. => ErrorKind::Unavailable,
            _ => ErrorKind::Unsupported,
        };
        // Free text could echo a credential, so only a registry's error code is passed on.
        let body: serde_json::Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let is_code =
            |code: &&str| code.len() < 32 && code.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
        let code =
            body["errors"][0]["code"].as_str().filter(is_code).map(|code| format!(" ({code})")).unwrap_or_default();
        Err(Error::new(kind, format!("{} answered {}{code}", printable(&self.url), self.status)))
    }
}

/// One server as one login sees it.
#[derive(Clone)]
pub(crate) struct Endpoint {
    /// `scheme://host[:port]`. The login is sent here and to the token service that this server names, nowhere else.
    pub origin: String,
    /// Covers everything that decides what this endpoint can fetch and from whom. Cache keys start with it.
    pub identity: Key,
    pub(super) login: Arc<Login>,
    /// Pools, challenges and tokens.
    pub(super) state: Arc<Cache>,
    pool: Pool,
    timeout: Duration,
    retries: u32,
    host_guard: Option<HostGuard>,
}

impl Endpoint {
    pub fn new(
        host: &Host,
        login: Login,
        settings: &HttpSettings,
        options: &Options,
        state: Arc<Cache>,
    ) -> Result<Self> {
        let scheme = if host.scheme == "http" { "http" } else { "https" };
        let authority = if host.name == "docker.io" { "registry-1.docker.io".into() } else { host.authority() };
        let origin = format!("{scheme}://{authority}");
        let skip_verification = settings.insecure_skip_verify == Some(true);
        let authorities =
            [&options.root_cas_pem, settings.root_cas.as_deref().unwrap_or(""), &login.certificate_authority];
        let trust =
            fingerprint(authorities.into_iter().chain([if skip_verification { "unverified" } else { "verified" }]));
        let pool = match state.get(&trust) {
            Some(pool) => pool,
            None => {
                let pool = pool(&authorities, skip_verification)?;
                state.put(trust, pool.clone(), POOL_WEIGHT);
                pool
            }
        };
        let secrets = [&origin, &login.username, &login.password, &login.access_token, &login.refresh_token];
        Ok(Self {
            identity: fingerprint([trust, fingerprint(secrets)]),
            origin,
            login: Arc::new(login),
            state,
            pool,
            timeout: settings.timeout.unwrap_or(options.timeout),
            retries: settings.retries.unwrap_or(options.retries),
            host_guard: options.host_guard.clone(),
        })
    }

    /// Sends a request that may be repeated, and reads at most `limit` bytes. Any status is an answer.
    pub async fn call(&self, request: &Request, limit: u64) -> Result<Reply> {
        let mut attempt = 0;
        loop {
            let outcome = async { self.read(self.open(request).await?, limit).await }.await;
            let backoff = Duration::from_millis(200 << attempt.min(6));
            let wait = match &outcome {
                Ok(reply) if matches!(reply.status.as_u16(), 408 | 429 | 500 | 502..=504) => {
                    reply.header(RETRY_AFTER).and_then(|it| it.parse().ok()).map_or(backoff, Duration::from_secs)
                }
                Err(cause) if cause.kind() == ErrorKind::Unavailable => backoff.min(MAX_RETRY_WAIT),
                _ => return outcome,
            };
            if attempt >= self.retries || wait > MAX_RETRY_WAIT {
                return outcome;
            }
            tokio::time::sleep(wait).await;
            attempt += 1;
        }
    }

    /// Follows redirects. `authorization` goes only to the origin `owner`.
    pub(super) async fn follow(
        &self,
        request: &Request,
        authorization: Option<&str>,
        owner: &str,
    ) -> Result<Reply<Body>> {
        let mut request = request.clone();
        for _ in 0..=MAX_REDIRECTS {
            let authorization = authorization.filter(|_| same_origin(&request.url, owner));
            let body = Full::new(request.body.clone()).map_err(|never| match never {}).boxed_unsync();
            let reply = self.send(&request, authorization, body, request.body.len() as u64).await?;
            let (301..=303 | 307 | 308, Some(location)) = (reply.status.as_u16(), reply.header(LOCATION)) else {
                return Ok(reply);
            };
            let next = resolve_url(&request.url, location);
            // The body of a POST may be a refresh token.
            if request.method == Method::POST && !request.body.is_empty() && !same_origin(&next, owner) {
                bail!(Denied, "{} redirects a login to another server", printable(&request.url));
            }
            // Reading the rest frees the connection for the next request.
            self.read(reply, 0).await?;
            request.url = next;
        }
        bail!(Unavailable, "{} is one of more than {MAX_REDIRECTS} redirects", printable(&request.url))
    }

    pub(super) async fn send(
        &self,
        request: &Request,
        authorization: Option<&str>,
        body: Body,
        size: u64,
    ) -> Result<Reply<Body>> {
        let url = &request.url;
        if self.origin.starts_with("https:") && !url.starts_with("https:") {
            bail!(Denied, "{} sends us on to {}, which does not use TLS", self.origin, printable(url));
        }
        let mut builder = http::Request::builder().method(&request.method).uri(url);
        builder = builder.header(USER_AGENT, concat!("tidewright/", env!("CARGO_PKG_VERSION")));
        for (name, value) in &request.headers {
            builder = builder.header(name, value);
        }
        if matches!(request.method, Method::POST | Method::PUT) {
            builder = builder.header(CONTENT_LENGTH, size);
        }
        if let Some(authorization) = authorization {
            let mut value = HeaderValue::try_from(authorization)
                .map_err(|_| error!(Config, "the token for {} has characters that HTTP does not allow", self.origin))?;
            value.set_sensitive(true);
            builder = builder.header(AUTHORIZATION, value);
        }
        let built =
            builder.body(body).map_err(|cause| error!(Malformed, "cannot request {}: {cause}", printable(url)))?;
        if let Some(HostGuard(check)) = &self.host_guard {
            let uri = built.uri();
            let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("https") { 443 } else { 80 });
            check(uri.host().unwrap_or_default(), port).map_err(|refusal| Error::new(ErrorKind::Denied, refusal))?;
        }
        let allowed = self.timeout + Duration::from_secs(size / MIN_RATE);
        let response = timeout(allowed, self.pool.request(built))
            .await
            .map_err(|_| error!(Unavailable, "{} did not answer within {allowed:?}", printable(url)))?
            .map_err(|cause| network_error(url, &cause))?;
        let (parts, body) = response.into_parts();
        let body = body.map_err(std::io::Error::other).boxed_unsync();
        Ok(Reply { status: parts.status, headers: parts.headers, url: url.clone(), body })
    }

    /// Reads the body. `limit` applies to a success; of a failure only the start is read.
    pub(super) async fn read(&self, reply: Reply<Body>, limit: u64) -> Result<Reply> {
        let Reply { status, headers, url, body } = reply;
        let body = if status.is_success() {
            self.collect(body, &url, limit).await?
        } else {
            self.collect(body, &url, MAX_ERROR_BODY).await.unwrap_or_default()
        };
        Ok(Reply { status, headers, url, body })
    }

    async fn collect(&self, mut body: Body, url: &str, limit: u64) -> Result<Bytes> {
        let start = Instant::now();
        let mut content = Vec::new();
        loop {
            let earned = Duration::from_secs(content.len() as u64 / MIN_RATE);
            let deadline = (start + earned).min(Instant::now()) + self.timeout;
            let frame = timeout_at(deadline, body.frame()).await;
            let Some(frame) = frame.map_err(|_| error!(Unavailable, "the answer of {} stalled", printable(url)))?
            else {
                // The cache counts the length, so no spare capacity may stay behind it.
                return Ok(content.into_boxed_slice().into());
            };
            let data = frame.map_err(|cause| network_error(url, &cause))?.into_data().unwrap_or_default();
            if (content.len() + data.len()) as u64 > limit {
                bail!(TooLarge, "{} sends more than {limit} bytes", printable(url));
            }
            content.extend_from_slice(&data);
        }
    }

    /// Ends a body with an error once it has been silent for the timeout.
    pub(super) fn watch_for_stall(&self, body: Body) -> Body {
        let allowed = self.timeout;
        let frames = futures::stream::try_unfold(body, move |mut body| async move {
            Ok(timeout(allowed, body.frame()).await?.transpose()?.map(|frame| (frame, body)))
        });
        http_body_util::StreamBody::new(frames).boxed_unsync()
    }
}

fn network_error(url: &str, cause: &(dyn std::error::Error + 'static)) -> Error {
    let root = std::iter::successors(Some(cause), |cause| cause.source()).last().unwrap_or(cause).to_string();
    let (kind, hint) = match &root {
        root if root.contains("UnknownIssuer") || root.contains("CaUsedAsEndEntity") => {
            (ErrorKind::Denied, " (is its authority missing from rootCAsPEM?)")
        }
        root if root.contains("invalid peer certificate") => (ErrorKind::Denied, ""),
        root if root.contains("InvalidContentType") => (ErrorKind::Unavailable, " (does it speak plain HTTP?)"),
        _ => (ErrorKind::Unavailable, ""),
    };
    Error::new(kind, format!("cannot reach {}: {root}{hint}", printable(url)))
}

pub(super) fn same_origin(first: &str, second: &str) -> bool {
    let origin = |url: &str| {
        let uri: Uri = url.parse().ok()?;
        let secure = uri.scheme_str()? == "https";
        Some((secure, uri.host()?.to_ascii_lowercase(), uri.port_u16().unwrap_or(if secure { 443 } else { 80 })))
    };
    origin(first).is_some_and(|first| Some(first) == origin(second))
}

/// Without login and query: a redirect to storage carries its authorisation there.
pub(super) fn printable(url: &str) -> String {
    let Ok(uri) = url.parse::<Uri>() else { return "an invalid URL".into() };
    let port = uri.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}://{}{port}{}", uri.scheme_str().unwrap_or_default(), uri.host().unwrap_or_default(), uri.path())
}
