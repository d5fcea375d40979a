//! A chart or a Flux artifact in an OCI registry.

use bytes::Bytes;
use tidewright_api::core::Artifact;
use tidewright_fetch::digest::Digest;
use tidewright_fetch::helm::CHART_LAYER;
use tidewright_fetch::oci::{ImageReference, Manifest, Pointer, Store, check_size, check_tag};
use tidewright_fetch::{ErrorKind, Host, LARGEST_DOWNLOAD, Result, bail, blocking, error, versions};
use tidewright_render::Files;

use crate::access::Access;
use crate::archive::{of_render, unpack};
use crate::signature::{Trust, verify_manifest};

const FLUX_LAYER: &str = "application/vnd.cncf.flux.content.v1";
const TITLE: &str = "org.opencontainers.image.title";
const MOST_LAYERS: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub struct OciArtifact {
    pub(crate) host: Host,
    repository: String,
    reference: OciRef,
}

#[derive(Clone, Debug, PartialEq)]
pub enum OciRef {
    /// `latest`, as in Flux, or without that tag the highest version, as in Helm.
    Default,
    Tag(String),
    /// A version or a range.
    Version(String),
    /// With a tag that is only shown, or none.
    Digest(Digest, String),
}

impl OciArtifact {
    /// The URL may end in a tag or a digest, if `reference` is the default.
    pub fn new(url: &str, reference: OciRef) -> Result<Self> {
        let url = url.trim().trim_end_matches('/');
        if !url.strip_prefix("oci://").is_some_and(|rest| rest.contains('/')) {
            bail!(InvalidInput, "the address must have the form oci://HOST/NAME");
        }
        let image = ImageReference::parse(&url.replace('+', "_"))?;
        let reference = match (reference, &image.tag, &image.digest) {
            (reference, None, None) => reference,
            (OciRef::Default, ..) => return Ok(Self::of(image)),
            (OciRef::Version(version), Some(tag), _) if version.replace('+', "_") == *tag => {
                return Ok(Self::of(image));
            }
            _ => bail!(InvalidInput, "the address names a tag or digest already; leave out one of the two"),
        };
        match &reference {
            OciRef::Tag(tag) => check_tag(tag)?,
            OciRef::Version(version) if check_tag(version).is_err() => drop(versions::constraint(version)?),
            _ => {}
        }
        Ok(Self { host: image.host, repository: image.repository, reference })
    }

    pub(crate) fn of(ImageReference { host, repository, tag, digest }: ImageReference) -> Self {
        let reference = match (tag, digest) {
            (tag, Some(digest)) => OciRef::Digest(digest, tag.unwrap_or_default()),
            (tag, None) => tag.map_or(OciRef::Default, OciRef::Tag),
        };
        Self { host, repository, reference }
    }

    fn url(&self) -> String {
        format!("oci://{}/{}", self.host.authority(), self.repository)
    }

    async fn store(&self, access: &Access) -> Result<Store> {
        access.store(&self.host, &self.repository).await
    }

    pub(crate) async fn resolve(&self, access: &Access, trust: Option<&Trust>) -> Result<Artifact> {
        let store = self.store(access).await?;
        let (tag, digest) = self.locate(&store).await.map_err(|cause| cause.within(self.url()))?;
        let revision = if tag.is_empty() { digest.to_string() } else { format!("{}@{digest}", tag) };
        if let Some(trust) = trust {
            let verified = trust.once(access, digest.hex(), verify_manifest(access, trust, &store, &digest)).await;
            verified.map_err(|cause| cause.within(format_args!("{} {revision} is not verified", self.url())))?;
        }
        Ok(Artifact { url: self.url(), digest: digest.to_string(), revision })
    }

    async fn locate(&self, store: &Store) -> Result<(String, Digest)> {
        let tag = match &self.reference {
            OciRef::Digest(digest, tag) => return Ok((tag.clone(), store.manifest(digest).await?.pointer.digest)),
            OciRef::Tag(tag) => tag.clone(),
            OciRef::Default => match store.tags().await? {
                tags if tags.is_empty() || tags.iter().any(|tag| tag == "latest") => "latest".to_owned(),
                tags => highest("", &tags)?,
            },
            OciRef::Version(version) => {
                // A login may have the right to pull and none to list.
                let tag = version.replace('+', "_");
                if check_tag(&tag).is_ok()
                    && (versions::has_three_numbers(version) || versions::constraint(version).is_err())
                {
                    match store.resolve(&tag).await {
                        Err(cause) if cause.kind() == ErrorKind::NotFound => {}
                        found => return Ok((tag, found?)),
                    }
                }
                highest(version, &store.tags().await?)?
            }
        };
        Ok((tag.clone(), store.resolve(&tag).await?))
    }

    pub(crate) async fn files(&self, access: &Access, pin: &Artifact) -> Result<Files> {
        let (store, digest) = (self.store(access).await?, Digest::parse(&pin.digest)?);
        let load = async {
            let mut parts = Vec::new();
            for (name, layer) in content_layers(&store.manifest(&digest).await?)? {
                parts.push((name, store.blob(layer).await?));
            }
            let files = blocking(move || match &parts[..] {
                [(_, only)] if Files::is_archive(only) => unpack(only),
                _ if parts.iter().any(|(_, part)| Files::is_archive(part)) => {
                    bail!(Unsupported, "it has several layers with an archive among them; push them as one archive")
                }
                _ => Files::from_pairs(parts).map_err(of_render),
            });
            files.await.map(|files| (files.clone(), files.size()))
        };
        store
            .derived("files", &digest, Box::pin(load))
            .await
            .map_err(|cause| cause.within(format_args!("{} {}", self.url(), pin.revision)))
    }

    /// The packed chart.
    pub(crate) async fn chart(&self, access: &Access, digest: &str) -> Result<Bytes> {
        let store = self.store(access).await?;
        let manifest = store.manifest(&Digest::parse(digest)?).await?;
        let layer = chart_layer(&manifest).ok_or_else(|| error!(Malformed, "{} is no chart", self.url()))?;
        check_size(layer.size, LARGEST_DOWNLOAD)?;
        store.blob(layer).await
    }
}

fn highest(wanted: &str, tags: &[String]) -> Result<String> {
    let published: Vec<_> = tags.iter().map(|tag| tag.replace('_', "+")).collect();
    let published = published.iter().map(String::as_str).filter(|tag| versions::has_three_numbers(tag));
    Ok(versions::choose(wanted, published)?.replace('+', "_"))
}

fn chart_layer(manifest: &Manifest) -> Option<&Pointer> {
    manifest.layers.iter().find(|layer| [CHART_LAYER, "application/tar+gzip"].contains(&&*layer.media_type))
}

/// Each with its name, should it be one file. Taking the first of several unknown layers would have the rest pruned.
fn content_layers(manifest: &Manifest) -> Result<Vec<(String, &Pointer)>> {
    let title = |layer: &Pointer| layer.annotations.as_ref()?.get(TITLE).cloned();
    let of_flux = || manifest.layers.iter().find(|layer| layer.media_type.starts_with(FLUX_LAYER));
    let layers = match (chart_layer(manifest).or_else(of_flux), &manifest.layers[..]) {
        (Some(only), _) | (None, [only]) => {
            vec![(title(only).filter(|name| name.ends_with(".json")).unwrap_or_else(|| "manifests.yaml".into()), only)]
        }
        (None, all) => {
            let named: Option<Vec<_>> = all.iter().map(|layer| Some((title(layer)?, layer))).collect();
            named.filter(|named| (1..=MOST_LAYERS).contains(&named.len())).ok_or_else(|| {
                error!(
                    Unsupported,
                    "it is no chart, no Flux artifact, no single archive, and no set of up to {MOST_LAYERS} files"
                )
            })?
        }
    };
    check_size(layers.iter().fold(0, |sum, (_, layer)| layer.size.saturating_add(sum)), LARGEST_DOWNLOAD)?;
    Ok(layers)
}
