use std::sync::Arc;

use futures::FutureExt;
use tidewright_fetch::helm::{Chart, ChartSource};
use tidewright_fetch::oci::{Backend, Ctf, ImageReference, Store};
use tidewright_fetch::{Client, Endpoint, Host, Result, blocking};

use crate::config::Config;
use crate::repository::{Location, RepositorySpec, component_path, join};

/// One repository under one configuration.
#[derive(Clone)]
pub struct Session {
    pub(crate) client: Client,
    pub(crate) repository: RepositorySpec,
    pub(crate) config: Arc<Config>,
}

impl Session {
    /// Costs nothing and contacts nobody, so open one for each piece of work, with the configuration of that moment.
    pub fn new(client: &Client, repository: RepositorySpec, config: impl Into<Arc<Config>>) -> Self {
        Self { client: client.clone(), repository, config: config.into() }
    }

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
        let settings = self.config.http.settings(host);
        let mut host = host.clone();
        // Settled before the login is chosen, so that one meant for https alone never travels in the clear.
        if matches!(host.scheme.as_str(), "" | "oci")
            && settings.plain_http.unwrap_or_else(|| self.is_own_plain_host(&host))
        {
            host.scheme = "http".into();
        }
        let login = self.config.credentials.login(kind, &host, credential_path).await?;
        Endpoint::new(&self.client, host.origin()?, login, &settings)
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

    pub(crate) async fn chart_source<'a>(&'a self, chart: &'a Chart) -> Result<ChartSource<'a>> {
        let (host, path) = Host::split(&chart.repository).map_err(|cause| cause.within("access.helmRepository"))?;
        let endpoint = self.endpoint("HelmChartRepository", &host, path).await?;
        let open_store = Box::new(move |image| async move { self.image_store(&image).await }.boxed());
        Ok(ChartSource::new(endpoint, &join(path, "index.yaml"), chart, open_store))
    }

    pub(crate) async fn image_store(&self, image: &ImageReference) -> Result<Store> {
        let endpoint = self.endpoint("OCIRegistry", &image.host, "").await?;
        Store::new(Backend::Registry(endpoint.into()), image.repository.clone(), self.client.cache.clone())
    }
}
