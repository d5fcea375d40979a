//! Picks a version of a component, and verifies its descriptor.

use std::sync::Arc;
use std::time::Duration;

use tidewright_api::delivery::{Component, ComponentInfo, DowngradePolicy, Repository, Resource};
use tidewright_ocm::{Client, Verification, VersionQuery};

use super::attempt::{Attempt, Setback, fingerprint, reason};
use super::config::{Documents, propagated};
use super::link::{Link, Pass, Passed, beside, interval, link_fields};
use super::origin::{session, to_api};

const FINALIZER: &str = "finalizers.ocm.software/component";

impl Link for Component {
    type Memory = Attempt<ComponentInfo>;

    link_fields!(components, |it| Some(beside(it, &it.spec.repository_ref.name)));

    async fn advance(pass: &mut Pass<'_, Self>, attempt: &mut Self::Memory) -> Passed {
        pass.status.handle.add_finalizers(&[FINALIZER]).await?;
        let resolved = match Inputs::gather(pass).await {
            Ok(inputs) => {
                let key = (pass.edition(), &inputs.repository.spec.repository_spec, &inputs.documents, &inputs.verify);
                let client = &pass.reader.context.chain.client;
                let resolve = || resolve(client, pass.object, &inputs.repository, &inputs.documents, &inputs.verify);
                let resolve = pass.reader.on_source::<Self, _, _>(reason::DESCRIPTOR, resolve);
                attempt.run(fingerprint(key), inputs.interval, resolve).await
            }
            Err(setback) => attempt.forgo(setback),
        };
        let verdict =
            resolved.map(|info| format!("Applied version {}", pass.status.draft.component.insert(info).version));
        pass.finish(verdict, attempt).await
    }

    async fn finalize(pass: &mut Pass<'_, Self>, _: &mut Self::Memory) -> Passed {
        let refusal = "component cannot be removed as resources are still referencing it";
        pass.release_unless(FINALIZER, pass.reader.children::<Resource>(), refusal).await
    }
}

struct Inputs {
    repository: Arc<Repository>,
    documents: Documents,
    verify: Vec<Verification>,
    interval: Option<Duration>,
}

impl Inputs {
    async fn gather(pass: &mut Pass<'_, Component>) -> Result<Self, Setback> {
        let (reader, component) = (pass.reader, pass.object);
        let repository = reader.usable::<Repository>(&beside(component, &component.spec.repository_ref.name));
        let repository = repository.map_err(|setback| Setback {
            reason: reason::REPOSITORY_UNUSABLE,
            message: format!("OCM Repository is not ready: {}", setback.message),
            ..setback
        })?;
        Ok(Self {
            documents: pass.configure(propagated(&*repository), reason::DESCRIPTOR).await?,
            verify: reader.config().verifications(component).await?,
            interval: interval(&component.spec.interval, reason::VERSION)?,
            repository,
        })
    }
}

pub async fn resolve(
    client: &Client,
    component: &Component,
    repository: &Repository,
    documents: &Documents,
    verify: &[Verification],
) -> Result<ComponentInfo, Setback> {
    let (spec, repository_spec) = (&component.spec, &repository.spec.repository_spec);
    let session = session(client, repository_spec, documents)?;
    let current = component.status.as_ref().and_then(|status| status.component.as_ref());
    let floor = current.filter(|it| spec.downgrade_policy == DowngradePolicy::Deny && it.component == spec.component);
    let not_below = floor.map(|current| current.version.as_str());
    let query = VersionQuery { semver: &spec.semver, filter: &spec.semver_filter, not_below };
    let version = session.select_version(&spec.component, &query).await.map_err(Setback::of_ocm(reason::VERSION))?;
    let found = session.component(&spec.component, &version, verify).await;
    let digest = Some(to_api(found.map_err(Setback::of_ocm(reason::DESCRIPTOR))?.digest()));
    Ok(ComponentInfo { repository_spec: repository_spec.clone(), component: spec.component.clone(), version, digest })
}
