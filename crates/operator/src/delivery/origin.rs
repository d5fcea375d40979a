//! The way from a Component's verdict back to the verified descriptor, which every object below it takes anew.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use tidewright_api::delivery::{Component, ComponentInfo, Digest, Resource, ResourceReference};
use tidewright_ocm::{Client, ComponentVersion, DigestSpec, Payload, RepositorySpec, Session, Verification};
use tidewright_source::{LoneBlob, OcmPin, OcmResource, Source};

use super::attempt::{Setback, reason};
use super::config::{ConfigReader, Documents};
use super::link::{PATIENCE_WITH_A_BUSY_PARENT, Reader, beside};
use crate::OcmOptions;

pub fn to_api(digest: &DigestSpec) -> Digest {
    let DigestSpec { hash_algorithm, normalisation_algorithm, value } = digest.clone();
    Digest { hash_algorithm, normalisation_algorithm, value }
}

fn from_api(digest: &Digest) -> DigestSpec {
    let Digest { hash_algorithm, normalisation_algorithm, value } = digest.clone();
    DigestSpec { hash_algorithm, normalisation_algorithm, value }
}

pub fn repository_spec(spec: &Value) -> Result<RepositorySpec, Setback> {
    RepositorySpec::parse(spec).map_err(|error| Setback::new(reason::REPOSITORY, format!("repositorySpec: {error}")))
}

pub fn session(client: &Client, repository: &Value, documents: &Documents) -> Result<Session, Setback> {
    Ok(Session::new(client, repository_spec(repository)?, documents.parse()?))
}

impl ConfigReader<'_> {
    /// The signatures that `spec.verify` demands, with their keys.
    pub async fn verifications(&self, component: &Component) -> Result<Vec<Verification>, Setback> {
        let mut verifications = Vec::new();
        for wanted in &component.spec.verify {
            let signature = &wanted.signature;
            let refusal = |cause: &str| {
                Setback::new(reason::DESCRIPTOR, format!("spec.verify: signature {signature:?}: {cause}"))
            };
            let secret = wanted.secret_ref.as_ref().filter(|secret| !secret.name.is_empty());
            let key = match (wanted.value.replace(['\r', '\n'], "").trim(), secret) {
                ("", Some(secret)) => {
                    let name = beside(component, &secret.name);
                    let key = self.data("Secret", &name, reason::DESCRIPTOR).await?.entries.get(signature).cloned();
                    key.ok_or_else(|| refusal(&format!("Secret {name} has no key of that name")))?
                }
                ("", None) | (_, Some(_)) => return Err(refusal("give either value or secretRef")),
                (value, None) => STANDARD.decode(value).map_err(|_| refusal("value is not base64"))?,
            };
            verifications.push(Verification::new(signature, key));
        }
        Ok(verifications)
    }

    pub async fn origin(
        &self,
        component: &Component,
        documents: Documents,
        options: &OcmOptions,
    ) -> Result<Origin, Setback> {
        let info = component.status.as_ref().and_then(|status| status.component.clone());
        let unresolved = || Setback::new(reason::PARENT_UNUSABLE, "the Component has not resolved a version");
        let (info, verify) = (info.ok_or_else(unresolved)?, self.verifications(component).await?);
        Ok(Origin { info, verify, documents, refuses_unverified: options.refuses_unverified })
    }
}

impl Reader<'_> {
    pub async fn origin(&self, component: &Component, documents: Documents) -> Result<Origin, Setback> {
        self.config().origin(component, documents, &self.context.options.ocm).await
    }
}

/// A component version as a Component has resolved it, and how one object may fetch it.
pub struct Origin {
    pub info: ComponentInfo,
    verify: Vec<Verification>,
    documents: Documents,
    refuses_unverified: bool,
}

impl Hash for Origin {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let ComponentInfo { repository_spec, component, version, digest } = &self.info;
        (repository_spec, component, version, digest.as_ref().map(|digest| &digest.value)).hash(hasher);
        (&self.verify, &self.documents).hash(hasher);
    }
}

impl Origin {
    /// The descriptor with the digest that the Component saw. Unless `refresh`, a cached copy costs no request.
    pub async fn open(&self, client: &Client, refresh: bool) -> Result<(Session, ComponentVersion), Setback> {
        let ComponentInfo { repository_spec, component, version, digest } = &self.info;
        let session = session(client, repository_spec, &self.documents)?;
        let failed = Setback::of_ocm(reason::DESCRIPTOR);
        if refresh {
            session.component(component, version, &self.verify).await.map_err(&failed)?;
        }
        let digest = digest.as_ref().map(from_api);
        let root = session.component_cached(component, version, digest.as_ref(), &self.verify).await.map_err(failed)?;
        Ok((session, root))
    }

    pub async fn locate(
        &self,
        client: &Client,
        wanted: &ResourceReference,
        refresh: bool,
    ) -> Result<(OcmResource, OcmPin), Setback> {
        let (session, root) = self.open(client, refresh).await?;
        let (references, selector) = (wanted.reference_path.clone(), Some(wanted.resource.clone()));
        let (refuses_unverified, lone_blob) = (self.refuses_unverified, LoneBlob::Directory);
        let source = OcmResource { session, root, references, selector, refuses_unverified, lone_blob };
        let pin = source.resolve().await.map_err(Setback::of_ocm(reason::RESOURCE))?;
        Ok((source, pin))
    }
}

/// What a Resource has picked, and how one object may fetch it.
pub struct Pick {
    pub resource: Arc<Resource>,
    pub origin: Origin,
}

impl Hash for Pick {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let (selector, status) = (&self.resource.spec.resource.by_reference, self.resource.status.as_ref());
        (&self.origin, &self.resource.metadata.uid, &selector.resource, &selector.reference_path).hash(hasher);
        serde_json::json!(status.map(|status| (&status.component, &status.resource))).hash(hasher);
    }
}

pub struct Fetched {
    /// The component that holds the resource.
    pub holder: ComponentVersion,
    pub payload: Payload,
    /// See [`OcmPin::unverified`].
    pub unverified: Option<String>,
}

impl Pick {
    /// Pins the content that the Resource's status describes and the descriptor's digest covers.
    pub async fn locate(&self, client: &Client, refresh: bool) -> Result<(OcmResource, OcmPin), Setback> {
        let (source, pin) = self.origin.locate(client, &self.resource.spec.resource.by_reference, refresh).await?;
        if !self.is_described(&pin.holder) {
            let message = format!("the Resource has not caught up with {} yet", pin.holder);
            return Err(Setback::new(reason::RESOURCE_LAGS, message).with_patience(PATIENCE_WITH_A_BUSY_PARENT));
        }
        let described = self.resource.status.as_ref().and_then(|status| status.resource.as_ref()?.digest.as_ref());
        Ok((source, OcmPin { digest: described.map(from_api), ..pin }))
    }

    pub async fn fetch(&self, client: &Client, limit: Option<u64>, refresh: bool) -> Result<Fetched, Setback> {
        let (source, pin) = self.locate(client, refresh).await?;
        let payload = source.download(&pin, limit).await.map_err(Setback::of_ocm(reason::RESOURCE))?;
        Ok(Fetched { holder: pin.holder, payload, unverified: pin.unverified })
    }

    fn is_described(&self, holder: &ComponentVersion) -> bool {
        let status = self.resource.status.as_ref();
        let described = status.and_then(|status| status.component.as_ref().zip(status.resource.as_ref()));
        let (descriptor, selector) = (holder.descriptor(), &self.resource.spec.resource.by_reference.resource);
        described.zip(descriptor.resource(selector).ok()).is_some_and(|((component, described), found)| {
            let digest = found.digest.as_ref().filter(|digest| digest.is_complete()).map(to_api);
            (&component.component, &component.version) == (&descriptor.name, &descriptor.version)
                && described.version == found.version
                && (digest.is_none() || digest == described.digest)
        })
    }
}
