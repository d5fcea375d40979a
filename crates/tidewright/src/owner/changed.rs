//! What the operator would do if the Components and deployers in a file were applied.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use tidewright_cluster::preview::{Preview, preview};
use tidewright_cluster::{Cluster, View};
use tidewright_engine::lifecycle::Start;
use tidewright_engine::{Goal, Manifest, Mask, ObjectKey};
use tidewright_operator::{OcmOptions, StandIns};

use super::links::{CORE, OCM, path_of};
use super::{Kind, OwnerView, chain, deployer, text};
use crate::connection::Connection;
use crate::output::OwnerName;
use crate::source;

/// An object of the file as the API server would store it.
pub struct Proposed {
    pub key: ObjectKey,
    pub object: Value,
    pub is_changed: bool,
}

fn changed(proposals: &[Proposed]) -> impl Iterator<Item = &Value> {
    proposals.iter().filter(|proposed| proposed.is_changed).map(|proposed| &proposed.object)
}

/// Blueprints and links of an OCM chain in the file stand in for their namesakes in the cluster.
/// A `checkout` stands in for the source of each Component.
pub async fn previews(
    connection: &Connection,
    file: &Path,
    checkout: Option<&Path>,
    options: &OcmOptions,
) -> Result<Vec<(OwnerName, Preview)>> {
    let name = source::name_of(file);
    let mut proposals = Vec::new();
    for Manifest { origin, body } in tidewright_render::parse_manifests(&name, &source::read(file).await?)? {
        proposals.extend(propose(connection, body).await.context(origin)?);
    }
    let mut previews = Vec::new();
    for Proposed { key, object, .. } in &proposals {
        let is_it = |kind: &Kind| kind.resource().is_some_and(|resource| resource.kind == key.group_kind());
        let Some(kind) = Kind::MANAGED.into_iter().find(is_it) else { continue };
        let owner = OwnerView::of_object(kind, object.clone());
        let preview = preview_of(connection, &owner, (&proposals, checkout), options)
            .await
            .with_context(|| owner.name.to_string())?;
        previews.push((owner.name, preview));
    }
    if previews.is_empty() {
        bail!("{name} holds no Component or deployer; to compare a release, run `tidewright diff NAME SOURCE`");
    }
    Ok(previews)
}

async fn preview_of(
    connection: &Connection,
    owner: &OwnerView,
    (proposals, checkout): (&[Proposed], Option<&Path>),
    options: &OcmOptions,
) -> Result<Preview> {
    ensure!(checkout.is_none() || owner.kind == Kind::Component, "--source is for Components");
    let wanted = if owner.kind == Kind::Component {
        let mut wanted = match checkout {
            Some(directory) => wanted_from_checkout(&connection.cluster, owner, directory).await?,
            None => wanted_by_component(&connection.cluster, owner, proposals, options).await?,
        };
        wanted.mask.absorb(&deployed_secrets(connection, owner).await);
        wanted
    } else {
        deployer::wanted(&connection.cluster, owner, changed(proposals), options).await?
    };
    let mut preview = preview(
        &wanted.target,
        (Goal::Deliver(&wanted.desired), Start::Afresh),
        owner.inventory(&connection.cluster).await?,
        &wanted.mask,
    )
    .await?;
    preview.notes.extend(wanted.warnings);
    let rollback = owner.course.rollback.as_ref();
    preview.notes.extend(
        rollback.map(|it| format!("it stays with revision {} unless its source, spec or Secrets change", it.to)),
    );
    preview.notes.extend(owner.suspended.then(|| "it is suspended, so nothing happens until it is resumed".to_owned()));
    Ok(preview)
}

pub async fn wanted_by_component(
    cluster: &Arc<Cluster>,
    owner: &OwnerView,
    proposals: &[Proposed],
    options: &OcmOptions,
) -> Result<tidewright_operator::Preview> {
    let blueprints = proposals.iter().filter(|proposed| proposed.key.is(CORE, "Blueprint"));
    let blueprints = blueprints.map(|proposed| chain::typed(&proposed.object)).collect::<Result<_>>()?;
    let is_of_ocm = owner.object["spec"]["sourceRef"]["ocmResource"].is_object();
    let (resource, warnings) =
        if is_of_ocm { Some(chain::resolve(cluster, &owner.object, changed(proposals), options).await?) } else { None }
            .unzip();
    let mut wanted = tidewright_operator::preview(
        cluster,
        &chain::typed(&owner.object)?,
        &StandIns { blueprints, resource, ..StandIns::default() },
    )
    .await?;
    wanted.warnings.extend(warnings.into_iter().flatten());
    Ok(wanted)
}

async fn wanted_from_checkout(
    cluster: &Arc<Cluster>,
    owner: &OwnerView,
    directory: &Path,
) -> Result<tidewright_operator::Preview> {
    let spec = &owner.object["spec"];
    let mut files = source::local::directory(directory, Some(text(&spec["path"])))?.files;
    if ["git", "fluxGitRepository"].iter().any(|kind| spec["sourceRef"][kind].is_object()) {
        files = tidewright_render::without_ignored(&files)?;
    }
    let stand_ins = StandIns { files: Some(files), ..StandIns::default() };
    tidewright_operator::preview(cluster, &chain::typed(&owner.object)?, &stand_ins).await
}

/// The members may hold a value from a Secret that the file no longer names.
async fn deployed_secrets(connection: &Connection, owner: &OwnerView) -> Mask {
    let namespace = owner.name.namespace.as_deref().unwrap_or_default();
    let deployed = OwnerView::read(&connection.cluster, namespace, owner.kind, &owner.name.name).await;
    let Ok(Some(deployed)) = deployed else { return Mask::default() };
    let rendered = wanted_by_component(&connection.cluster, &deployed, &[], &OcmOptions::default()).await;
    match (rendered, chain::typed(&deployed.object)) {
        (Ok(wanted), _) => wanted.mask,
        (Err(_), Ok(component)) => tidewright_operator::mask_without_source(&connection.cluster, &component).await,
        (Err(_), Err(_)) => Mask::default(),
    }
}

/// A dry run checks the object, fills in defaults and counts its generation. `None` for an object of another API.
async fn propose(connection: &Connection, mut object: Value) -> Result<Option<Proposed>> {
    let group = text(&object["apiVersion"]).split('/').next().unwrap_or_default();
    if ![CORE, OCM].contains(&group) {
        return Ok(None);
    }
    let (metadata, kind) = (&object["metadata"], text(&object["kind"]));
    let namespace = metadata["namespace"].as_str().filter(|name| !name.is_empty()).unwrap_or(&connection.namespace);
    let name = metadata["name"].as_str().filter(|name| !name.is_empty()).context("metadata.name is missing")?;
    let key = ObjectKey::new(group, kind, Some(namespace).filter(|_| kind != "Deployer"), name);
    object["metadata"]["namespace"] = json!(key.namespace);

    let Cluster { client, .. } = &*connection.cluster;
    let path = path_of(&connection.cluster, &key).await?;
    let path =
        path.with_context(|| format!("the cluster does not serve {}; install the operator first", key.group_kind()))?;
    let options = "?dryRun=All&fieldValidation=Strict";
    let Some(mut stored) = client.find(&path, View::Whole).await? else {
        let collection = path.rsplit_once('/').map_or("", |(collection, _)| collection);
        let object = match client.post(&format!("{collection}{options}"), &object, View::Whole).await {
            // Its Namespace is yet to come.
            Err(error) if error.is_not_found() => object,
            created => created?,
        };
        return Ok(Some(Proposed { key, object, is_changed: true }));
    };
    let mut attempts = 0;
    let object = loop {
        let mut next = stored.clone();
        next["spec"] = object["spec"].clone();
        for section in ["labels", "annotations"] {
            for (name, value) in object["metadata"][section].as_object().into_iter().flatten() {
                next["metadata"][section][name] = value.clone();
            }
        }
        attempts += 1;
        match client.put(&format!("{path}{options}"), &next, View::Whole).await {
            // The operator has just written its status.
            Err(error) if error.is_conflict() && attempts < 5 => stored = client.get(&path, View::Whole).await?,
            replaced => break replaced?,
        }
    };
    Ok(Some(Proposed { key, is_changed: object["spec"] != stored["spec"], object }))
}
