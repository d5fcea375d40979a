//! Checking a resource against its digest, and fetching its content.

use std::collections::BTreeMap;

use futures::FutureExt;
use tidewright_fetch::digest::Digest;
use tidewright_fetch::oci::{ImageReference, Layout, Payload, Pointer, Store, check_size};
use tidewright_fetch::{Result, bail, blocking, error};

use crate::access::Access;
use crate::component::ComponentVersion;
use crate::descriptor::{Identity, Resource};
use crate::digest_spec::{ARTIFACT_DIGEST, BLOB_DIGEST, DigestSpec};
use crate::session::Session;

impl ComponentVersion {
    /// Whether a checked signature covers this component, but not the content of this resource.
    pub fn leaves_unverified(&self, resource: &Resource) -> bool {
        let has_content = !resource.access_is_none() && !resource.access.is_null();
        self.is_verified() && has_content && matches!(resource.recorded_digest(), Ok(None))
    }

    /// The digest that a resource's content must have. Under a signature, only the signer may leave it out.
    pub(crate) fn expected_digest(&self, resource: &Resource) -> Result<Option<Digest>> {
        if self.leaves_unverified(resource) && !resource.digest.as_ref().is_some_and(DigestSpec::is_excluded) {
            bail!(Signature, "it has no digest, so no signature covers it");
        }
        resource.recorded_digest()
    }
}

impl Session {
    /// Checks that a resource's access leads to its digest, without downloading it.
    ///
    /// In the result an image reference ends in its digest, and a missing digest of an image or chart is filled in.
    /// Access types that we do not know pass unchanged. What passed once passes again without a request.
    pub async fn pin(&self, component: &ComponentVersion, selector: &Identity) -> Result<Resource> {
        let resource = component.descriptor().resource(selector)?;
        let pinned = self.pin_resource(component, resource.clone()).boxed().await;
        pinned.map_err(|cause| cause.within(format_args!("resource {:?} of {component}", resource.name)))
    }

    /// The references of a component's images by resource name, each ending in its digest. Of namesakes the first
    /// counts. Only an image whose digest the descriptor does not record costs a request.
    pub async fn images(&self, component: &ComponentVersion) -> Result<BTreeMap<String, String>> {
        let mut images = BTreeMap::new();
        for resource in &component.descriptor().resources {
            let Some(written) = resource.access["imageReference"].as_str() else { continue };
            let pinned = async {
                let Access::Artifact(image) = Access::parse(&resource.access)? else { return Ok(None) };
                let expected = component.expected_digest(resource)?;
                let digest = artifact_digest(&self.image_store(&image).await?, &image, expected.as_ref()).await?;
                let name = written.split_once("://").map_or(written, |(_, name)| name);
                Ok(Some(if image.digest.is_some() { name.to_owned() } else { format!("{name}@{digest}") }))
            };
            let pinned: Result<_> = pinned.await;
            let pinned =
                pinned.map_err(|cause| cause.within(format_args!("resource {:?} of {component}", resource.name)));
            if let Some(reference) = pinned? {
                images.entry(resource.name.clone()).or_insert(reference);
            }
        }
        Ok(images)
    }

    /// Fetches a resource's content and hashes it against the descriptor's digest.
    ///
    /// `limit` bounds the stored bytes, of all layers together. Content that this login has fetched before comes from
    /// the cache without a request, and concurrent calls share one download.
    pub async fn download(
        &self,
        component: &ComponentVersion,
        selector: &Identity,
        limit: Option<u64>,
    ) -> Result<Payload> {
        self.download_pinned(component, selector, None, limit).await
    }

    /// As [`Self::download`]. Where the descriptor records no digest, the one that [`Self::pin`] found counts.
    pub async fn download_pinned(
        &self,
        component: &ComponentVersion,
        selector: &Identity,
        pinned: Option<DigestSpec>,
        limit: Option<u64>,
    ) -> Result<Payload> {
        let mut resource = component.descriptor().resource(selector)?.clone();
        if !component.is_verified() && !resource.digest.as_ref().is_some_and(DigestSpec::is_complete) {
            resource.digest = pinned.or(resource.digest);
        }
        let payload = self.download_resource(component, &resource, limit.unwrap_or(u64::MAX)).boxed().await;
        payload.map_err(|cause| cause.within(format_args!("resource {:?} of {component}", resource.name)))
    }

    async fn pin_resource(&self, component: &ComponentVersion, mut resource: Resource) -> Result<Resource> {
        let expected = || component.expected_digest(&resource);
        let (expected, found, algorithm) = match Access::parse(&resource.access)? {
            Access::Other(_) => return Ok(resource),
            Access::Local(address) => {
                let (blob, expected) = (component.stored.local_blob(&address)?, expected()?);
                // The digest of an artifact in an archive is that of a manifest inside, which only a download shows.
                let may_hold_artifact = blob.media_type.contains("tar") || records_artifact(&resource);
                if let Some(expected) =
                    expected.filter(|it| it.hash() == address.hash() && (blob.is_manifest() || !may_hold_artifact))
                {
                    expected.require(&address)?;
                }
                return Ok(resource);
            }
            Access::Layer(_, layer) => (expected()?, layer.digest, BLOB_DIGEST),
            Access::Chart(chart) => {
                let expected = expected()?;
                let found = self.chart_source(&chart).await?.digest(expected.as_ref()).await?;
                (expected, found, BLOB_DIGEST)
            }
            Access::Artifact(image) => {
                let expected = expected()?;
                let found = resolve_image(&self.image_store(&image).await?, &image, expected.as_ref()).await?;
                if let Some(written) = resource.access["imageReference"].as_str().filter(|_| image.digest.is_none()) {
                    resource.access["imageReference"] = format!("{written}@{found}").into();
                }
                (expected, found, ARTIFACT_DIGEST)
            }
        };
        match expected {
            Some(expected) => expected.require(&found)?,
            None if resource.digest.as_ref().is_some_and(DigestSpec::is_excluded) => {}
            None => resource.digest = Some(DigestSpec::of(&found, algorithm)),
        }
        Ok(resource)
    }

    async fn download_resource(
        &self,
        component: &ComponentVersion,
        resource: &Resource,
        limit: u64,
    ) -> Result<Payload> {
        let expected = component.expected_digest(resource)?;
        match Access::parse(&resource.access)? {
            Access::Other(kind) => bail!(Unsupported, "content with the access type {kind:?} cannot be downloaded"),
            Access::Local(address) => match component.stored.local_blob(&address)? {
                manifest if manifest.is_manifest() => {
                    expected.as_ref().map(|expected| expected.require(&address)).transpose()?;
                    Payload::of_artifact(&component.store, &address, limit).await
                }
                blob => read_blob(&component.store, blob, resource, expected.as_ref(), limit).await,
            },
            Access::Layer(image, layer) => {
                read_blob(&self.image_store(&image).await?, &layer, resource, expected.as_ref(), limit).await
            }
            Access::Chart(chart) => {
                let archive = self.chart_source(&chart).await?.download(expected.as_ref(), limit).await?;
                Ok(Payload::from_bytes(&resource.name, archive))
            }
            Access::Artifact(image) => {
                let store = self.image_store(&image).await?;
                Payload::of_artifact(&store, &artifact_digest(&store, &image, expected.as_ref()).await?, limit).await
            }
        }
    }
}

fn records_artifact(resource: &Resource) -> bool {
    resource.digest.as_ref().is_some_and(|digest| digest.normalisation_algorithm == ARTIFACT_DIGEST)
}

/// The manifest that the reference leads to.
async fn resolve_image(store: &Store, image: &ImageReference, expected: Option<&Digest>) -> Result<Digest> {
    if let Some(digest) = &image.digest {
        return Ok(store.manifest(digest).await?.pointer.digest);
    }
    let tag = image.tag.as_deref().unwrap_or("latest");
    match expected {
        Some(expected) if store.remembers(tag) && store.resolve_cached(tag).await? == *expected => Ok(expected.clone()),
        _ => store.resolve(tag).await,
    }
}

/// The manifest to fetch. A recorded digest is asked for directly, wherever the tag points by now.
pub(crate) async fn artifact_digest(
    store: &Store,
    image: &ImageReference,
    expected: Option<&Digest>,
) -> Result<Digest> {
    match (expected, &image.digest) {
        (Some(expected), Some(written)) => expected.require(written).map(|()| written.clone()),
        (Some(digest), None) | (None, Some(digest)) => Ok(digest.clone()),
        (None, None) => store.resolve_cached(image.tag.as_deref().unwrap_or("latest")).await,
    }
}

async fn read_blob(
    store: &Store,
    blob: &Pointer,
    resource: &Resource,
    expected: Option<&Digest>,
    limit: u64,
) -> Result<Payload> {
    check_size(blob.size, limit)?;
    let bytes = store.blob(blob).await?;
    let Some(expected) = expected.filter(|expected| **expected != blob.digest && !expected.matches(&bytes)) else {
        return Ok(Payload::of_blob(&blob.digest, &resource.name, bytes));
    };
    // The digest may be that of a manifest inside. Then nothing counts but what that manifest points to.
    let actual = expected.hash().of(&bytes);
    match blocking(move || Layout::open(&bytes, limit)).await {
        Ok(Some(layout)) if layout.contains(expected) => {
            Payload::of_artifact(&Store::of_layout(layout)?, expected, limit).await
        }
        Err(cause) if records_artifact(resource) => Err(cause),
        _ => Err(error!(DigestMismatch, "digest mismatch: expected {expected}, but the content has {actual}")),
    }
}
