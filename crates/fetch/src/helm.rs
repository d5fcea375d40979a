//! Charts in repositories with an `index.yaml`.

use std::sync::Arc;

use bytes::Bytes;
use futures::FutureExt;
use http::Method;

use crate::digest::{Digest, fingerprint};
use crate::http::address::resolve_link;
use crate::{Endpoint, Request, Result, bail, blocking, error};

const MAX_INDEX_SIZE: u64 = 32 << 20;
/// For a chart that is downloaded without a limit of the caller's.
pub const MAX_CHART_SIZE: u64 = 64 << 20;

pub struct Chart {
    pub repository: String,
    pub name: String,
    pub version: String,
}

#[derive(Clone)]
struct Listing {
    url: url::Url,
    digest: Option<Digest>,
}

/// One chart as one login sees it.
pub struct ChartSource<'a> {
    chart: &'a Chart,
    endpoint: Endpoint,
    index: Request,
}

impl<'a> ChartSource<'a> {
    /// `index` is the path of the `index.yaml`.
    pub fn new(endpoint: Endpoint, index: &str, chart: &'a Chart) -> Self {
        endpoint.assume_basic();
        Self { chart, index: endpoint.request(Method::GET, index), endpoint }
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
        let key = self.key(&format!("chart {expected:?} within {limit}"));
        let load = async {
            let request = Request::new(Method::GET, self.listing().await?.url.clone());
            let archive = self.endpoint.call(&request, limit).await?.success()?.body;
            expected.as_ref().map(|digest| digest.check(&archive)).transpose()?;
            Ok((archive.clone(), archive.len()))
        };
        let cache = &self.endpoint.client.cache;
        cache.get_or_load(key, load.boxed()).await.inspect_err(|_| cache.remove(&self.key("listing")))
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
        Ok((Arc::new(Listing { url: resolve_link(&self.index.url, link)?, digest }), link.len()))
    }
}
