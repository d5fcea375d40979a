//! From a Component's inputs to a checked set of objects. Only reads.

use std::sync::Arc;

use k8s_openapi::ByteString;
use tidewright_api::Blob;
use tidewright_api::core::{Component, ComponentStatus};
use tidewright_budget::Refusal;
use tidewright_cluster::{ApiError, Target};
use tidewright_engine::lifecycle::RevisionId;
use tidewright_engine::{Conventions, Manifest, Settings, steady};
use tidewright_owner::blobs::pack;
use tidewright_owner::{Revision, Snapshot};
use tidewright_render::ErrorKind;
use tidewright_source::{lend_images, with_dependencies};

use super::access::Lookup;
use super::inputs::Inputs;
use super::services::{Destination, Services};
use super::source::{Offer, Source};
use super::stored::Render;
use super::{settings, takeover};
use crate::runtime::Name;

pub struct Built {
    pub revision: Revision,
    /// What has to be stored before the revision is applied.
    pub packed: Option<Vec<u8>>,
    pub lookups: Vec<Lookup>,
    pub tests: Option<Vec<Manifest>>,
    pub untranslated: Vec<String>,
}

pub struct Failure {
    pub message: String,
    /// Trying again soon would only burn the same time or memory.
    pub hit_a_limit: bool,
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self { message, hit_a_limit: false }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self { message: refusal.to_string(), hit_a_limit: true }
    }
}

/// All that a render depends on.
pub struct Order {
    services: Arc<Services>,
    /// With the status that templates see.
    component: Component,
    inputs: Inputs,
    offer: Offer,
    destination: Destination,
    digest: String,
    number: i64,
    /// The render that is in use.
    stored: Option<Blob>,
    /// Whether that is of these very inputs.
    is_current: bool,
    is_takeover: bool,
}

impl Order {
    pub fn new(
        services: &Arc<Services>,
        (component, status): (&Component, &ComponentStatus),
        (inputs, offer, digest): (Inputs, Offer, String),
        destination: Destination,
    ) -> Self {
        let is_current = status.last_processing_digest == digest;
        let current = if status.revision == 0 && status.last_applied_at.is_some() { 1 } else { status.revision };
        let current = RevisionId { number: current, digest: status.last_processing_digest.clone() };
        let taken_over = takeover::first_number(component).filter(|_| current.number == 0);
        let (number, is_takeover) =
            (taken_over.unwrap_or(current.followed_by(&digest, false).number), taken_over.is_some());
        // A rollback leaves the render of the revision that it rejects.
        let stored = status.stored_render.clone().filter(|_| !current.is_rollback());
        let pending = status.course.pending_plan.as_ref().filter(|plan| plan.revision == number && !is_current);
        let pending = pending.filter(|plan| plan.inputs == inputs.essence(component, &offer.artifact()));
        let stored = pending.and_then(|plan| plan.stored_render.clone()).or(stored);
        let status = ComponentStatus {
            revision: number,
            last_processing_digest: digest.clone(),
            inventory: Arc::default(),
            stored_inventory: None,
            course: Default::default(),
            ..status.clone()
        };
        let component =
            Component { metadata: component.metadata.clone(), spec: component.spec.clone(), status: Some(status) };
        Self {
            services: services.clone(),
            component,
            inputs,
            offer,
            destination,
            digest,
            number,
            stored,
            is_current,
            is_takeover,
        }
    }

    /// For a render of these inputs that the status may not point at yet.
    pub fn based_on(self, stored: Option<Blob>) -> Self {
        Self { stored, is_current: true, ..self }
    }

    /// Takes the stored render of these inputs if there is one, and renders otherwise.
    pub async fn build(&self) -> Result<Built, Failure> {
        self.services.budget.run(&Name::of(&self.component).namespace, || self.try_to_build()).await?
    }

    async fn try_to_build(&self) -> Result<Built, Failure> {
        let settings = self.settings()?;
        if let Some(render) = self.load().await? {
            // Any new annotation is how users of component-operator have lookups repeated.
            if !self.is_current
                && !render.lookups.is_empty()
                && let Ok((Some(built), lookups)) = self.try_to_refresh(render.lookups.clone()).await
            {
                return Ok(Built { lookups, ..built });
            }
            return self.check(render, self.stored.clone(), settings).await;
        }
        let (mut render, is_repeatable) = self.render(self.number, self.is_takeover).await?;
        if self.is_takeover && !is_repeatable {
            let (control, _) = Box::pin(self.render(self.number, true)).await?;
            takeover::keep_generated(&mut render, &control, &self.destination.target).await?;
        }
        if self.stored.is_some() && self.is_current {
            render.warnings.push("the stored render was lost, so this revision was rendered anew".to_owned());
        }
        self.seal(render, is_repeatable, settings).await
    }

    /// Renders again if one of `lookups` has a new answer, keeping the random values. Without a revision, the objects
    /// have not changed.
    pub async fn refresh(&self, lookups: Vec<Lookup>) -> Result<(Option<Built>, Vec<Lookup>), Failure> {
        self.services.budget.run(&Name::of(&self.component).namespace, || self.try_to_refresh(lookups.clone())).await?
    }

    async fn try_to_refresh(&self, lookups: Vec<Lookup>) -> Result<(Option<Built>, Vec<Lookup>), Failure> {
        if self.services.access(&self.component, &self.destination).still_answers(&lookups).await? {
            return Ok((None, lookups));
        }
        let delivered = self.load().await?.ok_or("the stored render is lost".to_owned())?;
        let (mut fresh, _) = self.render(delivered.number, delivered.is_takeover).await?;
        if fresh.manifests != delivered.manifests {
            let (control, _) = self.render(delivered.number, delivered.is_takeover).await?;
            fresh.manifests = steady::merge(&delivered.manifests, &fresh.manifests, &control.manifests);
        }
        if fresh.manifests == delivered.manifests {
            return Ok((None, fresh.lookups));
        }
        fresh.digest = delivered.digest;
        fresh.mask.absorb(&delivered.mask);
        let mut built = self.seal(fresh, false, self.settings()?).await?;
        let lookups = std::mem::take(&mut built.lookups);
        Ok((Some(built), lookups))
    }

    fn settings(&self) -> Result<Settings, String> {
        let mut settings = settings::for_delivery(&self.component, &self.services.cluster_ids, &self.digest)?;
        settings.judge.inherited = self.services.health_rules.clone();
        Ok(settings)
    }

    async fn load(&self) -> Result<Option<Render>, String> {
        let Some(stored) = &self.stored else { return Ok(None) };
        // New inputs are the way out of a render that cannot be read.
        let render = Render::load(&self.component, &self.services.local.cluster.client, stored).await;
        let render = render.or_else(|cause| if self.is_current { Err(cause) } else { Ok(None) })?;
        Ok(render.filter(|render| render.digest == self.digest || render.substance == Some(self.substance())))
    }

    fn substance(&self) -> String {
        self.inputs.substance(&self.component, &self.offer.artifact())
    }

    /// A render that outlives its digest keeps that for its hooks, so that they do not run again.
    async fn check(&self, render: Render, stored: Option<Blob>, settings: Settings) -> Result<Built, Failure> {
        let mut built = check(render, stored, settings, &self.destination.target).await?;
        built.revision.id.digest.clone_from(&self.digest);
        let (origin, artifact) = (&mut built.revision.origin, self.offer.artifact());
        origin.inputs = self.inputs.essence(&self.component, &artifact);
        origin.generation = self.component.metadata.generation.unwrap_or_default();
        (origin.source_revision, origin.source_digest) = (artifact.revision, artifact.digest);
        Ok(built)
    }

    async fn render(&self, number: i64, is_takeover: bool) -> Result<(Render, bool), Failure> {
        let (services, component) = (&self.services, &self.component);
        let source = Source::of(component, &services.tenancy).map_err(|outcome| outcome.message)?;
        let content = source.fetch(&self.offer, &services.anonymous.client, &services.local.cluster.client).await?;
        let login = self.offer.remote.as_ref().map_or(&services.anonymous, |remote| &remote.access);
        let content = Box::pin(with_dependencies(content, &component.spec.path, login))
            .await
            .map_err(|cause| cause.to_string())?;
        let access = Arc::new(services.access(component, &self.destination));
        let mut request = self.inputs.request(component)?;
        request.files = content.files;
        // Helm never upgrades `crds/`, so those in the cluster may be older. The next revision takes them.
        request.skip_crds |= is_takeover && request.conventions != Some(Conventions::ArgoCD);
        request.is_package &= self.offer.files.is_none();
        content.images.iter().try_for_each(|images| lend_images(images, &mut request, "spec.values"))?;
        request.cluster = Some(access.clone());
        (request.revision, request.component_digest) = (number, self.digest.clone());
        let (namespace, is_chart) = (request.namespace.clone(), request.is_chart());
        let rendered = services.renderer.render(request).await;
        let rendered = rendered
            .map_err(|error| Failure { hit_a_limit: error.kind == ErrorKind::Limit, message: error.message })?;
        let render = Render {
            digest: self.digest.clone(),
            substance: (is_chart || !rendered.uses_revision).then(|| self.substance()),
            number,
            namespace,
            manifests: rendered.manifests,
            tests: Some(rendered.tests),
            rollback_hooks: rendered.rollback_hooks,
            chart: rendered.chart,
            values: rendered.values,
            warnings: [content.warnings, rendered.warnings].concat(),
            untranslated: rendered.untranslated,
            is_takeover,
            mask: rendered.mask,
            lookups: access.take_lookups(),
            kubeconfig: self.inputs.kubeconfig.as_ref().map(|entry| ByteString(entry.bytes().to_vec())),
        };
        Ok((render, rendered.repeatable))
    }

    async fn seal(&self, render: Render, is_repeatable: bool, settings: Settings) -> Result<Built, Failure> {
        let spec = &self.component.spec;
        // Sources drop an artifact when they move on. Only a Blueprint keeps a snapshot, and only for `sticky`.
        let is_pinned = !spec.digest.is_empty() || !spec.revision.is_empty();
        let may_outlive_artifact = is_pinned || (spec.sticky && spec.source_ref.blueprint.is_none());
        // A deletion must need neither the source nor the Secret with the kubeconfig.
        let serves_deletion = render.kubeconfig.is_some() || render.manifests.iter().any(Manifest::is_delete_hook);
        let (render, packed) = match !is_repeatable || render.is_takeover || may_outlive_artifact || serves_deletion {
            true => {
                let packing = tidewright_budget::blocking(move || pack(&render).map(|packed| (render, Some(packed))));
                let packed = packing.await.unwrap_or_else(|error| Err(ApiError::other(error.to_string())));
                packed.map_err(|error| format!("cannot compress the render: {error}"))?
            }
            false => (render, None),
        };
        Ok(Built { packed, ..self.check(render, None, settings).await? })
    }
}

/// Checks the objects of a render, which overrules what `settings` says about its digest and namespace.
pub async fn check(render: Render, stored: Option<Blob>, settings: Settings, target: &Target) -> Result<Built, String> {
    let Render {
        digest,
        number,
        namespace,
        manifests,
        tests,
        rollback_hooks,
        chart,
        values,
        warnings,
        untranslated,
        is_takeover,
        mask,
        lookups,
        ..
    } = render;
    let settings =
        Settings { revision_digest: digest.clone(), default_namespace: namespace, is_upgrade: number > 1, ..settings };
    let settings = Settings { skips_hooks: is_takeover, is_takeover, ..settings };
    let scopes = target.cluster.scopes(&manifests).await.map_err(|error| mask.apply(&error.message))?;
    let mut snapshot = Snapshot::new(manifests, mask);
    (snapshot.rollback_hooks, snapshot.tests, snapshot.values) = (rollback_hooks, tests.clone(), values);
    let mut revision = snapshot.seal(RevisionId { number, digest }, settings, &scopes).map_err(|it| it.to_string())?;
    revision.memory = tidewright_budget::keep(revision.desired.size()).map_err(|refusal| refusal.to_string())?;
    (revision.render, revision.origin.chart) = (stored, chart);
    revision.warnings.extend(warnings);
    Ok(Built { revision, packed: None, lookups, tests, untranslated })
}
