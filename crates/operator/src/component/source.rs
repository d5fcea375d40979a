//! Finds out what a Component's source offers, and fetches it.

use std::sync::Arc;

use serde_json::json;
use tidewright_api::core::{Artifact, Blueprint, BlueprintVersion, SourceStatus};
use tidewright_api::go_json;
use tidewright_cluster::{Patch, View, encode};
use tidewright_render::Files;

use super::outcome::Outcome;
use super::{OPERATOR, Pass};
use crate::blueprint::version_name;
use crate::runtime::Name;

impl Pass<'_> {
    fn blueprint(&self) -> Result<(Name, Arc<Blueprint>), Outcome> {
        let Some(reference) = &self.component.spec.source_ref.blueprint else {
            return Err(Outcome::error("spec.sourceRef: only a blueprint is supported as a source"));
        };
        let name = Name::new(reference.namespace_or(&self.waker.name().namespace), &reference.name);
        self.context.options.tenancy.check_reference(self.waker.name(), "Blueprint", &name).map_err(Outcome::error)?;
        match self.context.blueprints.get(&name, self.waker) {
            Some(blueprint) => Ok((name, blueprint)),
            None => Err(Outcome::pending(format!("Blueprint {name} does not exist"))),
        }
    }

    pub(super) async fn resolve_source(&self) -> Result<SourceStatus, Outcome> {
        let (name, blueprint) = self.blueprint()?;
        let digest = blueprint.digest();
        let artifact = Artifact { url: format!("blueprint://{name}/{digest}"), digest, revision: blueprint.revision() };
        self.snapshot(&name, &blueprint, &artifact).await?;
        let digest = go_json::digest(&(&artifact.url, &artifact.digest, &artifact.revision));
        Ok(SourceStatus { artifact: Some(artifact), digest })
    }

    /// Lets a sticky Component outlast an edit of its Blueprint.
    async fn snapshot(&self, name: &Name, blueprint: &Blueprint, artifact: &Artifact) -> Result<(), Outcome> {
        let (versions, version) = (&self.context.blueprint_versions, version_name(name, &artifact.digest));
        if versions.peek(&version).is_some() {
            return Ok(());
        }
        let snapshot = json!({
            "apiVersion": "core.cs.sap.com/v1alpha1",
            "kind": "BlueprintVersion",
            "metadata": {"namespace": version.namespace, "name": version.name},
            "spec": {"blueprint": name.name, "digest": artifact.digest, "revision": artifact.revision, "files": blueprint.spec.files},
        });
        let path = versions.resource.path(Some(&version.namespace), &version.name);
        let path = format!("{path}?force=true&fieldManager={}", encode(OPERATOR));
        let written = versions.client.patch(&path, Patch::Apply, &snapshot, View::Whole).await;
        let written =
            written.map_err(|error| Outcome::error(format!("cannot write BlueprintVersion {version}: {error}")))?;
        versions.remember(serde_json::from_value(written).map_err(Outcome::error)?);
        Ok(())
    }

    pub(super) async fn fetch(&self, artifact: &Artifact) -> Result<Files, Outcome> {
        let (name, blueprint) = self.blueprint()?;
        let files = if blueprint.digest() == artifact.digest {
            blueprint.spec.files.clone()
        } else {
            let (versions, version) = (&self.context.blueprint_versions, version_name(&name, &artifact.digest));
            let snapshot = versions
                .client
                .get(&versions.resource.path(Some(&version.namespace), &version.name), View::Whole)
                .await;
            let snapshot =
                snapshot.map_err(|error| Outcome::error(format!("cannot read BlueprintVersion {version}: {error}")))?;
            serde_json::from_value::<BlueprintVersion>(snapshot).map_err(Outcome::error)?.spec.files
        };
        Files::from_pairs(files).map_err(|error| Outcome::error(format!("Blueprint {name}: {error}")))
    }
}
