//! A chart in a repository with an `index.yaml`.

use bytes::Bytes;
use http::Method;
use tidewright_api::core::Artifact;
use tidewright_fetch::digest::{Digest, fingerprint};
use tidewright_fetch::helm::{Index, Listing, Place};
use tidewright_fetch::{ErrorKind, LARGEST_DOWNLOAD, Request, Result, Url, bail, blocking, parse_url, printable};
use tidewright_render::Files;

use crate::access::Access;
use crate::archive::unpack;
use crate::registry::OciArtifact;
use crate::signature::{LARGEST_SIGNATURE, Trust, verify_provenance};

#[derive(Clone, Debug, PartialEq)]
pub struct HelmChart {
    pub(crate) index: Url,
    name: String,
    version: String,
}

impl HelmChart {
    pub(crate) fn new(repository: &str, name: &str, version: &str) -> Result<Self> {
        let mut index = parse_url(repository)?;
        index.set_path(&format!("{}/index.yaml", index.path().trim_end_matches("/index.yaml").trim_end_matches('/')));
        Ok(Self { index, name: name.to_owned(), version: version.to_owned() })
    }

    /// The digest is that of the archive, also where the index leads to a registry.
    pub(crate) async fn resolve(&self, access: &Access, trust: Option<&Trust>) -> Result<Artifact> {
        let index = Index::read(&access.endpoint(&self.index)?, &self.index).await?;
        let listing = index.choose(&self.name, &self.version)?;
        let url = format!("{}/{}", printable(&self.index).trim_end_matches("/index.yaml"), self.name);
        let digest = match (&listing.digest, &listing.place, trust) {
            (_, Place::Registry(image), Some(_)) => {
                let chart = OciArtifact::of(image.clone());
                Digest::of(&chart.chart(access, &chart.resolve(access, trust).await?.digest).await?)
            }
            (Some(digest), ..) => digest.clone(),
            (None, ..) => Digest::of(&self.download(access, &listing, None).await?),
        };
        if let (Some(trust), Place::Web(place)) = (trust, &listing.place) {
            let subject = format!("{} {} {digest}", self.name, listing.version);
            let verified =
                trust.once(access, &subject, self.verify(access, trust, place, (&listing.version, &digest))).await;
            verified.map_err(|cause| {
                cause.within(format_args!("chart {} {} is not verified", self.name, listing.version))
            })?;
        }
        Ok(Artifact { url, digest: digest.to_string(), revision: listing.version })
    }

    async fn verify(
        &self,
        access: &Access,
        trust: &Trust,
        archive: &Url,
        (version, digest): (&str, &Digest),
    ) -> Result<()> {
        let mut url = archive.clone();
        url.set_path(&format!("{}.prov", archive.path()));
        let reply = access.endpoint(&self.index)?.call(&Request::new(Method::GET, url), LARGEST_SIGNATURE).await?;
        let provenance = match reply.success() {
            Err(cause) if cause.kind() == ErrorKind::NotFound => bail!(Signature, "it has no provenance file: {cause}"),
            reply => reply?.body,
        };
        let (name, signed_version) = verify_provenance(access.runner, trust, &provenance, digest).await?;
        // Else an index could pass off any chart of this signer, an old one too.
        if name != self.name || signed_version.trim_start_matches('v') != version.trim_start_matches('v') {
            bail!(Signature, "its provenance file is that of {name} {signed_version}");
        }
        Ok(())
    }

    async fn download(&self, access: &Access, listing: &Listing, expected: Option<&Digest>) -> Result<Bytes> {
        match &listing.place {
            Place::Web(url) => access.endpoint(&self.index)?.chart(url, expected, LARGEST_DOWNLOAD).await,
            Place::Registry(image) => {
                let chart = OciArtifact::of(image.clone());
                let archive = chart.chart(access, &chart.resolve(access, None).await?.digest).await?;
                expected.iter().try_for_each(|digest| digest.check(&archive)).map(|()| archive)
            }
        }
    }

    pub(crate) async fn chart(&self, access: &Access, pin: &Artifact) -> Result<Bytes> {
        let (endpoint, digest) = (access.endpoint(&self.index)?, Digest::parse(&pin.digest)?);
        let known = Index::remembered(&endpoint, &self.index).and_then(|it| it.listing(&self.name, &pin.revision).ok());
        let listing = match known {
            Some(listing) => listing,
            None => Index::read(&endpoint, &self.index).await?.listing(&self.name, &pin.revision)?,
        };
        let archive = self.download(access, &listing, Some(&digest)).await;
        archive.map_err(|cause| cause.within(format_args!("chart {} {}", self.name, pin.revision)))
    }

    pub(crate) async fn files(&self, access: &Access, pin: &Artifact) -> Result<Files> {
        // Not skipped when the files are cached: it is what checks this login's right to them.
        let archive = self.chart(access, pin).await?;
        let load = blocking(move || unpack(&archive).map(|files| (files.clone(), files.size())));
        access.client.cache.get_or_load(fingerprint(["chart files", &pin.digest]), load).await
    }
}
