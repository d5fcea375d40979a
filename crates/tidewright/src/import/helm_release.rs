//! A Helm release that becomes a release of ours. Its current revision is Helm's, under Helm's number.

use std::collections::HashSet;

use anyhow::{Context, Result, anyhow, bail};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde_json::{Value, json};
use tidewright_api::{HistoryEntry, RevisionOutcome};
use tidewright_cluster::inspect;
use tidewright_cluster::preview::{Change, Verb, preview};
use tidewright_engine::lifecycle::{RevisionId, Start};
use tidewright_engine::{Entry, Goal, Inventory, Manifest, ObjectKey, Readiness, Seen, Settings, Stage};
use tidewright_owner::blobs::pack;
use tidewright_owner::release::{Lock, Policies, Record, Release};
use tidewright_owner::{Revision, Snapshot};

use super::helm::{self, Storage};
use super::marks;
use super::objects::text;
use super::proof::{Finding, Proof};
use crate::revision::{HELMS_INPUTS, Kept, Past, Proposal};

const REVISIONS_TAKEN: usize = 10;

pub struct Takeover {
    pub proof: Proof,
    record: Record,
    render: Kept,
    revision: Revision,
    /// Both are empty once our record is written.
    secrets: Vec<Value>,
    helms: Vec<helm::Record>,
}

pub fn storage(release: &Release) -> Storage {
    Storage { namespace: release.namespace.clone(), name: release.name.clone() }
}

impl Takeover {
    /// For `apply` and `diff`: only if Helm has a release of this name, or its import was cut short.
    pub async fn if_due(release: &Release, record: Option<&Record>) -> Result<Option<Self>> {
        if let Some(record) = record {
            return if record.is_importing { Self::resume(release, record.clone()).await.map(Some) } else { Ok(None) };
        }
        let secrets = match storage(release).secrets(&release.target().cluster).await {
            // Who may not list Secrets cannot have used Helm.
            Err(error) if error.is_forbidden() => return Ok(None),
            secrets => secrets?,
        };
        match secrets.last() {
            Some(last) if last["metadata"]["labels"]["status"] != "uninstalled" => {
                Self::start(release, secrets).await.map(Some)
            }
            _ => Ok(None),
        }
    }

    /// `None` if it has been imported already.
    pub async fn plan(release: &Release) -> Result<Option<Self>> {
        let secrets = storage(release).secrets(&release.target().cluster).await?;
        match release.read().await? {
            None => Self::start(release, secrets).await.map(Some),
            Some(record) if record.is_importing => Self::resume(release, record).await.map(Some),
            Some(record) if record.is_from_helm && secrets.is_empty() => Ok(None),
            Some(_) => bail!(
                "{release} exists already; if Helm's records of it are left over, delete those Secrets, and never run `helm uninstall`"
            ),
        }
    }

    async fn resume(release: &Release, record: Record) -> Result<Self> {
        let render = Kept::load(release, &record).await?.context("the render of the import is missing or damaged")?;
        let revision = seal(release, record.revision, &render, Value::Null).await?;
        let proof = Proof { only_marked: revision.desired.members.len(), ..Proof::default() };
        Ok(Self { proof, record, render, revision, secrets: Vec::new(), helms: Vec::new() })
    }

    async fn start(release: &Release, secrets: Vec<Value>) -> Result<Self> {
        let helms = storage(release).records(&secrets, REVISIONS_TAKEN)?;
        let last = helms.last().context("it has no record")?;
        let (is_whole, mut rendered) = (last.status() == "deployed", last.rendered()?);
        check_is_helms_own(release, last, &rendered.manifests)?;
        let deployed = helms.iter().rfind(|record| record.status() == "deployed").filter(|_| !is_whole);
        let deployed = deployed.map(helm::Record::rendered).transpose()?.map(|it| it.manifests).unwrap_or_default();
        let id = |manifest: &Manifest| identity(manifest, release);
        // After a failure, each object is of the failed revision or of the last deployed one.
        let newer: HashSet<_> = rendered.manifests.iter().filter(|it| is_ordinary(it)).map(id).collect();
        rendered.manifests.extend(deployed.iter().filter(|it| is_ordinary(it) && !newer.contains(&id(it))).cloned());
        let mut render = Kept::of_helm(rendered, is_whole.then(|| last.inputs()));
        let (mut revision, mut proof) = prove(release, last, &render).await?;

        let before = render.manifests.clone();
        for Change { key, verb, .. } in &proof.preview.changes {
            let is_it = |manifest: &Manifest| is_ordinary(manifest) && id(manifest) == identity_of_key(key, release);
            // A Job that has removed itself must not run again.
            if *verb == Verb::Create && (!is_whole || key.runs_to_completion()) {
                render.manifests.retain(|manifest| !is_it(manifest));
            } else if let Some(older) = deployed.iter().find(|it| is_it(it)) {
                render.manifests.iter_mut().filter(|it| is_it(it)).for_each(|manifest| manifest.clone_from(older));
            }
        }
        if render.manifests != before {
            (revision, proof) = prove(release, last, &render).await?;
        }
        if !is_whole {
            proof.warnings.push(format!(
                "Helm's revision {} has failed; each object is taken as it is in the cluster",
                last.number
            ));
        }
        let record = Record {
            revision: last.number,
            inputs: HELMS_INPUTS.to_owned(),
            source: format!("{}, as Helm has delivered it", render.chart),
            skips_hooks: true,
            is_from_helm: true,
            is_importing: true,
            ..Record::default()
        };
        Ok(Self { proof, record, render, revision, secrets, helms })
    }

    /// What a revision of ours would build on, once the import is done.
    pub fn past(&self) -> Past {
        Past { record: self.record.clone(), render: Some(self.render.clone()), inventory: Inventory::default() }
    }

    /// Adds to `next` what becomes of the objects that it no longer has.
    pub fn foresee(&self, next: &mut Proposal) {
        let wanted: HashSet<_> = next.revision.desired.members.iter().map(|member| &member.key).collect();
        for member in self.revision.desired.members.iter().filter(|it| it.hook.is_none() && !wanted.contains(&it.key)) {
            let verb = if member.delete.keeps_when_pruned() { Verb::Orphan } else { Verb::Prune };
            next.after_import.push(Change::new(&member.key, member.version.clone(), Stage::Delete(0), verb));
        }
        next.revision.warnings.push(self.notice());
    }

    pub fn notice(&self) -> String {
        format!("Helm's release of this name is imported first, at its revision {}", self.record.revision)
    }

    /// Saves Helm's records, writes ours, and deletes Helm's. What remains is to deliver the proposal.
    pub async fn disarm(mut self, release: &Release, lock: &Lock) -> Result<Proposal> {
        let (cluster, storage) = (release.target().cluster, storage(release));
        if !self.helms.is_empty() {
            let mut earlier = Vec::new();
            for record in &self.helms[..self.helms.len() - 1] {
                // The cluster may no longer serve what an old revision holds. It is then listed without its manifests.
                let sealed = async {
                    seal(release, record.number, &Kept::of_helm(record.rendered()?, None), record.values()).await
                };
                earlier.push(sealed.await.ok());
            }
            let revisions = earlier.iter().map(Option::as_ref).chain([Some(&self.revision)]);
            let past: Vec<_> = self
                .helms
                .iter()
                .zip(revisions)
                .map(|(record, revision)| (entry(record, revision), revision))
                .collect();
            anyhow::ensure!(
                release.read().await?.is_none(),
                "{release} has been created meanwhile; run the command again"
            );
            storage.save(&cluster, &self.secrets).await?;
            lock.guard(release.found(&mut self.record, &pack(&self.render)?, &past)).await?;
        }
        storage.disarm(&cluster).await?;
        marks::claim_hooks(&cluster, &self.revision.desired).await?;
        let (was_deployed, Self { record, mut revision, .. }) = (self.render.made_from.is_some(), self);
        revision.render.clone_from(&record.render);
        revision.origin.inputs = format!("revision-{}", record.revision);
        revision.desired.settings.await_last_wave = was_deployed && is_ready(release, &revision).await;
        let (inventory, (notes, packed, basis, after_import)) = (release.inventory(&record).await?, Default::default());
        Ok(Proposal {
            record,
            inventory,
            revision,
            is_new: false,
            notes,
            packed,
            basis,
            has_secret_values: false,
            after_import,
        })
    }
}

fn is_ordinary(manifest: &Manifest) -> bool {
    manifest.mark(tidewright_engine::annotations::HELM_HOOK).is_empty()
}

fn identity(Manifest { body, .. }: &Manifest, release: &Release) -> Value {
    let namespace = body["metadata"]["namespace"].as_str().filter(|it| !it.is_empty()).unwrap_or(&release.namespace);
    json!([
        text(&body["apiVersion"]).split_once('/').unwrap_or_default().0,
        body["kind"],
        namespace,
        body["metadata"]["name"]
    ])
}

fn identity_of_key(key: &ObjectKey, release: &Release) -> Value {
    json!([key.group, key.kind, key.namespace.as_deref().unwrap_or(&release.namespace), key.name])
}

pub(super) fn check_is_not_of_flux(manifests: &[Manifest]) -> Result<()> {
    let marks = |manifest: &Manifest| {
        ["name", "namespace"].map(|it| manifest.mark(&format!("helm.toolkit.fluxcd.io/{it}")).to_owned())
    };
    match manifests.iter().map(marks).find(|[name, _]| !name.is_empty()) {
        Some([name, namespace]) => {
            bail!("Flux manages it; run `tidewright import flux helmrelease/{name} -n {namespace}`")
        }
        None => Ok(()),
    }
}

fn check_is_helms_own(release: &Release, record: &helm::Record, manifests: &[Manifest]) -> Result<()> {
    check_is_not_of_flux(manifests).with_context(|| storage(release).to_string())?;
    match text(&record.content["namespace"]) {
        namespace if namespace.is_empty() || namespace == release.namespace => Ok(()),
        namespace => bail!("{} delivers to namespace {namespace}, so it needs --component", storage(release)),
    }
}

/// New marks have a controller look again, which is worth waiting for only if all was ready before.
async fn is_ready(release: &Release, Revision { desired, .. }: &Revision) -> bool {
    let members = desired.members.iter().filter(|it| it.hook.is_none()).map(|member| Entry::new(member)).collect();
    let (seen, now) = (inspect(&release.target(), &desired.settings, &members).await, jiff::Timestamp::now());
    seen.values().all(|seen| matches!(seen, Ok(Seen::Present(live)) if live.health.at(now) == Readiness::Current))
}

async fn seal(release: &Release, number: i64, render: &Kept, values: Value) -> Result<Revision> {
    let usual = release.settings(Policies::default(), number);
    let settings =
        Settings { allow_empty: true, is_upgrade: number > 1, skips_hooks: true, is_takeover: true, ..usual };
    let scopes = release.target().cluster.scopes(&render.manifests).await?;
    let mut snapshot = Snapshot::new(render.manifests.clone(), render.mask.clone());
    (snapshot.rollback_hooks, snapshot.tests, snapshot.values) =
        (render.rollback_hooks.clone(), render.tests.clone(), values);
    let sealed = snapshot.seal(RevisionId { number, digest: HELMS_INPUTS.to_owned() }, settings, &scopes);
    sealed.map_err(|error| anyhow!("Helm's revision {number}: {error}"))
}

async fn prove(release: &Release, record: &helm::Record, render: &Kept) -> Result<(Revision, Proof)> {
    let revision = seal(release, record.number, render, record.values()).await?;
    let goal = (Goal::Deliver(&revision.desired), Start::Afresh);
    let preview = preview(&release.target(), goal, Inventory::default(), &revision.mask).await?;
    let own = format!("{}/{}", release.namespace, release.name);
    let of_another = |change: &Change| {
        let other = change.helm_release.as_ref().filter(|other| **other != own)?;
        Some(Finding {
            object: change.key.clone(),
            message: format!("belongs to Helm release {other} by now"),
            blocks: true,
        })
    };
    let others: Vec<_> = preview.changes.iter().filter_map(of_another).collect();
    let mut proof = Proof::new(preview, false);
    proof.findings.extend(others);
    Ok((revision, proof))
}

fn entry(record: &helm::Record, revision: Option<&Revision>) -> HistoryEntry {
    let ((chart, version), info) = (record.chart(), &record.content["info"]);
    let has_failed = !["deployed", "superseded"].contains(&record.status());
    HistoryEntry {
        revision: record.number,
        outcome: if has_failed { RevisionOutcome::Failed } else { RevisionOutcome::Succeeded },
        // Helm's own words may quote a value.
        diagnosis: if has_failed { format!("Helm has left it as {}", record.status()) } else { String::new() },
        started_at: text(&info["last_deployed"]).parse().ok().map(Time),
        started_by: "Helm".to_owned(),
        source_revision: format!("{chart}-{version}, as Helm has delivered it"),
        chart: format!("{chart}-{version}"),
        inputs: format!("revision-{}", record.number),
        objects: revision.map(|revision| revision.origin.objects.clone()).unwrap_or_default(),
        ..HistoryEntry::default()
    }
}
