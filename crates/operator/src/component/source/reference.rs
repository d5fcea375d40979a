//! What `spec.sourceRef` names.

use tidewright_api::core::{Artifact, Component, HttpRepository};
use tidewright_source::{Content, Source as _, WebServer, fetch_artifact};

use super::offer::Offer;
use super::{blueprint, flux};
use crate::Tenancy;
use crate::component::outcome::Outcome;
use crate::runtime::Name;

pub enum Source<'a> {
    Blueprint(Name),
    Http(&'a HttpRepository),
    Flux(&'static flux::Kind, Name),
    Ocm(Name),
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

    pub async fn fetch(
        &self,
        offer: &Offer,
        web: &tidewright_fetch::Client,
        cluster: &tidewright_cluster::Client,
    ) -> Result<Content, String> {
        let artifact = offer.artifact();
        match (self, &offer.resource) {
            (Self::Blueprint(name), _) => {
                Ok(Content { files: blueprint::files(name, offer, cluster).await?, ..Content::default() })
            }
            (Self::Ocm(name), Some(resource)) => {
                resource.content(&web.cache).await.map_err(|cause| format!("Resource {name}: {cause}"))
            }
            (Self::Ocm(name), None) => Err(format!("Resource {name}: the version in use is no longer offered")),
            (Self::Http(repository), _) => {
                let pin = Artifact { url: offer.address.clone().unwrap_or(artifact.url), ..artifact };
                WebServer { client: web, repository }.fetch(&pin, &web.cache).await.map_err(|cause| cause.to_string())
            }
            (Self::Flux(kind, name), _) => fetch_artifact(web, &artifact, &web.cache)
                .await
                .map_err(|cause| format!("{} {name}: {cause}", kind.name)),
        }
    }
}
