//! What `spec.sourceRef` names.

use tidewright_api::core::{Artifact, Component};
use tidewright_source::{Content, Place, Source as _, fetch_artifact};

use super::offer::Offer;
use super::wanted::Terms;
use super::{blueprint, flux};
use crate::Tenancy;
use crate::component::outcome::Outcome;
use crate::runtime::Name;

pub enum Source {
    Blueprint(Name),
    Outside(Box<Place>),
    Flux(&'static flux::Kind, Name),
    Ocm(Name),
}

impl Source {
    pub fn of(component: &Component, tenancy: &Tenancy) -> Result<Self, Outcome> {
        let (reference, own) = (&component.spec.source_ref, Name::of(component));
        let allowed = |kind: &str, to: &tidewright_api::core::NamespacedName| {
            let name = Name::new(to.namespace_or(&own.namespace), &to.name);
            tenancy.check_reference(&own, kind, &name).map(|()| name).map_err(Outcome::error)
        };
        if let Some(blueprint) = &reference.blueprint {
            allowed("Blueprint", blueprint).map(Self::Blueprint)
        } else if let Some(place) = Place::of(reference) {
            place
                .map(|place| Self::Outside(place.into()))
                .map_err(|cause| Outcome::error(Terms::of(reference).fault(cause)))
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
            (Self::Outside(one), Self::Outside(other)) => one == other,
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
        if let Some(files) = offer.files.clone() {
            return Ok(Content { files, ..Content::default() });
        }
        match (self, &offer.resource) {
            (Self::Blueprint(name), _) => {
                Ok(Content { files: blueprint::files(name, offer, cluster).await?, ..Content::default() })
            }
            (Self::Ocm(name), Some(resource)) => {
                resource.content(&web.cache).await.map_err(|cause| format!("Resource {name}: {cause}"))
            }
            (Self::Ocm(name), None) => Err(format!("Resource {name}: the version in use is no longer offered")),
            (Self::Outside(_), _) => {
                let remote = offer.remote.as_ref().ok_or("the source was not resolved")?;
                let pin = Artifact { url: offer.address.clone().unwrap_or(artifact.url), ..artifact };
                remote.fetch(&pin, &web.cache).await.map_err(|cause| cause.to_string())
            }
            (Self::Flux(kind, name), _) => fetch_artifact(web, &artifact, &web.cache)
                .await
                .map_err(|cause| format!("{} {name}: {cause}", kind.name)),
        }
    }
}
