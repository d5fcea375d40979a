//! What a chain would offer an owner, worked out by the steps of its controllers, and with reads alone.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;
use tidewright_api::delivery::{Component, ConfigReference, Repository, Resource};
use tidewright_cluster::{Client, View};

use super::attempt::reason;
use super::component::resolve;
use super::config::{ConfigReader, Documents, propagated};
use super::link::{Link, beside};
use super::offer::OfferedResource;
use super::origin::Pick;
use super::resource::{component_of, describe};
use super::status::Status;
use crate::OcmOptions;
use crate::Tenancy;
use crate::runtime::{Name, Secrets};

/// What the Resource `namespace/name` would offer `owner`, and warnings. The objects in `changed` take the place of their
/// namesakes in the cluster. Each step has the configuration that its object would have, and no other.
pub async fn preview_chain(
    cluster: &Client,
    options: &OcmOptions,
    changed: &[&Value],
    owner: &Value,
    (namespace, name): (&str, &str),
) -> Result<(Arc<OfferedResource>, Vec<String>)> {
    let (secrets, tenancy) = (Secrets::new(cluster, None), Tenancy::default());
    let (client, own) = (tidewright_fetch::Client::new(options.client.clone()), name_of(owner));
    let config = ConfigReader { own: &own, secrets: &secrets, tenancy: &tenancy, waker: None };
    let mut chain = ProposedChain { cluster, changed, config, handed_down: HashMap::new() };
    let (mut resource, has_new_selector) = chain.read::<Resource>(&Name::new(namespace, name)).await?;
    let (mut component, has_new_version) = chain.read::<Component>(&component_of(&resource)).await?;
    let place = beside(&component, &component.spec.repository_ref.name);
    let (mut repository, has_new_place) = chain.read::<Repository>(&place).await?;
    chain.configure(&mut repository, Vec::new()).await?;
    let of_component = chain.configure(&mut component, propagated(&repository)).await?;
    let of_resource = chain.configure(&mut resource, propagated(&component)).await?;

    let mut warnings = Vec::new();
    let is_resolved = component.status.as_ref().is_some_and(|status| status.component.is_some());
    let resolves_anew = !component.spec.suspend && (has_new_version || has_new_place || !is_resolved);
    if resolves_anew {
        let (documents, verify) = (chain.documents(&of_component).await?, config.verifications(&component).await?);
        let info = resolve(&client, &component, &repository, &documents, &verify).await?;
        warnings.push(format!("this is version {}, which the operator has yet to resolve", info.version));
        component.status.get_or_insert_default().component = Some(info);
    }
    let is_described = resource.status.as_ref().is_some_and(|status| status.resource.is_some());
    if !resource.spec.suspend && (has_new_selector || resolves_anew || !is_described) {
        let origin = config.origin(&component, chain.documents(&of_resource).await?, options).await?;
        describe(&client, &origin, &resource.spec, false).await?.record(resource.status.get_or_insert_default());
    }
    let specified = Option::<Vec<_>>::deserialize(&owner["spec"]["ocmConfig"])?.unwrap_or_default();
    let kind = owner["kind"].as_str().unwrap_or_default();
    let of_owner = chain.effective(kind, &own, &specified, propagated(&resource)).await?;
    let origin = config.origin(&component, chain.documents(&of_owner).await?, options).await?;
    Ok((OfferedResource::new(Pick { origin, resource: Arc::new(resource) }, &client)?, warnings))
}

fn name_of(object: &Value) -> Name {
    let [namespace, name] = ["namespace", "name"].map(|field| object["metadata"][field].as_str().unwrap_or_default());
    Name::new(namespace, name)
}

type Entries = Vec<ConfigReference>;

struct ProposedChain<'a> {
    cluster: &'a Client,
    changed: &'a [&'a Value],
    config: ConfigReader<'a>,
    /// By kind and name.
    handed_down: HashMap<(String, Name), Entries>,
}

impl ProposedChain<'_> {
    /// The object, and whether it is a changed one.
    async fn read<K: Link>(&self, name: &Name) -> Result<(K, bool)> {
        let (api_version, kind) = (K::api_version(&()), K::kind(&()));
        let mut namesakes = self.changed.iter().filter(|object| name_of(object) == *name);
        if let Some(object) = namesakes.find(|it| it["apiVersion"] == *api_version && it["kind"] == *kind) {
            return Ok((K::deserialize(*object)?, true));
        }
        let path = tidewright_cluster::Resource::of::<K>().path(Some(&name.namespace), &name.name);
        let object = self.cluster.find(&path, View::Whole).await?;
        Ok((K::deserialize(object.with_context(|| format!("{kind} {name} does not exist"))?)?, false))
    }

    /// Puts the entries in force into the status, and returns them.
    async fn configure<K: Link>(&mut self, object: &mut K, inherited: Entries) -> Result<Entries> {
        let (kind, own) = (K::kind(&()), Name::of(object));
        if !object.is_suspended() {
            let effective = self.effective(&kind, &own, object.ocm_config(), inherited).await?;
            *object.status_mut().get_or_insert_default().common().effective_config = effective;
        }
        self.handed_down.insert((kind.into(), own), propagated(object));
        Ok(object.status().map(|status| status.effective_config().to_vec()).unwrap_or_default())
    }

    async fn effective(
        &mut self,
        kind: &str,
        own: &Name,
        specified: &[ConfigReference],
        inherited: Entries,
    ) -> Result<Entries> {
        let config = ConfigReader { own, ..self.config };
        for entry in specified {
            let name = config.name_in(entry);
            let entries = match &*entry.kind {
                _ if self.handed_down.contains_key(&(entry.kind.clone(), name.clone())) => continue,
                "Repository" => propagated(&self.read::<Repository>(&name).await?.0),
                "Component" => propagated(&self.read::<Component>(&name).await?.0),
                "Resource" => propagated(&self.read::<Resource>(&name).await?.0),
                _ => continue,
            };
            self.handed_down.insert((entry.kind.clone(), name), entries);
        }
        let handed_down = |kind: &str, name: &Name| Ok(self.handed_down[&(kind.to_owned(), name.clone())].clone());
        Ok(config.effective(kind, specified, inherited, handed_down)?)
    }

    async fn documents(&self, entries: &Entries) -> Result<Documents> {
        Ok(self.config.documents(entries, reason::CONFIGURATION).await?)
    }
}
