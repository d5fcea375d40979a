//! What all requests of a process share, and what may differ by host.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::guard::HostGuard;
use super::{proxy, tls};
use crate::cache::Cache;
use crate::digest::fingerprint;
use crate::{Disk, Result, error};

/// Room for about a hundred pools, or thousands of tokens.
const CONNECTION_STATE_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug)]
pub struct Options {
    /// The bound of the cache of what was fetched.
    pub cache_bytes: u64,
    pub disk: Option<Arc<Disk>>,
    /// The folder beneath which repositories in the Common Transport Format may lie. Without one they are refused.
    pub ctf_root: Option<PathBuf>,
    /// Certificates in PEM that are trusted for TLS to every host, beside the system's.
    pub root_cas_pem: String,
    /// How long a server may stay silent, unless the configuration says otherwise.
    pub timeout: Duration,
    /// How often a request that failed for a passing reason is repeated, unless the configuration says otherwise.
    pub retries: u32,
    pub host_guard: HostGuard,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            cache_bytes: 64 << 20,
            disk: None,
            ctf_root: None,
            root_cas_pem: String::new(),
            timeout: Duration::from_secs(30),
            retries: 2,
            host_guard: HostGuard::default(),
        }
    }
}

/// What is unset falls back to the next less specific place.
#[derive(Clone, Default)]
pub struct HttpSettings {
    pub plain_http: Option<bool>,
    pub insecure_skip_verify: Option<bool>,
    pub root_cas: Option<String>,
    pub timeout: Option<Duration>,
    pub retries: Option<u32>,
}

impl HttpSettings {
    pub fn or(self, fallback: Self) -> Self {
        Self {
            plain_http: self.plain_http.or(fallback.plain_http),
            insecure_skip_verify: self.insecure_skip_verify.or(fallback.insecure_skip_verify),
            root_cas: self.root_cas.or(fallback.root_cas),
            timeout: self.timeout.or(fallback.timeout),
            retries: self.retries.or(fallback.retries),
        }
    }
}

/// What we present to one host. Empty fields are absent.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Login {
    pub username: String,
    pub password: String,
    /// Sent to the registry as it is.
    pub access_token: String,
    /// Exchanged for access tokens at the registry's token service.
    pub refresh_token: String,
    /// Further roots for the host's TLS certificate.
    pub certificate_authority: String,
    /// A chain and its private key, in PEM.
    pub client_certificate: String,
}

impl Login {
    pub fn fingerprint(&self) -> [u8; 32] {
        let Self { username, password, access_token, refresh_token, certificate_authority, client_certificate } = self;
        fingerprint([username, password, access_token, refresh_token, certificate_authority, client_certificate])
    }

    /// For a server that takes it without a challenge.
    pub fn authorization(&self) -> Option<String> {
        if !self.access_token.is_empty() {
            return Some(format!("Bearer {}", self.access_token));
        }
        let pair = format!("{}:{}", self.username, self.password);
        (pair != ":").then(|| format!("Basic {}", BASE64_STANDARD.encode(pair)))
    }
}

/// Connections, tokens and the cache. Clones share them, and tenants may: whatever is cached is served only to the
/// login that fetched it, for the repository it came from.
#[derive(Clone)]
pub struct Client {
    pub options: Arc<Options>,
    pub cache: Arc<Cache>,
    /// Pools, challenges and tokens.
    pub(super) state: Arc<Cache>,
}

impl Client {
    pub fn new(options: Options) -> Self {
        let cache = Arc::new(Cache::new(options.cache_bytes).backed_by(options.disk.clone()));
        let state = Arc::new(Cache::new(CONNECTION_STATE_BYTES));
        Self { options: Arc::new(options), cache, state }
    }
}

/// The connections that trust one set of authorities, and present the `own` certificate unless that is empty.
pub(super) fn pool(
    authorities: &[&str],
    skip_verification: bool,
    own: &str,
    guard: &HostGuard,
) -> Result<reqwest::Client> {
    let mut trusted = Vec::new();
    for text in authorities.iter().filter(|text| !text.is_empty()) {
        trusted.extend(tls::certificates(text.as_bytes(), "the configured certificate authority")?);
    }
    let mut config = tls::config(tls::Trust { trusted, with_system_roots: true, skip_verification })?;
    if !own.is_empty() {
        tls::present(&mut config, own)?;
    }
    reqwest::Client::builder()
        .tls_backend_preconfigured(config)
        .proxy(reqwest::Proxy::custom(|url| proxy::for_download(url).ok().flatten()))
        .dns_resolver(guard.clone())
        .redirect(reqwest::redirect::Policy::none())
        .user_agent(concat!("tidewright/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(10))
        .pool_max_idle_per_host(8)
        .build()
        .map_err(|cause| error!(Config, "cannot set up HTTP: {cause}"))
}
