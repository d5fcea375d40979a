//! Finds out what a Component's source offers, and fetches it.

mod archive;
pub mod blueprint;
mod flux;
mod http;
pub mod ocm;
mod probe;

use std::collections::BTreeMap;
use std::sync::Arc;

use tidewright_api::core::{Artifact, Blueprint, Component, HttpRepository, SourceStatus};
use tidewright_api::go_json;
use tidewright_render::Files;

pub use self::flux::FluxSources;
pub use self::http::ask;
pub use self::probe::{Probes, Subscription};
use super::outcome::Outcome;
use super::services::Services;
use crate::Tenancy;
use crate::runtime::Name;

pub enum Source<'a> {
    Blueprint(Name),
    Http(&'a HttpRepository),
    Flux(&'static flux::Kind, Name),
    Ocm(Name),
}

/// What a source offers at one moment.
#[derive(Clone)]
pub struct Offer {
    pub status: SourceStatus,
    /// The Blueprint that the artifact stands for, if it is at hand.
    pub blueprint: Option<Arc<Blueprint>>,
    /// Likewise the OCM Resource.
    pub resource: Option<Arc<ocm::Pick>>,
    /// Where a web server sent us. Its query may be a signature, which is secret and differs from answer to answer.
    pub address: Option<String>,
}

impl Offer {
    pub fn of(artifact: Artifact) -> Self {
        let digest = go_json::digest(&(&artifact.url, &artifact.digest, &artifact.revision));
        SourceStatus { artifact: Some(artifact), digest }.into()
    }

    pub fn of_server(repository: &HttpRepository, answered: Artifact) -> Self {
        let is_redirected = answered.url != repository.url;
        let url =
            if is_redirected { answered.url.split('?').next().unwrap_or_default() } else { &answered.url }.to_owned();
        Self { address: Some(answered.url.clone()), ..Self::of(Artifact { url, ..answered }) }
    }

    pub fn artifact(&self) -> Artifact {
        self.status.artifact.clone().unwrap_or_default()
    }

    pub fn check_pins(&self, component: &Component) -> Result<(), Outcome> {
        let (spec, Artifact { digest, revision, .. }) = (&component.spec, self.artifact());
        for (field, pin, offered) in [("digest", &spec.digest, digest), ("revision", &spec.revision, revision)] {
            if !pin.is_empty() && *pin != offered {
                return Err(Outcome::pending(format!("spec.{field} asks for {pin}, and the source offers {offered}")));
            }
        }
        Ok(())
    }
}

impl From<SourceStatus> for Offer {
    fn from(status: SourceStatus) -> Self {
        Self { status, blueprint: None, resource: None, address: None }
    }
}

#[derive(Default)]
pub struct Content {
    pub files: Files,
    pub warnings: Vec<String>,
    /// Of an OCM component version: references by resource name.
    pub images: Option<BTreeMap<String, String>>,
}

impl<'a> Source<'a> {
    pub fn of(component: &'a Component, tenancy: &Tenancy) -> Result<Self, Outcome> {
        let (reference, own) = (&component.spec.source_ref, Name::of(component));
        let allowed = |kind: &str, to: &tidewright_api::core::NamespacedName| {
            let name = Name::new(to.namespace_or(&own.namespace), &to.name);
            tenancy.check_reference(&own, kind, &name).map(|()| name).map_err(Outcome::error)
        };
        if let Some(blueprint) = &reference.blueprint {
            allowed("Blueprint", blueprint).map(Self::Blueprint)
        } else if let Some(repository) = &reference.http_repository {
            Ok(Self::Http(repository))
        } else if let Some((kind, to)) = flux::named_by(reference) {
            allowed(kind.name, to).map(|name| Self::Flux(kind, name))
        } else if let Some(resource) = &reference.ocm_resource {
            Ok(Self::Ocm(Name::new(&own.namespace, &resource.name)))
        } else {
            Err(Outcome::error("spec.sourceRef names no source"))
        }
    }

    /// Whether both mean one source, however each writes it.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Blueprint(one), Self::Blueprint(other)) | (Self::Ocm(one), Self::Ocm(other)) => one == other,
            (Self::Http(one), Self::Http(other)) => one == other,
            (Self::Flux(kind, one), Self::Flux(other_kind, other)) => kind.name == other_kind.name && one == other,
            _ => false,
        }
    }

    pub async fn fetch(&self, offer: &Offer, services: &Services) -> Result<Content, String> {
        let artifact = offer.artifact();
        match self {
            Self::Blueprint(name) => {
                let files = blueprint::files(name, offer, &services.local.cluster.client).await?;
                Ok(Content { files, ..Content::default() })
            }
            Self::Ocm(name) => ocm::fetch(offer, services).await.map_err(|cause| format!("Resource {name}: {cause}")),
            Self::Http(repository) => http::fetch(repository, offer, services).await,
            Self::Flux(kind, name) => {
                flux::fetch(&artifact, services).await.map_err(|cause| format!("{} {name}: {cause}", kind.name))
            }
        }
    }
}
