use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::cache::{Cache, CacheStats};
use crate::config::Config;
use crate::error::{Result, blocking};
use crate::oci::ctf::Ctf;
use crate::oci::http::Endpoint;
use crate::oci::reference::{Host, ImageReference};
use crate::oci::store::{Backend, Store};
use crate::repository::{Location, RepositorySpec, component_path, join};

/// Room for about a hundred pools, or thousands of tokens.
const CONNECTION_STATE_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug)]
pub struct Options {
    /// The bound of the cache of blobs, manifests and descriptors.
    pub cache_bytes: u64,
    /// The folder beneath which repositories in the Common Transport Format may lie. Without one they are refused.
    pub ctf_root: Option<PathBuf>,
    /// Certificates in PEM that are trusted for TLS to every host, beside the system's.
    pub root_cas_pem: String,
    /// How long a server may stay silent, unless the configuration says otherwise.
    pub timeout: Duration,
    /// How often a request that failed for a passing reason is repeated, unless the configuration says otherwise.
    pub retries: u32,
    pub host_guard: Option<HostGuard>,
}

type HostCheck = dyn Fn(&str, u16) -> Result<(), String> + Send + Sync;

/// Decides by host and port whether a request may be sent. It sees each one, to a redirect or a token service too.
#[derive(Clone)]
pub struct HostGuard(pub(crate) Arc<HostCheck>);

impl HostGuard {
    pub fn new(check: impl Fn(&str, u16) -> Result<(), String> + Send + Sync + 'static) -> Self {
        Self(Arc::new(check))
    }
}

impl std::fmt::Debug for HostGuard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("HostGuard")
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            cache_bytes: 64 << 20,
            ctf_root: None,
            root_cas_pem: String::new(),
            timeout: Duration::from_secs(30),
            retries: 2,
            host_guard: None,
        }
    }
}

/// Connections, tokens and the cache. Clones share them, and tenants may: whatever is cached is served only to the
/// login that fetched it, for the repository it came from.
#[derive(Clone)]
pub struct Client {
    options: Arc<Options>,
    pub(crate) cache: Arc<Cache>,
    connection_state: Arc<Cache>,
}

impl Client {
    pub fn new(options: Options) -> Self {
        Self {
            cache: Arc::new(Cache::new(options.cache_bytes)),
            connection_state: Arc::new(Cache::new(CONNECTION_STATE_BYTES)),
            options: Arc::new(options),
        }
    }

    /// Costs nothing and contacts nobody, so open one for each piece of work, with the configuration of that moment.
    pub fn session(&self, repository: RepositorySpec, config: impl Into<Arc<Config>>) -> Session {
        Session { client: self.clone(), repository, config: config.into() }
    }

    pub fn cache_stats(&self) -> CacheStats {
        self.cache.stats()
    }
}

/// One repository under one configuration.
#[derive(Clone)]
pub struct Session {
    pub(crate) client: Client,
    pub(crate) repository: RepositorySpec,
    pub(crate) config: Arc<Config>,
}

impl Session {
    /// Whether the registry answers, or the archive has an index. Credentials are not tried.
    pub async fn check_health(&self) -> Result<()> {
        match &self.repository.0 {
            Location::Registry { host, credential_path, .. } => {
                self.endpoint("OCIRegistry", host, credential_path).await?.ping().await
            }
            Location::Ctf { path, read_only } => {
                let ctf = Ctf::new(self.client.options.ctf_root.as_deref(), path, *read_only)?;
                blocking(move || ctf.artifacts().map(drop)).await
            }
        }
    }

    pub(crate) async fn endpoint(&self, kind: &str, host: &Host, credential_path: &str) -> Result<Endpoint> {
        let settings = self.config.http_settings(host);
        let mut host = host.clone();
        // Settled before the login is chosen, so that one meant for https alone never travels in the clear.
        if matches!(host.scheme.as_str(), "" | "oci")
            && settings.plain_http.unwrap_or_else(|| self.is_own_plain_host(&host))
        {
            host.scheme = "http".into();
        }
        let login = self.config.login(kind, &host, credential_path).await?;
        Endpoint::new(&host, login, &settings, &self.client.options, self.client.connection_state.clone())
    }

    fn is_own_plain_host(&self, other: &Host) -> bool {
        matches!(&self.repository.0, Location::Registry { host, .. } if host.scheme == "http" && host.authority() == other.authority())
    }

    /// The OCI repository `name` beneath the path of `repository`.
    pub(crate) async fn store(&self, repository: &RepositorySpec, name: &str) -> Result<Store> {
        let (backend, path) = match &repository.0 {
            Location::Registry { host, path, credential_path } => {
                (Backend::Registry(self.endpoint("OCIRegistry", host, credential_path).await?.into()), join(path, name))
            }
            Location::Ctf { path, read_only } => {
                (Backend::Ctf(Ctf::new(self.client.options.ctf_root.as_deref(), path, *read_only)?), name.into())
            }
        };
        Store::new(backend, path, self.client.cache.clone())
    }

    pub(crate) async fn component_store(&self, repository: &RepositorySpec, component: &str) -> Result<Store> {
        self.store(repository, &component_path(component)).await
    }

    pub(crate) async fn image_store(&self, image: &ImageReference) -> Result<Store> {
        let endpoint = self.endpoint("OCIRegistry", &image.host, "").await?;
        Store::new(Backend::Registry(endpoint.into()), image.repository.clone(), self.client.cache.clone())
    }
}
