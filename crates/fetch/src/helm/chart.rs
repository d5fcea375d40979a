//! One version of a chart, as an OCM resource names it.

use std::sync::Arc;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::BoxFuture;
use http::Method;

use super::index::{Index, Listing, Place};
use crate::digest::{Digest, fingerprint};
use crate::oci::{ImageReference, Store, check_size};
use crate::{Endpoint, Request, Result, bail};

/// For a chart that is downloaded without a limit of the caller's.
pub const MAX_CHART_SIZE: u64 = 64 << 20;

pub struct Chart {
    pub repository: String,
    pub name: String,
    pub version: String,
}

pub const CHART_LAYER: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";

/// Opens the repository of an `oci://` address in an index, under the login for that registry.
pub type OpenStore<'a> = Box<dyn Fn(ImageReference) -> BoxFuture<'a, Result<Store>> + Send + Sync + 'a>;

/// A chart from a registry is not cached here, where the login for the index would be enough to get it.
#[derive(Clone)]
enum Found {
    Archive(Bytes),
    InRegistry(ImageReference),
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
                    let archive = self.endpoint.chart(url, expected.as_ref(), limit).await?;
                    Ok((Found::Archive(archive.clone()), archive.len()))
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
            None => store.resolve_cached(&image.tag.unwrap_or_default()).await?,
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
        let index = Index::read(&self.endpoint, &self.index.url).await?;
        Ok((Arc::new(index.listing(&self.chart.name, &self.chart.version)?), 256))
    }
}
