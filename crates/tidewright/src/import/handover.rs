//! From a former owner to a Component, in steps that may each be repeated.
//!
//! All is saved, and the Component created but suspended. Then the former owner is disarmed, and only then does the
//! Component start. So the two never act together, and a Component that still has its annotation tells of a cut.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use tidewright_cluster::Cluster;
use tidewright_cluster::preview::preview;
use tidewright_engine::annotations::TAKES_OVER;
use tidewright_engine::lifecycle::Start;
use tidewright_engine::{Desired, Goal, Inventory, ObjectKey};
use tidewright_operator::StandIns;
use tidewright_owner::{Kind, OwnerView};

use super::flux_source::Sources;
use super::former::{Former, Tool, parent};
use super::helm::Storage;
use super::objects::{self, items, text};
use super::proof::{Finding, Proof};
use super::translation::Translation;
use super::undo::Saved;
use super::{argo, flux, helm_component, marks};
use crate::owner::steering;

/// What the user has said of the Component.
#[derive(Default)]
pub struct Wishes<'a> {
    pub name: Option<&'a str>,
    pub namespace: Option<&'a str>,
    pub keeps_flux_source: bool,
    pub source: Option<&'a helm_component::Args>,
}

pub struct Handover {
    pub proof: Proof,
    pub saved: Saved,
    pub companions: Vec<Value>,
    pub is_done: bool,
    /// With the number of its first revision. `None` once the Component exists.
    unborn: Option<(Desired, i64)>,
}

impl Handover {
    /// Writes nothing.
    pub async fn plan(cluster: &Arc<Cluster>, former: &Former, wishes: &Wishes<'_>) -> Result<Self> {
        if let Some(saved) = Saved::read(cluster, former).await?
            && let Some(component) = objects::find(cluster, &objects::key_of(&saved.component)).await?
        {
            let proof = Proof { only_marked: saved.members.len(), ..Proof::default() };
            let is_done = component["metadata"]["annotations"][TAKES_OVER].is_null();
            return Ok(Self { proof, saved, companions: Vec::new(), is_done, unborn: None });
        }
        let key = ObjectKey::new(
            "core.cs.sap.com",
            "Component",
            wishes.namespace.or(Some(former.namespace())),
            wishes.name.unwrap_or(&former.key.name),
        );
        objects::path(cluster, &key).await.context("install the operator first")?;
        ensure!(objects::find(cluster, &key).await?.is_none(), "{key} exists already; choose another --name");
        let (object, helm, mut translation) = translate(cluster, former, wishes, &key).await?;
        for companion in translation.companions.iter().map(objects::key_of) {
            let is_ours =
                |it: Value| items(&it["metadata"]["managedFields"]).any(|entry| entry["manager"] == objects::MANAGER);
            ensure!(
                objects::find(cluster, &companion).await?.is_none_or(is_ours),
                "{companion} exists already; choose another --name"
            );
        }
        add_warnings(cluster, former, &object, &mut translation).await?;
        let tracks_by_label = former.tool == Tool::Application;
        let (desired, proof) = prove(cluster, &translation, tracks_by_label).await?;
        let Translation { component, companions, number, .. } = translation;
        let saved = Saved {
            object,
            helm,
            component,
            owner_id: desired.settings.marks.id.clone(),
            companions: companions.iter().map(objects::key_of).collect(),
            members: marks::read(cluster, &desired, tracks_by_label).await?,
        };
        Ok(Self { proof, saved, companions, is_done: false, unborn: Some((desired, number)) })
    }

    /// `progress` hears what the Component waits for.
    pub async fn carry_out(&self, cluster: &Cluster, former: &Former, mut progress: impl FnMut(&str)) -> Result<()> {
        let (saved, key) = (&self.saved, objects::key_of(&self.saved.component));
        if let Some((desired, number)) = &self.unborn {
            if let Some(storage) = &saved.helm {
                storage.save(cluster, &storage.secrets(cluster).await?).await?;
            }
            saved.write(cluster, former).await?;
            for companion in &self.companions {
                objects::apply(cluster, companion, false).await?;
            }
            marks::claim_hooks(cluster, desired).await?;
            let mut component = taking_over(&saved.component, *number);
            component["spec"]["suspend"] = json!(true);
            objects::apply(cluster, &component, false).await?;
        }
        if saved.object.is_object()
            && let Some(object) = objects::find(cluster, &former.key).await?
        {
            objects::merge(cluster, &former.key, &former.tool.disarming(&object)).await?;
        }
        if let Some(storage) = &saved.helm {
            storage.disarm(cluster).await?;
        }
        objects::merge(cluster, &key, &json!({"spec": {"suspend": null}})).await?;
        let mut approved = String::new();
        loop {
            let owner = OwnerView::of_object(Kind::Component, objects::get(cluster, &key).await?);
            let inventory = owner.inventory(cluster).await?;
            let has_started = owner.object["status"]["revision"].as_i64().is_some_and(|number| number > 0);
            if has_started && inventory.iter().all(|entry| entry.is_delivered() || entry.is_purged()) {
                return objects::merge(cluster, &key, &json!({"metadata": {"annotations": {TAKES_OVER: null}}})).await;
            }
            // Whoever has agreed to the import has seen this plan.
            if let Some(plan) = owner.course.pending_plan.as_ref().filter(|_| !has_started && approved.is_empty()) {
                steering::approve(cluster, &owner, &plan.id).await?;
                approved.clone_from(&plan.id);
            }
            progress(if owner.message.is_empty() { "the operator has not taken it up" } else { &owner.message });
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    }
}

fn taking_over(component: &Value, number: i64) -> Value {
    let mut component = component.clone();
    component["metadata"]["annotations"][TAKES_OVER] = json!(number.to_string());
    component
}

async fn translate(
    cluster: &Cluster,
    former: &Former,
    wishes: &Wishes<'_>,
    key: &ObjectKey,
) -> Result<(Value, Option<Storage>, Translation)> {
    if former.tool == Tool::Helm {
        let storage = Storage { namespace: former.namespace().to_owned(), name: former.key.name.to_string() };
        let translation = wishes.source.context("it needs a source")?.translate(cluster, &storage, key).await?;
        return Ok((Value::Null, Some(storage), translation));
    }
    let (object, sources) = (
        objects::find(cluster, &former.key).await?.context("it does not exist")?,
        Sources { cluster, keeps_flux: wishes.keeps_flux_source },
    );
    if !object["metadata"]["deletionTimestamp"].is_null() {
        bail!("it is being deleted");
    }
    let (helm, translation) = match former.tool {
        Tool::HelmRelease => {
            (Some(Storage::of_helm_release(&object)?), flux::helm_release(&sources, &object, key).await?)
        }
        Tool::Kustomization => (None, flux::kustomization(&sources, &object, key).await?),
        Tool::Application | Tool::Helm => (None, argo::application(cluster, &object, key).await?),
    };
    Ok((object, helm, translation))
}

async fn add_warnings(cluster: &Cluster, former: &Former, object: &Value, into: &mut Translation) -> Result<()> {
    into.warnings.extend(parent(object).map(|parent| {
        format!(
            "{parent} delivers {}, and would bring it back or arm it again; replace it there with the Component",
            former.key
        )
    }));
    if ["flux-system", "argocd"].contains(&into.namespace()) {
        let warning = format!(
            "deleting namespace {} with its tool would delete the Component and its members; keep that namespace",
            into.namespace()
        );
        into.warnings.push(warning);
    }
    if matches!(former.tool, Tool::Kustomization | Tool::HelmRelease) {
        for other in former.tool.list(cluster, None).await.unwrap_or_default() {
            let is_it = |it: &Value| {
                it["name"] == *former.key.name
                    && it["namespace"].as_str().unwrap_or(text(&other["metadata"]["namespace"])) == former.namespace()
            };
            if items(&other["spec"]["dependsOn"]).any(is_it) {
                into.warnings.push(format!(
                    "{} depends on it, and may wait until it is imported too",
                    Former::of_object(former.tool, &other).key
                ));
            }
        }
    }
    Ok(())
}

/// By the operator's own steps.
async fn prove(cluster: &Arc<Cluster>, translation: &Translation, tracks_by_label: bool) -> Result<(Desired, Proof)> {
    let component = objects::apply(cluster, &taking_over(&translation.component, translation.number), true).await?;
    let (secrets, blueprints): (Vec<_>, Vec<_>) =
        translation.companions.iter().cloned().partition(|it| it["kind"] == "Secret");
    let blueprints = blueprints.into_iter().map(serde_json::from_value).collect::<Result<_, _>>()?;
    let stand_ins = StandIns { secrets, blueprints, ..StandIns::default() };
    let wanted = tidewright_operator::preview(cluster, &serde_json::from_value(component)?, &stand_ins).await?;
    let goal = (Goal::Deliver(&wanted.desired), Start::Afresh);
    let mut proof =
        Proof::new(preview(&wanted.target, goal, Inventory::default(), &wanted.mask).await?, tracks_by_label);
    proof.warnings.extend(
        translation.warnings.iter().chain(&wanted.warnings).filter(|it| !wanted.untranslated.contains(it)).cloned(),
    );
    proof.untranslated.extend(translation.untranslated.iter().cloned().chain(wanted.untranslated));
    let mut known: HashSet<_> = wanted.desired.members.iter().map(|member| &member.key).collect();
    for key in translation.members.iter().filter(|key| known.insert(key)) {
        if objects::find(cluster, key).await?.is_some() {
            let message = "is not in the source as it is rendered here, and would be left without an owner".to_owned();
            proof.findings.push(Finding { object: key.clone(), message, blocks: false });
        }
    }
    Ok((wanted.desired, proof))
}
