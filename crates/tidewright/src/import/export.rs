//! A release of ours that becomes Helm's.

use std::collections::HashSet;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};
use tidewright_engine::annotations::HELM_HOOK;
use tidewright_engine::{Desired, Manifest, ObjectKey, Scheme};
use tidewright_notation::semver::Version;
use tidewright_owner::Snapshot;
use tidewright_owner::release::{Lock, Record, Release, State};

use super::helm;
use super::helm_release::storage;
use super::marks::{self, Marked};
use super::objects::text;

pub struct Export {
    record: Record,
    /// `None` while the revision is still the one that Helm's saved records end with.
    newest: Option<helm::Record>,
    pub objects: Vec<Marked>,
    /// Their Pod templates or selectors hold our name, where Helm will put its own.
    pub restarted: Vec<ObjectKey>,
}

impl Export {
    pub async fn plan(release: &Release) -> Result<Self> {
        let (cluster, storage) = (release.target().cluster, storage(release));
        let record = release.read().await?.with_context(|| format!("there is no {release}"))?;
        ensure!(record.state != State::Deleting, "{release} is being deleted");
        ensure!(release.name.len() <= 53, "Helm takes no name of more than 53 characters");
        let entry = record.course.history.last().context("it has no history yet; apply it once more")?;
        let starts_version = |(at, _): &(usize, &str)| {
            Version::parse(&entry.chart[at + 1..]).is_some() && entry.chart[at + 1..].contains('.')
        };
        let (at, _) = entry
            .chart
            .match_indices('-')
            .find(starts_version)
            .with_context(|| format!("{release} is not made from a chart"))?;
        let snapshot = Snapshot::of(entry, &release.shelf()).await.map_err(|cause| anyhow!(cause))?;
        let (scopes, settings) =
            (cluster.scopes(&snapshot.manifests).await?, release.settings(record.policies, record.revision));
        let desired = Desired::new(snapshot.manifests.clone(), settings, &scopes)?;
        let inventory = release.inventory(&record).await?;
        let has_let_go = inventory.is_empty() || record.is_importing;
        ensure!(has_let_go || storage.secrets(&cluster).await?.is_empty(), "{storage} exists already");

        let (mut objects, mut restarted, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        // Helm marks neither hooks nor `crds/`.
        let ordinary = desired.members.iter().filter(|it| it.hook.is_none() && !it.is_in_crds_folder());
        for member in ordinary.filter(|member| seen.insert(member.key.clone())) {
            objects.push(Marked::for_helm(member.key.clone(), &release.namespace, &release.name));
            if member.body()["spec"].to_string().contains(&json!(Scheme::OWNER_ID.field_manager).to_string()) {
                restarted.push(member.key.clone());
            }
        }
        let others = desired.members.iter().map(|member| &member.key).chain(inventory.iter().map(|entry| &entry.key));
        objects.extend(others.filter(|key| seen.insert((*key).clone())).cloned().map(Marked::bare));
        let is_as_imported = record.is_from_helm && storage.saved(&cluster).await? == Some(record.revision);
        let newest = (!is_as_imported)
            .then(|| helms_record(release, &record, (&entry.chart[..at], &entry.chart[at + 1..]), &snapshot));
        Ok(Self { record, newest, objects, restarted })
    }

    /// The release can delete nothing by the time that Helm can.
    pub async fn carry_out(mut self, release: &Release, lock: &Lock) -> Result<()> {
        let (cluster, storage) = (release.target().cluster, storage(release));
        lock.guard(release.let_go(&mut self.record)).await?;
        marks::hand_over(&cluster, &self.objects, &release.marks().id, "helm").await?;
        storage.restore(&cluster, self.newest).await?;
        lock.guard(release.dissolve(&self.record)).await?;
        storage.forget(&cluster).await
    }
}

fn as_helm_wrote(manifest: &Manifest) -> String {
    let mut body = manifest.body.clone();
    if let Some(Value::Object(annotations)) = body.pointer_mut("/metadata/annotations") {
        annotations.retain(|name, _| !marks::is_ours(name));
    }
    tidewright_yaml::to_string(&body)
}

fn helms_record(
    release: &Release,
    record: &Record,
    (chart, version): (&str, &str),
    snapshot: &Snapshot,
) -> helm::Record {
    let all = snapshot.manifests.iter().chain(&snapshot.rollback_hooks).chain(snapshot.tests.iter().flatten());
    let (mut manifest, mut hooks) = (String::new(), Vec::new());
    for it in all.filter(|it| !it.is_in_crds_folder()) {
        let list = |name: &str| Vec::from_iter(it.mark(name).split(',').map(str::trim).filter(|item| !item.is_empty()));
        if list(HELM_HOOK).is_empty() {
            manifest += &format!("---\n# Source: {}\n{}", it.origin, as_helm_wrote(it));
            continue;
        }
        let hook = json!({
            "name": text(&it.body["metadata"]["name"]), "kind": it.body["kind"], "path": it.origin, "manifest": as_helm_wrote(it),
            "events": list(HELM_HOOK), "weight": it.mark("helm.sh/hook-weight").parse::<i64>().unwrap_or_default(),
            "delete_policies": list("helm.sh/hook-delete-policy"),
        });
        // One that runs at several times is in a render once for each.
        if !hooks.contains(&hook) {
            hooks.push(hook);
        }
    }
    let now = jiff::Timestamp::now().to_string();
    let content = json!({
        "name": release.name, "namespace": release.namespace, "version": record.revision, "apply_method": "ssa",
        "info": {"status": "deployed", "first_deployed": now, "last_deployed": now, "description": "Exported by Tidewright"},
        "chart": {"metadata": {"apiVersion": "v2", "name": chart, "version": version}},
        "config": snapshot.values, "manifest": manifest, "hooks": hooks,
    });
    helm::Record { number: record.revision, content }
}
