//! How one tenant or user reaches repositories.

use tidewright_fetch::oci::{Backend, Store};
use tidewright_fetch::{Client, Endpoint, Host, HttpSettings, Result, Url};

use crate::logins::Logins;
use crate::tool::Runner;

#[derive(Clone)]
pub struct Access {
    pub client: Client,
    pub logins: Logins,
    pub runner: Runner,
    /// Whether registries are spoken to without TLS.
    pub plain_http: bool,
}

impl Access {
    pub fn anonymous(client: &Client, runner: Runner) -> Self {
        Self { client: client.clone(), logins: Logins::default(), runner, plain_http: false }
    }

    pub(crate) fn endpoint(&self, url: &Url) -> Result<Endpoint> {
        let insecure_skip_verify = self.logins.repository(url).map(|known| known.skips_verification);
        let settings = HttpSettings { insecure_skip_verify, ..HttpSettings::default() };
        Endpoint::new(&self.client, url.clone(), self.logins.for_server(url), &settings)
    }

    pub(crate) async fn store(&self, host: &Host, repository: &str) -> Result<Store> {
        let host = registry_host(host, self.plain_http);
        let login = self.logins.for_registry(&host).await?;
        let endpoint = Endpoint::new(&self.client, host.origin()?, login, &HttpSettings::default())?;
        Store::new(Backend::Registry(endpoint.into()), repository.to_owned(), self.client.cache.clone())
    }
}

pub fn registry_host(host: &Host, plain_http: bool) -> Host {
    Host { scheme: if plain_http { "http" } else { "https" }.into(), ..host.clone() }
}
