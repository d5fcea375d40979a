//! How a component version is laid out as an OCI artifact.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Value, json};
use tidewright_fetch::archive::{self, Opened};
use tidewright_fetch::digest::Digest;
use tidewright_fetch::oci::{IMAGE_INDEX, IMAGE_MANIFEST, Manifest, Pointer, Store};
use tidewright_fetch::{Result, bail, blocking, error};

use crate::descriptor::{self, Descriptor, Identity};
use crate::digest_spec::DigestSpec;
use crate::normalise::Normalisation;
use crate::repository::version_tag;

const CONFIG_TYPES: [&str; 3] = [
    "application/vnd.ocm.software.component.config.v1+json",
    "application/vnd.gardener.cloud.cnudie.component.config.v1+json",
    "application/vnd.oci.gardener.cloud.cnudie.component-descriptor-metadata.config.v2+json",
];
const DESCRIPTOR_TYPES: [&str; 3] = [
    "application/vnd.ocm.software.component-descriptor.v2",
    "application/vnd.gardener.cloud.cnudie.component-descriptor.v2",
    "application/vnd.oci.gardener.cloud.cnudie.component-descriptor.config.v2",
];
const VERSION_ANNOTATION: &str = "software.ocm.componentversion";
const MAX_DESCRIPTOR_SIZE: u64 = 8 << 20;
/// Roughly how much larger a descriptor is in memory than as text.
const PARSED_SIZE_FACTOR: usize = 8;

pub(crate) struct Stored {
    pub descriptor: Descriptor,
    pub digest: DigestSpec,
    /// What the tag points to: the manifest, or an index that lists it first.
    pub top: Manifest,
    pub layer: Pointer,
    /// The other layers of the manifest and the other entries of the index.
    pub local_blobs: Vec<Pointer>,
}

impl Stored {
    pub async fn load(store: &Store, digest: &Digest) -> Result<Arc<Self>> {
        let load = async {
            let top = store.manifest(digest).await?;
            let manifest = descriptor_manifest(store, top.clone()).await?;
            let layer = descriptor_layer(store, &manifest).await?;
            let (document, size) = read_document(store, &layer).await?;
            let descriptor = Descriptor::from_document(&document)?;
            let layers = manifest.layers.into_iter().filter(|other| other.digest != layer.digest);
            let local_blobs = layers.chain(top.manifests.iter().skip(1).cloned()).collect();
            let weight = (size + top.bytes.len()) * PARSED_SIZE_FACTOR;
            let digest = descriptor.digest(Normalisation::V4Alpha1)?;
            Ok((Arc::new(Self { descriptor, digest, top, layer, local_blobs }), weight))
        };
        store.derived("component", digest, load).await
    }

    pub fn local_blob(&self, digest: &Digest) -> Result<&Pointer> {
        let found = self.local_blobs.iter().find(|blob| blob.digest == *digest);
        found.ok_or_else(|| error!(Malformed, "local blob {digest} is not stored with the component"))
    }
}

async fn descriptor_manifest(store: &Store, top: Manifest) -> Result<Manifest> {
    match top.manifests.first() {
        Some(first) => store.manifest(&first.digest).await,
        None => Ok(top),
    }
}

fn component_config(manifest: &Manifest) -> Option<&Pointer> {
    manifest.config.as_ref().filter(|config| CONFIG_TYPES.contains(&config.media_type.as_str()))
}

async fn descriptor_layer(store: &Store, manifest: &Manifest) -> Result<Pointer> {
    let config =
        component_config(manifest).ok_or_else(|| error!(Malformed, "the artifact is not a component version"))?;
    let is_descriptor =
        |layer: &&Pointer| DESCRIPTOR_TYPES.contains(&layer.media_type.split('+').next().unwrap_or_default());
    // Where only one layer can be meant, the request for the config is saved.
    if let [only] = manifest.layers.iter().filter(is_descriptor).collect::<Vec<_>>()[..] {
        return Ok(only.clone());
    }
    let config: Value = serde_json::from_slice(&read_bounded(store, config).await?).unwrap_or_default();
    let layer = serde_json::from_value(config["componentDescriptorLayer"].clone()).ok();
    layer
        .filter(|layer| is_descriptor(&layer))
        .ok_or_else(|| error!(Malformed, "the config names no descriptor layer of a known type"))
}

async fn read_bounded(store: &Store, blob: &Pointer) -> Result<Bytes> {
    if blob.size > MAX_DESCRIPTOR_SIZE {
        bail!(TooLarge, "the descriptor has {} bytes, and the limit is {MAX_DESCRIPTOR_SIZE}", blob.size);
    }
    store.blob_uncached(blob).await
}

/// The descriptor in schema v2, and the size of its text.
pub(crate) async fn read_document(store: &Store, layer: &Pointer) -> Result<(Value, usize)> {
    let bytes = read_bounded(store, layer).await?;
    blocking(move || {
        let text = match archive::open(&bytes, MAX_DESCRIPTOR_SIZE)? {
            Opened::Plain(text) => text,
            Opened::Archive(files) => {
                let file = files.into_iter().find(|file| file.path == "component-descriptor.yaml");
                file.ok_or_else(|| error!(Malformed, "the descriptor layer has no component-descriptor.yaml"))?.content
            }
        };
        Ok((descriptor::document(&text)?, text.len()))
    })
    .await
}

/// The version of `name` that an artifact says it is, if it is one at all.
pub(crate) async fn announced_version(store: &Store, top: Manifest, name: &str, tag: &str) -> Result<Option<String>> {
    let manifest =
        if top.annotations.contains_key(VERSION_ANNOTATION) { top } else { descriptor_manifest(store, top).await? };
    Ok(match manifest.annotations.get(VERSION_ANNOTATION) {
        Some(text) => {
            let text = text.strip_prefix("component-descriptors/").unwrap_or(text);
            text.split_once(':').filter(|(announced, _)| *announced == name).map(|(_, version)| version.into())
        }
        None => component_config(&manifest).map(|_| tag.replacen(".build-", "+", 1)),
    })
}

/// Marks a local blob with the resource that it belongs to.
pub(crate) fn for_resource(blob: Pointer, identity: &Identity) -> Pointer {
    let owners = json!([{"kind": "resource", "identity": identity}]).to_string();
    Pointer { annotations: Some([("software.ocm.artifact".into(), owners)].into()), ..blob }
}

/// Writes a descriptor and tags it. The local blobs are in the store already.
pub(crate) async fn write(store: &Store, document: &Value, local_blobs: Vec<Pointer>) -> Result<()> {
    let Descriptor { name, version, .. } = Descriptor::from_document(document)?;
    let text = Bytes::from(document.to_string());
    let layer = Pointer::to(&format!("{}+json", DESCRIPTOR_TYPES[0]), &text);
    let config_text = Bytes::from(json!({"componentDescriptorLayer": layer}).to_string());
    let config = Pointer::to(CONFIG_TYPES[0], &config_text);
    futures::try_join!(store.put_blob(&layer.digest, text), store.put_blob(&config.digest, config_text))?;

    let (mut artifacts, mut layers): (Vec<_>, Vec<_>) = local_blobs.into_iter().partition(Pointer::is_manifest);
    layers.insert(0, layer);
    let annotations = json!({VERSION_ANNOTATION: format!("{name}:{version}"), "software.ocm.creator": "Tidewright"});
    let build = |fields: Value| Manifest::from_bytes(fields.to_string().into());
    let mut top = build(json!({
        "schemaVersion": 2, "mediaType": IMAGE_MANIFEST, "artifactType": DESCRIPTOR_TYPES[0],
        "config": config, "layers": layers, "annotations": annotations,
    }))?;
    if !artifacts.is_empty() {
        store.put_manifest(&top, None).await?;
        artifacts.insert(0, top.pointer);
        top = build(
            json!({"schemaVersion": 2, "mediaType": IMAGE_INDEX, "manifests": artifacts, "annotations": annotations}),
        )?;
    }
    store.put_manifest(&top, Some(&version_tag(&version))).await
}
