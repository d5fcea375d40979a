//! A repository's `index.yaml`, reduced to where each version lies.

use std::collections::HashMap;
use std::sync::Arc;

use futures::FutureExt;
use http::header::{ETAG, IF_NONE_MATCH};
use http::{Method, StatusCode};
use serde_json::Value;
use url::Url;

use crate::digest::{Digest, fingerprint};
use crate::http::address::resolve_link;
use crate::oci::ImageReference;
use crate::{Endpoint, LARGEST_DOWNLOAD, Request, Result, bail, blocking, error, printable, versions};

pub struct Index {
    url: Url,
    etag: Option<String>,
    digest: Digest,
    charts: HashMap<String, Vec<Entry>>,
}

struct Entry {
    version: Box<str>,
    link: Box<str>,
    digest: Box<str>,
}

#[derive(Clone)]
pub enum Place {
    Web(Url),
    Registry(ImageReference),
}

pub struct Listing {
    pub version: String,
    pub place: Place,
    pub digest: Option<Digest>,
}

impl Index {
    fn key(endpoint: &Endpoint, kind: &str, url: &Url) -> [u8; 32] {
        fingerprint([&endpoint.identity, kind.as_bytes(), url.as_str().as_bytes()])
    }

    /// What this login was told last.
    pub fn remembered(endpoint: &Endpoint, url: &Url) -> Option<Arc<Self>> {
        endpoint.client.cache.get(&Self::key(endpoint, "index", url))
    }

    /// Asks the server, once for all who ask at the same time.
    pub async fn read(endpoint: &Endpoint, url: &Url) -> Result<Arc<Self>> {
        endpoint.assume_basic();
        let cache = &endpoint.client.cache;
        let load = async {
            let (known, mut request) = (Self::remembered(endpoint, url), Request::new(Method::GET, url.clone()));
            request.headers.extend(known.as_ref().and_then(|known| Some((IF_NONE_MATCH, known.etag.clone()?))));
            let reply = endpoint.call(&request, LARGEST_DOWNLOAD).await?;
            let is_unchanged =
                |known: &Arc<Self>| reply.status == StatusCode::NOT_MODIFIED || known.digest.matches(&reply.body);
            if let Some(known) = known.filter(is_unchanged) {
                return Ok(known);
            }
            let (reply, place) = (reply.success()?, url.clone());
            let etag = reply.header(ETAG).map(str::to_owned);
            let index = Arc::new(blocking(move || Self::parse(place, etag, &reply.body)).await?);
            cache.put(Self::key(endpoint, "index", url), index.clone(), index.weight());
            Ok(index)
        };
        cache.share(Self::key(endpoint, "reading", url), load.boxed()).await
    }

    fn parse(url: Url, etag: Option<String>, text: &[u8]) -> Result<Self> {
        let name = printable(&url);
        // The parser's own words may quote the text, which a server could fill with our login.
        let hint = if text.len() > 32 << 20 { ", or is too large once it is parsed" } else { "" };
        let index = tidewright_yaml::value(text)
            .map_err(|cause| error!(Malformed, "{name} is not valid YAML at line {}{hint}", cause.line))?;
        if index.get("entries").is_none() {
            bail!(Malformed, "{name} is not the index of a chart repository");
        }
        let field = |value: &Value| value.as_str().unwrap_or_default().into();
        let entry = |it: &Value| Entry {
            version: it["version"].as_number().map_or_else(|| field(&it["version"]), |it| it.to_string().into()),
            link: field(&it["urls"][0]),
            digest: field(&it["digest"]),
        };
        let entries = |listed: &Value| {
            listed.as_array().into_iter().flatten().filter(|it| it["removed"] != true).map(entry).collect()
        };
        let charts = index["entries"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(chart, listed)| (chart.clone(), entries(listed)))
            .collect();
        Ok(Self { url, etag, digest: Digest::of(text), charts })
    }

    fn weight(&self) -> usize {
        self.charts.values().flatten().map(|it| 96 + it.version.len() + it.link.len() + it.digest.len()).sum()
    }

    /// `wanted` is a version or a range. Empty stands for the newest.
    pub fn choose(&self, chart: &str, wanted: &str) -> Result<Listing> {
        let Some(entries) = self.charts.get(chart) else {
            bail!(NotFound, "{} has no chart {chart}", printable(&self.url));
        };
        let version = versions::choose(wanted, entries.iter().map(|entry| &*entry.version));
        self.listing(chart, version.map_err(|cause| cause.within(format_args!("chart {chart}")))?)
    }

    /// A leading `v` makes no difference.
    pub fn listing(&self, chart: &str, version: &str) -> Result<Listing> {
        let entries = || self.charts.get(chart).into_iter().flatten();
        let is_alike = |entry: &&Entry| entry.version.trim_start_matches('v') == version.trim_start_matches('v');
        let found = entries().find(|entry| *entry.version == *version).or_else(|| entries().find(is_alike));
        let Some(Entry { version, link, digest }) = found else {
            bail!(NotFound, "{} has no chart {chart} {version}", printable(&self.url));
        };
        let place = if link.is_empty() {
            bail!(Malformed, "index.yaml has no URL for {chart} {version}");
        } else if link.starts_with("oci://") {
            // No tag may have a plus, so Helm stores such a version with an underscore.
            let mut image = ImageReference::parse(&link.replace('+', "_")).map_err(|it| it.within("index.yaml"))?;
            image.tag.get_or_insert_with(|| version.replace('+', "_"));
            Place::Registry(image)
        } else {
            let mut url = resolve_link(&self.url, link)?;
            // The repository's query may be its signature, which must go to no other server.
            if Url::parse(link).is_err() && url.origin() == self.url.origin() && self.url.query().is_some() {
                url.set_query(self.url.query());
            }
            Place::Web(url)
        };
        let digest = Some(digest.trim_start_matches("sha256:")).filter(|hex| !hex.is_empty());
        let digest = digest.map(|hex| Digest::parse(&format!("sha256:{hex}"))).transpose()?;
        Ok(Listing { version: version.to_string(), place, digest })
    }
}

impl Endpoint {
    /// A chart's archive, hashed against `expected`. Without that, it is downloaded each time.
    pub async fn chart(&self, url: &Url, expected: Option<&Digest>, limit: u64) -> Result<bytes::Bytes> {
        self.assume_basic();
        let load = async {
            let archive = self.call(&Request::new(Method::GET, url.clone()), limit).await?.success()?.body;
            expected.iter().try_for_each(|digest| digest.check(&archive)).map(|()| archive)
        };
        let key = Index::key(self, &format!("chart {expected:?} within {limit}"), url);
        match expected {
            Some(_) => self.client.cache.download(key, load.boxed()).await,
            None => self.client.cache.share(key, load.boxed()).await,
        }
    }
}
