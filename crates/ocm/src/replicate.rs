//! Copying component versions between repositories.

use std::collections::{HashMap, HashSet};

use futures::future::BoxFuture;
use serde_json::{Value, json};
use tidewright_fetch::digest::Digest;
use tidewright_fetch::helm::MAX_CHART_SIZE;
use tidewright_fetch::oci::{Layout, Pointer, Store};
use tidewright_fetch::{Result, bail, blocking};

use crate::access::Access;
use crate::component::{ComponentVersion, stored};
use crate::config::{CopyMode, Transfer, UploadType};
use crate::descriptor::Resource;
use crate::download::artifact_digest;
use crate::repository::{Location, version_tag};
use crate::session::Session;

const MAX_REFERENCE_DEPTH: u32 = 64;
/// For an artifact that has to be taken out of an archive in memory.
const MAX_PACKED_ARTIFACT: u64 = 128 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Replicated {
    /// `name:version` of each component now in the target, children first.
    pub components: Vec<String>,
    /// Resources that [`CopyMode::AllResources`] could not copy, because we cannot fetch their access type.
    pub left_in_place: Vec<String>,
}

impl Session {
    /// Copies a component version that this session fetched into the repository of `target`.
    ///
    /// Only accesses are ever rewritten, so signatures stay valid. Children are copied before their parent and each
    /// tag after its content. What the target has already is not sent again; another artifact under the tag is replaced.
    pub async fn replicate(
        &self,
        component: &ComponentVersion,
        target: &Session,
        transfer: Transfer,
    ) -> Result<Replicated> {
        let mut job = Job { source: self, target, transfer, reached: HashMap::new(), outcome: Replicated::default() };
        job.copy_tree(component.clone(), 0).await?;
        Ok(job.outcome)
    }
}

struct Job<'a> {
    source: &'a Session,
    target: &'a Session,
    transfer: Transfer,
    /// The lowest level at which each component has been met.
    reached: HashMap<String, u32>,
    outcome: Replicated,
}

/// A resource's new access, and its local blob if it has gained one.
type Moved = (Value, Option<Pointer>);

impl Job<'_> {
    fn copy_tree(&mut self, component: ComponentVersion, level: u32) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let name = component.to_string();
            let earlier = self.reached.get(&name).copied();
            if earlier.is_some_and(|earlier| earlier <= level) {
                return Ok(());
            }
            if level > MAX_REFERENCE_DEPTH {
                bail!(TooLarge, "references are nested more than {MAX_REFERENCE_DEPTH} deep at {name}");
            }
            self.reached.insert(name.clone(), level);
            if level < self.transfer.depth {
                for reference in &component.descriptor().references {
                    let child = self.source.child(&component, reference).await?;
                    self.copy_tree(child, level + 1).await?;
                }
            }
            if earlier.is_none() {
                self.copy_component(&component).await.map_err(|cause| cause.within(format_args!("copying {name}")))?;
                self.outcome.components.push(name);
            }
            Ok(())
        })
    }

    async fn copy_component(&mut self, component: &ComponentVersion) -> Result<()> {
        let descriptor = component.descriptor();
        let store = self.target.component_store(&self.target.repository, &descriptor.name).await?;
        let mut moves = Vec::new();
        for (index, resource) in descriptor.resources.iter().enumerate() {
            let moved = self.move_resource(component, resource, &store).await;
            let moved = moved.map_err(|cause| cause.within(format_args!("resource {:?}", resource.name)))?;
            moves.extend(moved.map(|moved| (index, moved)));
        }
        if moves.is_empty() {
            return store.copy(&component.store, &component.stored.top, Some(&version_tag(&descriptor.version))).await;
        }

        let (mut document, _) = stored::read_document(&component.store, &component.stored.layer).await?;
        let mut added = Vec::new();
        for (index, (access, blob)) in moves {
            document["component"]["resources"][index]["access"] = access;
            added.extend(blob.map(|blob| stored::for_resource(blob, &descriptor.resources[index].identity())));
        }
        let in_use = local_references(&document);
        let kept: Vec<_> =
            component.stored.local_blobs.iter().filter(|blob| in_use.contains(&blob.digest)).cloned().collect();
        let (artifacts, layers): (Vec<_>, Vec<_>) = kept.iter().cloned().partition(Pointer::is_manifest);
        store.copy_blobs(&component.store, layers).await?;
        for artifact in artifacts {
            store.copy(&component.store, &component.store.manifest(&artifact.digest).await?, None).await?;
        }
        stored::write(&store, &document, [kept, added].concat()).await
    }

    /// Copies the content of a resource whose access has to change.
    async fn move_resource(
        &mut self,
        component: &ComponentVersion,
        resource: &Resource,
        store: &Store,
    ) -> Result<Option<Moved>> {
        let by_value = self.transfer.copy_mode == CopyMode::AllResources;
        if !by_value && !self.uploads_artifacts() {
            return Ok(None);
        }
        let local = |blob: Pointer| {
            (json!({"type": "localBlob/v1", "localReference": blob.digest, "mediaType": blob.media_type}), Some(blob))
        };
        Ok(match Access::parse(&resource.access)? {
            Access::Local(address) if self.uploads_artifacts() => {
                self.publish_local_artifact(component, resource, &address).await?
            }
            Access::Local(_) => None,
            _ if !by_value || resource.access_is_none() => None,
            Access::Other(kind) => {
                self.outcome
                    .left_in_place
                    .push(format!("resource {:?} of {component} (access type {kind})", resource.name));
                None
            }
            Access::Artifact(image) => {
                let source = self.source.image_store(&image).await?;
                let digest = artifact_digest(&source, &image, component.expected_digest(resource)?.as_ref()).await?;
                if self.uploads_artifacts() {
                    return self.publish_artifact(&source, &digest, &image.name()).await.map(Some);
                }
                let manifest = source.manifest(&digest).await?;
                store.copy(&source, &manifest, None).await?;
                let (mut access, blob) = local(manifest.pointer);
                access["referenceName"] = image.name().into();
                Some((access, blob))
            }
            Access::Layer(image, layer) => {
                component.expected_digest(resource)?.map(|expected| expected.require(&layer.digest)).transpose()?;
                store.copy_blobs(&self.source.image_store(&image).await?, vec![layer.clone()]).await?;
                Some(local(layer))
            }
            Access::Chart(chart) => {
                let expected = component.expected_digest(resource)?;
                let archive =
                    self.source.chart_source(&chart).await?.download(expected.as_ref(), MAX_CHART_SIZE).await?;
                let blob = Pointer::to("application/vnd.cncf.helm.chart.content.v1.tar+gzip", &archive);
                store.put_blob(&blob.digest, archive).await?;
                Some(local(blob))
            }
        })
    }

    /// An artifact in an archive has no address that an access could name.
    fn uploads_artifacts(&self) -> bool {
        self.transfer.upload_type == UploadType::OciArtifact
            && matches!(self.target.repository.0, Location::Registry { .. })
    }

    /// Gives a local blob a repository of its own, if it is an OCI artifact with a name and the digest of its manifest.
    async fn publish_local_artifact(
        &self,
        component: &ComponentVersion,
        resource: &Resource,
        address: &Digest,
    ) -> Result<Option<Moved>> {
        let Some(name) = resource.access["referenceName"].as_str().filter(|name| !name.is_empty()) else {
            return Ok(None);
        };
        let (blob, expected) = (component.stored.local_blob(address)?, component.expected_digest(resource)?);
        if blob.is_manifest() {
            expected.map(|expected| expected.require(address)).transpose()?;
            return self.publish_artifact(&component.store, address, name).await.map(Some);
        }
        if expected.as_ref() == Some(address) || !blob.media_type.contains("+tar") || blob.size > MAX_PACKED_ARTIFACT {
            return Ok(None);
        }
        let archive = component.store.blob_uncached(blob).await?;
        let layout = match blocking(move || Layout::open(&archive, MAX_PACKED_ARTIFACT)).await {
            Err(error) if error.kind() == crate::ErrorKind::TooLarge => None,
            opened => opened?,
        };
        let Some(layout) = layout else { return Ok(None) };
        let digest = expected.map_or_else(|| layout.main(), Ok)?;
        self.publish_artifact(&Store::of_layout(layout)?, &digest, name).await.map(Some)
    }

    /// `name` is `repository[:tag][@digest]`, and is placed beneath the target's path.
    async fn publish_artifact(&self, source: &Store, digest: &Digest, name: &str) -> Result<Moved> {
        let name = name.split('@').next().unwrap_or_default();
        let (repository, tag) = name.split_once(':').map_or((name, None), |(repository, tag)| (repository, Some(tag)));
        // The name is not signed, and must not be able to overwrite another component's tag.
        if repository.split('/').any(|part| part == "component-descriptors") {
            bail!(Malformed, "the artifact name {name:?} lies among the component descriptors");
        }
        let store = self.target.store(&self.target.repository, repository).await?;
        store.copy(source, &source.manifest(digest).await?, tag).await?;
        Ok((
            json!({"type": "ociArtifact/v1", "imageReference": format!("{}/{name}@{digest}", self.target.repository)}),
            None,
        ))
    }
}

fn local_references(document: &Value) -> HashSet<Digest> {
    let elements =
        ["resources", "sources"].into_iter().filter_map(|list| document["component"][list].as_array()).flatten();
    elements.filter_map(|element| Digest::parse(element["access"]["localReference"].as_str()?).ok()).collect()
}
