//! Requests to one server under one login, with redirects, timeouts, retries and bounded reads.

use std::time::Duration;

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_LENGTH, RETRY_AFTER};
use http::{HeaderValue, Method};
use reqwest::{Body, Response};
use rustls::{CertificateError, InvalidMessage};
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;

use super::address::printable;
use super::client::{Client, HttpSettings, Login, pool};
use super::message::{Reply, Request};
use super::proxy;
use crate::cache::Key;
use crate::digest::fingerprint;
use crate::{Buffer, Error, ErrorKind, Result, bail, error};

pub const LARGEST_DOWNLOAD: u64 = 100 << 20;
const MAX_REDIRECTS: usize = 10;
const MAX_ERROR_BODY: u64 = 16 << 10;
const MAX_RETRY_WAIT: Duration = Duration::from_secs(10);
/// Bytes a second. A transfer that stays below this ends, so that a dripping server cannot hold a caller for ever.
const MIN_RATE: u64 = 16 << 10;
/// Roughly the memory of a pool's root certificates.
const POOL_WEIGHT: usize = 128 << 10;

impl Client {
    /// As [`Endpoint::download`], without a login.
    pub async fn download(&self, request: &Request) -> Result<Reply> {
        Endpoint::new(self, request.url.clone(), Login::default(), &HttpSettings::default())?.download(request).await
    }
}

/// One server as one login sees it.
pub struct Endpoint {
    /// The login is sent here and to the token service that this server names, nowhere else.
    pub(crate) origin: Url,
    /// Covers everything that decides what this endpoint can fetch and from whom. Cache keys start with it.
    pub identity: Key,
    pub(crate) client: Client,
    pub(super) login: Login,
    pool: reqwest::Client,
    /// For the origin alone, since it presents the client certificate.
    own_pool: reqwest::Client,
    timeout: Duration,
    retries: u32,
}

impl Endpoint {
    pub fn new(client: &Client, mut origin: Url, login: Login, settings: &HttpSettings) -> Result<Self> {
        origin.set_path("/");
        origin.set_query(None);
        let (options, state) = (&client.options, &client.state);
        let skip_verification = settings.insecure_skip_verify == Some(true);
        let authorities =
            [&options.root_cas_pem, settings.root_cas.as_deref().unwrap_or(""), &login.certificate_authority];
        let trust =
            fingerprint(authorities.into_iter().chain([if skip_verification { "unverified" } else { "verified" }]));
        let pool_with = |certificate: &str| {
            let key = fingerprint([&trust, certificate.as_bytes()]);
            state.get(&key).map(Ok).unwrap_or_else(|| {
                let made = pool(&authorities, skip_verification, certificate, &options.host_guard);
                made.inspect(|pool| state.put(key, pool.clone(), POOL_WEIGHT))
            })
        };
        let (pool, own_pool) = (pool_with("")?, pool_with(&login.client_certificate)?);
        let identity = fingerprint([&trust, origin.as_str().as_bytes(), &login.fingerprint()]);
        let (timeout, retries) =
            (settings.timeout.unwrap_or(options.timeout), settings.retries.unwrap_or(options.retries));
        Ok(Self { origin, identity, client: client.clone(), login, pool, own_pool, timeout, retries })
    }

    /// One request, which is not repeated, with the login sent unasked. A success is an answer, and so is a redirect that
    /// is not followed.
    pub async fn ask(&self, request: &Request) -> Result<Reply> {
        let login = self.login.authorization();
        let reply = self.follow(request, login.as_deref().map(|it| (&self.origin, it))).await?;
        let reply = self.read(reply, LARGEST_DOWNLOAD).await?;
        if reply.status.is_redirection() { Ok(reply) } else { reply.success() }
    }

    /// As [`Self::ask`], for a whole body.
    pub async fn download(&self, request: &Request) -> Result<Reply> {
        match self.ask(request).await? {
            reply if reply.status == 200 => Ok(reply),
            reply => bail!(Unsupported, "{} answered {}, and not 200", printable(&reply.url), reply.status),
        }
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> Request {
        let mut url = self.origin.clone();
        url.set_path(path);
        Request::new(method, url)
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

    /// Follows redirects. The second part of `login` goes only to the origin of the first.
    pub(crate) async fn follow(&self, request: &Request, login: Option<(&Url, &str)>) -> Result<Reply<Response>> {
        let mut request = request.clone();
        for _ in 0..=MAX_REDIRECTS {
            let reply = self.send(&request, login, request.body.clone().into(), request.body.len() as u64).await?;
            let Some(next) = reply.redirect()? else { return Ok(reply) };
            keep_tls(&request.url, &next)?;
            if request.final_header.as_ref().is_some_and(|name| reply.headers.contains_key(name)) {
                return Ok(reply);
            }
            // The body of a POST may be a refresh token.
            if request.method == Method::POST && !request.body.is_empty() && next.origin() != request.url.origin() {
                bail!(Denied, "{} redirects a login to another server", printable(&request.url));
            }
            // Reading the rest frees the connection for the next request.
            self.read(reply, 0).await?;
            (request.url, request.is_vouched_for) = (next, false);
        }
        bail!(Unavailable, "{} is one of more than {MAX_REDIRECTS} redirects", printable(&request.url))
    }

    /// Every request passes here.
    pub(crate) async fn send(
        &self,
        request: &Request,
        login: Option<(&Url, &str)>,
        body: Body,
        size: u64,
    ) -> Result<Reply<Response>> {
        let url = &request.url;
        keep_tls(&self.origin, url)?;
        if !request.is_vouched_for {
            self.client.options.host_guard.check(url)?;
        }
        // The client cannot report a malformed proxy variable.
        proxy::for_download(url)?;
        let pool = if url.origin() == self.origin.origin() { &self.own_pool } else { &self.pool };
        let mut builder = pool.request(request.method.clone(), url.clone());
        for (name, value) in &request.headers {
            builder = builder.header(name, value);
        }
        if matches!(request.method, Method::POST | Method::PUT) {
            builder = builder.header(CONTENT_LENGTH, size).body(body);
        }
        if let Some((_, authorization)) = login.filter(|(owner, _)| owner.origin() == url.origin()) {
            let mut value = HeaderValue::try_from(authorization)
                .map_err(|_| error!(Config, "the token for {} has characters that HTTP does not allow", self.origin))?;
            value.set_sensitive(true);
            builder = builder.header(AUTHORIZATION, value);
        }
        let allowed = self.timeout + Duration::from_secs(size / MIN_RATE);
        let mut body = timeout(allowed, builder.send())
            .await
            .map_err(|_| error!(Unavailable, "{} did not answer within {allowed:?}", printable(url)))?
            .map_err(|cause| network_error(url, cause))?;
        Ok(Reply { status: body.status(), headers: std::mem::take(body.headers_mut()), url: url.clone(), body })
    }

    /// Reads the body. `limit` applies to a success; of a failure only the start is read.
    pub(crate) async fn read(&self, reply: Reply<Response>, limit: u64) -> Result<Reply> {
        let Reply { status, headers, url, body } = reply;
        let body = if status.is_success() {
            self.collect(body, &url, limit).await?
        } else {
            self.collect(body, &url, MAX_ERROR_BODY).await.unwrap_or_default()
        };
        Ok(Reply { status, headers, url, body })
    }

    async fn collect(&self, mut body: Response, url: &Url, limit: u64) -> Result<Bytes> {
        let start = Instant::now();
        let too_large = || error!(TooLarge, "{} sends more than {limit} bytes", printable(url));
        let announced = body.content_length().unwrap_or_default();
        if announced > limit && body.status().is_success() {
            return Err(too_large());
        }
        let mut content = Buffer::expecting(announced.min(limit).min(LARGEST_DOWNLOAD) as usize)?;
        loop {
            let earned = Duration::from_secs(content.as_ref().len() as u64 / MIN_RATE);
            let deadline = (start + earned).min(Instant::now()) + self.timeout;
            let chunk = timeout_at(deadline, body.chunk()).await;
            let chunk = chunk.map_err(|_| error!(Unavailable, "the answer of {} stalled", printable(url)))?;
            let Some(data) = chunk.map_err(|cause| network_error(url, cause))? else { return Ok(content.into()) };
            if (content.as_ref().len() + data.len()) as u64 > limit {
                return Err(too_large());
            }
            content.push(&data)?;
        }
    }

    /// Passes a body on, and ends it with an error once it has been silent for the timeout.
    pub(crate) fn relay(&self, body: Response) -> Body {
        let allowed = self.timeout;
        Body::wrap_stream(futures::stream::try_unfold(body, move |mut body| async move {
            let chunk = timeout(allowed, body.chunk()).await?.map_err(|it| std::io::Error::other(it.without_url()))?;
            std::io::Result::Ok(chunk.map(|chunk| (chunk, body)))
        }))
    }
}

fn keep_tls(from: &Url, to: &Url) -> Result<()> {
    if from.scheme() == "https" && to.scheme() != "https" {
        bail!(Denied, "{} sends us on to {}, which does not use TLS", printable(from), printable(to));
    }
    Ok(())
}

fn network_error(url: &Url, cause: reqwest::Error) -> Error {
    let cause = cause.without_url();
    let mut root: &(dyn std::error::Error + 'static) = &cause;
    // The `source` of an I/O error skips the error that it wraps.
    while let Some(inner) = root.downcast_ref::<std::io::Error>().map_or(root.source(), |it| Some(it.get_ref()?)) {
        root = inner;
    }
    let (kind, hint) = match root.downcast_ref() {
        Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer | CertificateError::Other(_))) => {
            (ErrorKind::Denied, " (is its authority missing from rootCAsPEM, ca.crt or --ca-file?)")
        }
        Some(rustls::Error::InvalidCertificate(_)) => (ErrorKind::Denied, ""),
        Some(rustls::Error::InvalidMessage(InvalidMessage::InvalidContentType)) => (
            ErrorKind::Unavailable,
            " (does it speak plain HTTP? That takes an http:// URL, `insecure` or --plain-http)",
        ),
        _ => (root.downcast_ref().map_or(ErrorKind::Unavailable, Error::kind), ""),
    };
    Error::new(kind, format!("cannot reach {}: {root}{hint}", printable(url)))
}
