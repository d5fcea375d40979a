//! Building, signing and pushing a component version.

use bytes::Bytes;
use serde_json::{Value, json};
use tidewright_fetch::oci::{Pointer, check_tag};
use tidewright_fetch::{Result, bail};

use crate::component::stored;
use crate::descriptor::{Descriptor, Identity, Label, Reference, Resource, Signature};
use crate::digest_spec::{BLOB_DIGEST, DigestSpec};
use crate::normalise::Normalisation;
use crate::repository::version_tag;
use crate::session::Session;
use crate::signature::{Padding, SigningKey};

/// A component version that is yet to be published. The same content always gives the same digest.
///
/// The fields stay open after signing, and what is changed then is published as it is, with a broken signature.
#[derive(Clone, Debug, Default)]
pub struct NewComponent {
    pub name: String,
    pub version: String,
    pub provider: String,
    pub labels: Vec<Label>,
    pub resources: Vec<Resource>,
    pub references: Vec<Reference>,
    pub signatures: Vec<Signature>,
    blobs: Vec<(Pointer, Bytes)>,
}

impl NewComponent {
    pub fn new(name: &str, version: &str, provider: &str) -> Self {
        Self { name: name.into(), version: version.into(), provider: provider.into(), ..Self::default() }
    }

    /// Adds a resource of the type `blob`, with the component's version, whose content is stored with the component.
    pub fn with_blob(mut self, name: &str, media_type: &str, content: impl Into<Bytes>) -> Self {
        let content = content.into();
        let blob = Pointer::to(media_type, &content);
        let resource = Resource {
            name: name.into(),
            version: self.version.clone(),
            kind: "blob".into(),
            relation: "local".into(),
            access: json!({"type": "localBlob/v1", "localReference": blob.digest, "mediaType": media_type}),
            digest: Some(DigestSpec::of(&blob.digest, BLOB_DIGEST)),
            ..Resource::default()
        };
        self.blobs.push((stored::for_resource(blob, &resource.identity()), content));
        self.resources.push(resource);
        self
    }

    /// Adds a resource that is stored elsewhere. A component can be signed only if `digest` is given.
    pub fn with_external(mut self, name: &str, kind: &str, access: Value, digest: Option<DigestSpec>) -> Self {
        let (name, version, kind, relation) = (name.into(), self.version.clone(), kind.into(), "external".into());
        self.resources.push(Resource { name, version, kind, relation, access, digest, ..Resource::default() });
        self
    }

    /// Adds a reference with the child's digest. The child is published separately.
    pub fn with_reference(mut self, name: &str, child: &Descriptor) -> Result<Self> {
        self.references.push(Reference {
            name: name.into(),
            component_name: child.name.clone(),
            version: child.version.clone(),
            digest: Some(child.digest(Normalisation::V4Alpha1)?),
            ..Reference::default()
        });
        Ok(self)
    }

    /// Signs what has been added so far.
    pub fn signed(mut self, name: &str, key: &SigningKey, padding: Padding) -> Result<Self> {
        let signature = key.sign(&self.descriptor()?, name, padding)?;
        self.signatures.retain(|other| other.name != name);
        self.signatures.push(signature);
        Ok(self)
    }

    pub fn descriptor(&self) -> Result<Descriptor> {
        Descriptor::from_document(&self.document())
    }

    fn document(&self) -> Value {
        let mut document = json!({
            "meta": {"schemaVersion": "v2"},
            "component": {
                "name": self.name, "version": self.version, "provider": self.provider, "repositoryContexts": [],
                "resources": self.resources, "sources": [], "componentReferences": self.references,
            },
        });
        if !self.labels.is_empty() {
            document["component"]["labels"] = json!(self.labels);
        }
        if !self.signatures.is_empty() {
            document["signatures"] = json!(self.signatures);
        }
        document
    }
}

impl Session {
    /// Pushes to the session's own repository, replacing that version if it exists, and returns its descriptor.
    pub async fn publish(&self, component: &NewComponent) -> Result<Descriptor> {
        let publish = async {
            check_tag(&version_tag(&component.version))?;
            let mut identities = std::collections::HashSet::<Identity>::new();
            if let Some(repeated) = component.resources.iter().find(|it| !identities.insert(it.identity())) {
                bail!(InvalidInput, "two resources named {:?} have the same identity", repeated.name);
            }
            let store = self.component_store(&self.repository, &component.name).await?;
            for (blob, content) in &component.blobs {
                store.put_blob(&blob.digest, content.clone()).await?;
            }
            let blobs = component.blobs.iter().map(|(blob, _)| blob.clone()).collect();
            stored::write(&store, &component.document(), blobs).await?;
            component.descriptor()
        };
        publish.await.map_err(|cause| cause.within(format_args!("component {}:{}", component.name, component.version)))
    }
}
