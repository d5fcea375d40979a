//! Picks one resource of a component version, checks it and describes it.

use std::sync::Arc;

use serde_json::Value;
use tidewright_api::delivery::{
    Component, ComponentInfo, Deployer, Label, NamespacedDeployer, Resource, ResourceInfo, ResourceSpec,
    ResourceStatus, VerificationPolicy,
};
use tidewright_ocm::{Client, additional_status};

use super::attempt::{Attempt, Setback, fingerprint, reason};
use super::config::propagated;
use super::link::{Link, Pass, Passed, beside, link_fields};
use super::origin::{Origin, repository_spec, to_api};
use crate::runtime::Name;

const FINALIZER: &str = "finalizers.ocm.software/resource";

#[derive(Clone)]
pub struct Description {
    resource: ResourceInfo,
    component: ComponentInfo,
    additional: Option<Value>,
    unverified: Option<String>,
}

impl Description {
    /// Returns the message of `Ready`.
    pub fn record(&self, status: &mut ResourceStatus) -> String {
        let Self { resource, component, additional, unverified } = self.clone();
        (status.resource, status.component, status.additional) = (Some(resource), Some(component), additional);
        let caveat = unverified.map(|caveat| format!("; {caveat}")).unwrap_or_default();
        format!("Applied version {}{caveat}", self.resource.version)
    }
}

impl Link for Resource {
    type Memory = Attempt<Arc<Description>>;

    link_fields!(resources, |it| Some(component_of(it)));

    async fn advance(pass: &mut Pass<'_, Self>, attempt: &mut Self::Memory) -> Passed {
        pass.status.handle.add_finalizers(&[FINALIZER]).await?;
        let (reader, resource) = (pass.reader, pass.object);
        let origin = async {
            let component = reader.usable::<Component>(&component_of(resource))?;
            reader.origin(&component, pass.configure(propagated(&*component), reason::DESCRIPTOR).await?).await
        };
        let described = match origin.await {
            Ok(origin) => {
                let is_requested = pass.is_check_requested();
                let step = || describe(&reader.context.chain.client, &origin, &resource.spec, is_requested);
                let step = reader.on_source::<Self, _, _>(reason::RESOURCE, step);
                attempt.run(fingerprint((pass.edition(), &origin)), None, step).await
            }
            Err(setback) => attempt.forgo(setback),
        };
        let verdict = described.map(|description| description.record(&mut pass.status.draft));
        pass.finish(verdict, attempt).await
    }

    async fn finalize(pass: &mut Pass<'_, Self>, _: &mut Self::Memory) -> Passed {
        if pass.object.spec.suspend {
            return Ok(None);
        }
        let deployers = [pass.reader.children::<Deployer>(), pass.reader.children::<NamespacedDeployer>()].concat();
        pass.release_unless(FINALIZER, deployers, "resource cannot be removed as deployers are still referencing it")
            .await
    }
}

pub fn component_of(resource: &Resource) -> Name {
    beside(resource, &resource.spec.component_ref.name)
}

pub async fn describe(
    client: &Client,
    origin: &Origin,
    spec: &ResourceSpec,
    refresh: bool,
) -> Result<Arc<Description>, Setback> {
    let (source, pin) = origin.locate(client, &spec.resource.by_reference, refresh).await?;
    let descriptor = pin.holder.descriptor();
    let resource = match spec.verification_policy {
        VerificationPolicy::Always => source.session.pin(&pin.holder, &pin.selector).await,
        VerificationPolicy::Never => descriptor.resource(&pin.selector).cloned(),
    };
    let resource = resource.map_err(Setback::of_ocm(reason::RESOURCE))?;
    let additional = match &spec.additional_status_fields {
        Some(fields) => {
            let repository = repository_spec(&origin.info.repository_spec)?;
            let evaluated = additional_status(fields, &resource, &repository, &descriptor.name).await;
            Some(as_stored(evaluated.map_err(|error| Setback::new(reason::STATUS_FIELDS, error))?))
        }
        None => None,
    };
    let component = ComponentInfo {
        repository_spec: origin.info.repository_spec.clone(),
        component: descriptor.name.clone(),
        version: descriptor.version.clone(),
        digest: None,
    };
    Ok(Arc::new(Description { resource: info(resource), component, additional, unverified: pin.unverified }))
}

fn info(resource: tidewright_ocm::Resource) -> ResourceInfo {
    // The schema requires a value, and the API server takes null for none.
    let labels = resource.labels.into_iter().filter(|label| !label.value.is_null());
    let label = |label: tidewright_ocm::Label| Label {
        name: label.name,
        value: as_stored(label.value),
        version: label.version,
        signing: label.signing,
        merge: None,
    };
    ResourceInfo {
        name: resource.name,
        type_: resource.kind,
        version: resource.version,
        extra_identity: resource.extra_identity,
        access: as_stored(Some(resource.access).filter(Value::is_object).unwrap_or_else(|| serde_json::json!({}))),
        digest: resource.digest.as_ref().filter(|digest| digest.is_complete()).map(to_api),
        labels: labels.map(label).collect(),
    }
}

/// The API server stores `1.0` as `1`. Without this, such a status would look changed at every start.
fn as_stored(value: Value) -> Value {
    match value {
        Value::Number(number) => {
            match number.as_f64().filter(|it| number.is_f64() && it.fract() == 0.0 && it.abs() < 9e15) {
                Some(whole) => Value::from(whole as i64),
                None => Value::Number(number),
            }
        }
        Value::Array(items) => items.into_iter().map(as_stored).collect(),
        Value::Object(map) => map.into_iter().map(|(key, value)| (key, as_stored(value))).collect(),
        other => other,
    }
}
