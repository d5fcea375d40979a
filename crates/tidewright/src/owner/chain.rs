//! What an OCM chain would offer, fetched from this machine with the configuration of its chain.

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tidewright_api::delivery::{Component, Resource};
use tidewright_cluster::{Cluster, View};
use tidewright_engine::ObjectKey;
use tidewright_ocm::{Client, Config, ConfigSource, DigestSpec, Options, RepositorySpec, VersionQuery};
use tidewright_operator::{Download, FetchedResource};
use tidewright_render::SourceLimits;

use super::changed::Proposed;
use super::links::{path_of, upstream};
use super::{Kind, Owner, text};

pub(super) fn typed<T: DeserializeOwned>(object: &Value) -> Result<T> {
    Ok(T::deserialize(object)?)
}

/// The next object up the chain, from the file or else from the cluster, and whether the file changes it.
async fn parent(cluster: &Cluster, child: &Value, proposals: &[Proposed]) -> Result<(Value, bool)> {
    let group = text(&child["apiVersion"]).split('/').next().unwrap_or_default();
    let key = upstream(group, text(&child["kind"]), child).context("it names no source")?;
    if let Some(proposed) = proposals.iter().find(|proposed| proposed.key == key) {
        return Ok((proposed.object.clone(), proposed.is_changed));
    }
    Ok((read(cluster, &key).await?, false))
}

async fn read(cluster: &Cluster, key: &ObjectKey) -> Result<Value> {
    let path =
        path_of(cluster, key).await?.with_context(|| format!("the cluster does not serve {}", key.group_kind()))?;
    cluster.client.find(&path, View::Whole).await?.with_context(|| format!("{key} does not exist"))
}

/// The Secrets and ConfigMaps that are in force for the objects of `chain`, or that they name.
async fn config(cluster: &Cluster, chain: [&Value; 4]) -> Result<Config> {
    let (mut keys, mut documents) = (Vec::new(), Vec::new());
    for object in chain {
        let entries = [&object["status"]["effectiveOCMConfig"], &object["spec"]["ocmConfig"]];
        for entry in entries.into_iter().filter_map(Value::as_array).flatten() {
            let namespace = entry["namespace"].as_str().or(object["metadata"]["namespace"].as_str());
            let key = ObjectKey::new("", text(&entry["kind"]), namespace, text(&entry["name"]));
            if ["Secret", "ConfigMap"].contains(&&*key.kind) && !keys.contains(&key) {
                keys.push(key);
            }
        }
    }
    for key in keys {
        let data = read(cluster, &key).await?["data"].take();
        let Some(name) = [".ocmconfig", ".dockerconfigjson"].into_iter().find(|name| data[name].is_string()) else {
            continue;
        };
        let content =
            if key.is_secret() { typed::<k8s_openapi::ByteString>(&data[name])?.0 } else { text(&data[name]).into() };
        documents.push((name, key.to_string(), content));
    }
    let sources = documents.iter().map(|(name, origin, content)| match *name {
        ".ocmconfig" => ConfigSource::Ocm { origin, content },
        _ => ConfigSource::Docker { origin, content },
    });
    Ok(Config::parse(&sources.collect::<Vec<_>>())?)
}

/// The Resource that `owner` names, and warnings.
pub(super) async fn fetch(
    cluster: &Cluster,
    owner: &Owner,
    proposals: &[Proposed],
) -> Result<(FetchedResource, Vec<String>)> {
    let (mut resource, has_new_selector) = parent(cluster, &owner.object, proposals).await?;
    let (component, has_new_version) = parent(cluster, &resource, proposals).await?;
    let (repository, has_new_place) = parent(cluster, &component, proposals).await?;
    let config = config(cluster, [&repository, &component, &resource, &owner.object]).await?;
    let session =
        Client::new(Options::default()).session(RepositorySpec::parse(&repository["spec"]["repositorySpec"])?, config);

    let (spec, resolved) = (typed::<Component>(&component)?.spec, &component["status"]["component"]);
    let mut warnings = Vec::new();
    let root = if has_new_version || has_new_place || resolved.is_null() {
        let query = VersionQuery { filter: &spec.semver_filter, ..VersionQuery::new(&spec.semver) };
        let version = session.select_version(&spec.component, &query).await?;
        warnings.push(format!(
            "this is version {version}; the operator has yet to check its signatures and the downgrade policy"
        ));
        session.component(&spec.component, &version, &[]).await?
    } else {
        let digest: Option<DigestSpec> = typed(&resolved["digest"])?;
        session.component_cached(&spec.component, text(&resolved["version"]), digest.as_ref(), &[]).await?
    };
    let selector = typed::<Resource>(&resource)?.spec.resource.by_reference;
    let holder = session.follow(&root, &selector.reference_path).await?;
    if has_new_selector || !warnings.is_empty() || resource["status"]["resource"].is_null() {
        let (descriptor, mut described) = (holder.descriptor(), json!(session.pin(&holder, &selector.resource).await?));
        described["labels"] = json!([]);
        let component = json!({"repositorySpec": {}, "component": descriptor.name, "version": descriptor.version});
        resource["status"] = json!({"component": component, "resource": described});
    }

    let limit = Some(SourceLimits::default().bytes);
    let payload = session.download(&holder, &selector.resource, limit).await?;
    let images = if owner.kind == Kind::Component { session.images(&holder).await? } else { Default::default() };
    let download = Download { payload, images };
    Ok((FetchedResource { root: typed(resolved)?, resource: typed(&resource)?, download }, warnings))
}
