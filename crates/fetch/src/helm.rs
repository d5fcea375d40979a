//! Charts in repositories with an `index.yaml`.

use std::sync::Arc;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::BoxFuture;
use http::Method;

use crate::digest::{Digest, fingerprint};
use crate::http::address::resolve_link;
use crate::oci::{ImageReference, Store, check_size};
use crate::{Endpoint, Request, Result, bail, blocking, error};

const MAX_INDEX_SIZE: u64 = 32 << 20;
/// For a chart that is downloaded without a limit of the caller's.
pub const MAX_CHART_SIZE: u64 = 64 << 20;

pub struct Chart {
    pub repository: String,
    pub name: String,
    pub version: String,
}

const CHART_LAYER: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";

/// Opens the repository of an `oci://` address in an index, under the login for that registry.
pub type OpenStore<'a> = Box<dyn Fn(ImageReference) -> BoxFuture<'a, Result<Store>> + Send + Sync + 'a>;

enum Place {
    Web(url::Url),
    Registry(ImageReference),
}

/// A chart from a registry is not cached here, where the login for the index would be enough to get it.
#[derive(Clone)]
enum Found {
    Archive(Bytes),
    InRegistry(ImageReference),
}

struct Listing {
    place: Place,
    digest: Option<Digest>,
}

/// One chart as one login sees it.
pub struct ChartSource<'a> {
    chart: &'a Chart,
    endpoint: Endpoint,
    index: Request,
    open_store: OpenStore<'a>,
}

impl<'a> ChartSource<'a> {
    /// `index` is the path of the `index.yaml`.
    pub fn new(endpoint: Endpoint, index: &str, chart: &'a Chart, open_store: OpenStore<'a>) -> Self {
        endpoint.assume_basic();
        Self { chart, index: endpoint.request(Method::GET, index), endpoint, open_store }
    }

    fn key(&self, kind: &str) -> [u8; 32] {
        let names = [kind, self.index.url.as_str(), &self.chart.name, &self.chart.version];
        fingerprint([self.endpoint.identity, fingerprint(names)])
    }

    /// The chart's digest. The index is read again unless what it said last time is what is `expected`.
    pub async fn digest(&self, expected: Option<&Digest>) -> Result<Digest> {
        let (cache, key) = (&self.endpoint.client.cache, self.key("listing"));
        if cache.get::<Arc<Listing>>(&key).is_some_and(|known| expected.is_none() || known.digest.as_ref() != expected)
        {
            cache.remove(&key);
        }
        match self.listing().await?.digest.clone() {
            Some(digest) => Ok(digest),
            None => Ok(Digest::of(&self.download(expected, MAX_CHART_SIZE).await?)),
        }
    }

    /// The archive, hashed against `expected` or else against the index.
    pub async fn download(&self, expected: Option<&Digest>, limit: u64) -> Result<Bytes> {
        let expected = match expected {
            Some(digest) => Some(digest.clone()),
            None => self.listing().await?.digest.clone(),
        };
        let cache = &self.endpoint.client.cache;
        let key = self.key(&format!("chart {expected:?} within {limit}"));
        let checked = |archive: Bytes| expected.iter().try_for_each(|it| it.check(&archive)).map(|()| archive);
        let load = async {
            match &self.listing().await?.place {
                Place::Web(url) => {
                    let reply = self.endpoint.call(&Request::new(Method::GET, url.clone()), limit).await?;
                    checked(reply.success()?.body).map(|archive| (Found::Archive(archive.clone()), archive.len()))
                }
                Place::Registry(image) => Ok((Found::InRegistry(image.clone()), 0)),
            }
        };
        let archive = async {
            match cache.get_or_load(key, load.boxed()).await? {
                Found::Archive(archive) => Ok(archive),
                Found::InRegistry(image) => checked(self.pull(image, limit).boxed().await?),
            }
        };
        archive.await.inspect_err(|_| [key, self.key("listing")].iter().for_each(|key| cache.remove(key)))
    }

    async fn pull(&self, image: ImageReference, limit: u64) -> Result<Bytes> {
        let store = (self.open_store)(image.clone()).await?;
        let manifest = match image.digest {
            Some(digest) => digest,
            None => store.resolve_cached(&image.tag.unwrap_or_else(|| self.chart.version.replace('+', "_"))).await?,
        };
        let layers = store.manifest(&manifest).await?.layers;
        let Some(layer) = layers.iter().find(|layer| layer.media_type == CHART_LAYER) else {
            bail!(Malformed, "index.yaml leads to {}/{}, which is no chart", image.host, image.repository);
        };
        check_size(layer.size, limit)?;
        store.blob(layer).await
    }

    async fn listing(&self) -> Result<Arc<Listing>> {
        self.endpoint.client.cache.get_or_load(self.key("listing"), self.read_index().boxed()).await
    }

    async fn read_index(&self) -> Result<(Arc<Listing>, usize)> {
        let Chart { name, version, .. } = self.chart;
        let text = self.endpoint.call(&self.index, MAX_INDEX_SIZE).await?.success()?.body;
        let parse = move || {
            tidewright_yaml::value(&text)
                .map_err(|_| error!(Malformed, "the chart repository's index.yaml is not valid YAML"))
        };
        let index = blocking(parse).await?;
        let is_wanted = |listed: &str| listed.trim_start_matches('v') == version.trim_start_matches('v');
        let mut entries = index["entries"][name].as_array().into_iter().flatten();
        let Some(entry) = entries.find(|entry| entry["version"].as_str().is_some_and(is_wanted)) else {
            bail!(NotFound, "the chart repository at {} has no chart {name} {version}", self.endpoint.origin);
        };
        let link =
            entry["urls"][0].as_str().ok_or_else(|| error!(Malformed, "index.yaml has no URL for {name} {version}"))?;
        let digest = entry["digest"].as_str().filter(|text| !text.is_empty());
        let digest =
            digest.map(|text| Digest::parse(&format!("sha256:{}", text.trim_start_matches("sha256:")))).transpose()?;
        let place = match link.starts_with("oci://") {
            // No tag may have a plus, so Helm stores such a version with an underscore.
            true => {
                Place::Registry(ImageReference::parse(&link.replace('+', "_")).map_err(|it| it.within("index.yaml"))?)
            }
            false => Place::Web(resolve_link(&self.index.url, link)?),
        };
        Ok((Arc::new(Listing { place, digest }), link.len()))
    }
}
