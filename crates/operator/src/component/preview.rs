//! What a Component would deliver, worked out with reads alone.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use tidewright_api::core::{Artifact, Blueprint, Component};
use tidewright_cluster::{Cluster, Resource, Target, View};
use tidewright_engine::{Desired, Manifest, Mask, Settings};
use tidewright_render::Files;
use tidewright_source::{Place, Source as _};

use super::build::{Built, Order};
use super::inputs::InputReader;
use super::outcome::Outcome;
use super::services::Services;
use super::settings;
use super::source::{self, Offer, Source, Wanted};
use super::stored::Render;
use crate::Tenancy;
use crate::delivery::offer::OfferedResource;
use crate::runtime::{Name, Secrets};

pub struct Preview {
    /// The cluster that the Component delivers to, under the Component's identity.
    pub target: Target,
    pub desired: Desired,
    /// A chart's test hooks. Absent if the stored render is from before they were kept.
    pub tests: Option<Vec<Manifest>>,
    /// The secret values that went into the objects.
    pub mask: Mask,
    pub warnings: Vec<String>,
    /// See [`tidewright_render::Rendered::untranslated`].
    pub untranslated: Vec<String>,
}

/// What takes the place of a Component's source in the cluster.
#[derive(Default)]
pub struct StandIns {
    pub blueprints: Vec<Blueprint>,
    /// Needed for a source that is an OCM Resource.
    pub resource: Option<Arc<OfferedResource>>,
    /// For any source: its content, which nothing vouches for.
    pub files: Option<Files>,
    /// Secrets that are yet to be created.
    pub secrets: Vec<serde_json::Value>,
}

/// Renders `component` as the operator would, reading its Secrets and its source from `cluster`.
///
/// Give the Component the UID, generation and status that it has or would have in the cluster: they decide the
/// revision, and whether the stored render is taken. Dependencies, `sticky` and `suspend` are disregarded.
pub async fn preview(cluster: &Arc<Cluster>, component: &Component, stand_ins: &StandIns) -> Result<Preview> {
    let services = services(cluster).await?;
    let explain = |outcome: Outcome| anyhow!(outcome.message);
    let secrets = Secrets::new(&cluster.client, None).expecting(&stand_ins.secrets);
    let reader = InputReader { secrets: &secrets, component, waker: None };
    let inputs = reader.all().await.map_err(explain)?;
    let offer = match &stand_ins.files {
        Some(files) => offer_of_files(&services, &reader, files).await,
        None => offer(&services, &reader, stand_ins)
            .await
            .and_then(|it| it.check_pins(component).map(|()| it))
            .map_err(explain)?,
    };
    let kubeconfig = inputs.kubeconfig.as_ref().map(|entry| entry.bytes());
    let destination = services.destination(component, kubeconfig).map_err(|cause| anyhow!(cause))?;

    let (digest, artifact) = (inputs.digest(component, &offer.status), offer.artifact());
    let mut status = component.status.clone().unwrap_or_default();
    (status.source_ref, status.processing_digest) = (Some(offer.status.clone()), digest.clone());
    (status.last_attempted_digest, status.last_attempted_revision) = (artifact.digest, artifact.revision);
    let target = destination.target.clone();
    let mut unreadable = None;
    if let Some(stored) = &status.stored_render {
        unreadable = Render::load(component, &cluster.client, stored).await.err();
    }
    status.stored_render.take_if(|_| unreadable.is_some());
    status.course.pending_plan = None;
    let order = Order::new(&services, (component, &status), (inputs, offer, digest), destination);
    let Built { mut revision, tests, untranslated, .. } =
        order.build().await.map_err(|failure| anyhow!(failure.message))?;
    revision.warnings.extend(unreadable.map(|cause| format!("generated values may differ here only: {cause}")));
    Ok(Preview {
        target,
        desired: revision.desired,
        tests,
        mask: revision.mask,
        warnings: revision.warnings,
        untranslated,
    })
}

/// Where, as whom and under which settings a Component would deliver a stored revision. It needs no source.
pub async fn footing(cluster: &Arc<Cluster>, component: &Component) -> Result<(Target, Settings)> {
    let (services, secrets) = (services(cluster).await?, Secrets::new(&cluster.client, None));
    let kubeconfig = InputReader { secrets: &secrets, component, waker: None }.kubeconfig().await;
    let kubeconfig = kubeconfig.map_err(|outcome| anyhow!(outcome.message))?;
    let destination = services.destination(component, kubeconfig.as_ref().map(|entry| entry.bytes()));
    Ok((
        destination.map_err(|cause| anyhow!(cause))?.target,
        settings::for_stored(component, &services.cluster_ids, ""),
    ))
}

async fn services(cluster: &Arc<Cluster>) -> Result<Arc<Services>> {
    Ok(Arc::new(Services::new(
        cluster,
        cluster.id().await?,
        Tenancy::default(),
        None,
        &crate::SourceOptions::unbounded(),
    )))
}

/// The secret values of a Component that can be told without its source: those of its Secrets and its stored render.
pub async fn mask_without_source(cluster: &Cluster, component: &Component) -> Mask {
    let secrets = Secrets::new(&cluster.client, None);
    let inputs = InputReader { secrets: &secrets, component, waker: None }.all().await.ok();
    let mut mask = inputs.and_then(|inputs| inputs.request(component).ok()).unwrap_or_default().mask();
    if let Some(stored) = component.status.as_ref().and_then(|status| status.stored_render.as_ref())
        && let Ok(Some(render)) = Render::load(component, &cluster.client, stored).await
    {
        mask.absorb(&render.mask);
    }
    mask
}

async fn offer_of_files(services: &Services, reader: &InputReader<'_>, files: &Files) -> Offer {
    let (url, digest, revision) = ("file://".to_owned(), files.digest(), "local".to_owned());
    // Only a chart's dependencies could need the source's login, so a reviewer need not have the right to it.
    let remote = async {
        let wanted = Wanted::read(Place::of(&reader.component.spec.source_ref)?.ok()?, reader).await.ok()?;
        wanted.open(&services.anonymous).ok().map(Arc::new)
    };
    Offer { files: Some(files.clone()), remote: remote.await, ..Offer::of(Artifact { url, digest, revision }) }
}

async fn offer(services: &Services, reader: &InputReader<'_>, stand_ins: &StandIns) -> Result<Offer, Outcome> {
    match Source::of(reader.component, &services.tenancy)? {
        Source::Blueprint(name) => {
            let mut blueprint = stand_ins.blueprints.iter().find(|given| Name::of(*given) == name).cloned();
            if blueprint.is_none() {
                let path = Resource::of::<Blueprint>().path(Some(&name.namespace), &name.name);
                let found = services.local.cluster.client.find(&path, View::Whole).await.map_err(Outcome::error)?;
                blueprint = found.map(serde_json::from_value).transpose().map_err(Outcome::error)?;
            }
            source::blueprint::offer(&name, blueprint.map(Arc::new))
        }
        Source::Outside(place) => {
            let wanted = Wanted::read(*place, reader).await?;
            let remote = wanted.open(&services.anonymous).map_err(Outcome::error)?;
            let artifact = remote.resolve().await.map_err(|cause| Outcome::error(wanted.terms.fault(cause)))?;
            Ok(Offer::of_remote(Arc::new(remote), artifact))
        }
        Source::Ocm(name) => {
            let resource = stand_ins.resource.clone().map(|resource| Offer::of_resource(&name, resource));
            resource.ok_or_else(|| Outcome::error(format!("Resource {name} was not resolved")))
        }
        Source::Flux(kind, name) => services.flux.offer(kind, &name, None).await,
    }
}
