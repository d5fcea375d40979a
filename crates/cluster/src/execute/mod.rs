//! Carries out the steps of a plan.

mod census;
mod delete;
mod in_place;
mod migrate;
mod read;
mod write;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use parking_lot::Mutex;
use serde_json::Value;
use tidewright_engine::{GroupKind, Live, Mask, ObjectKey, Outcome, Settings, Step};

use crate::client::REQUESTS_IN_FLIGHT;
use crate::subscriptions::Subscriptions;
use crate::{ApiError, Client, Discovery, Resource, View, encode, owners};

const BULK: usize = 500;

type Resolved = Result<Option<Arc<Resource>>, ApiError>;

pub(crate) struct Executor<'a> {
    subscriptions: &'a Subscriptions,
    client: Client,
    discovery: &'a Discovery,
    settings: &'a Settings,
    mask: &'a Mask,
    resources: HashMap<(GroupKind, Arc<str>), Resolved>,
    findings: Mutex<Findings>,
}

/// What the outcomes do not tell.
#[derive(Default)]
pub(crate) struct Findings {
    /// Those that objects were adopted from.
    pub helm_releases: BTreeSet<String>,
    /// The answers behind the steps that failed.
    pub errors: HashMap<ObjectKey, ApiError>,
}

impl Findings {
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.helm_releases.iter().map(|release| {
            format!(
                "Helm release {release} loses the objects that are adopted from it; \
                 `helm upgrade` and `helm uninstall` would still change or delete them"
            )
        })
    }
}

/// The object that a step is about, and its API version.
fn subject(step: &Step) -> Option<(&ObjectKey, &Arc<str>)> {
    match step {
        Step::Count(_)
        | Step::FindOwner(_)
        | Step::ReadClass(_)
        | Step::EnsureNamespace(_)
        | Step::Release { live: None, .. } => None,
        Step::Read { key, version }
        | Step::Delete { key, version, .. }
        | Step::Unblock { key, version, .. }
        | Step::Release { key, version, .. } => Some((key, version)),
        Step::Create { member, .. }
        | Step::Write { member, .. }
        | Step::Mark { member, .. }
        | Step::Migrate { member, .. }
        | Step::Recreate { member, .. } => Some((&member.key, &member.version)),
    }
}

impl<'a> Executor<'a> {
    /// Resolves each kind once, and has it watched before it is written, so that no event can be missed.
    pub async fn prepare(
        subscriptions: &'a mut Subscriptions,
        settings: &'a Settings,
        mask: &'a Mask,
        steps: &[Step],
    ) -> Self {
        let mut resources = HashMap::new();
        for (step, (key, version)) in steps.iter().filter_map(|step| Some((step, subject(step)?))).collect::<Vec<_>>() {
            if let std::collections::hash_map::Entry::Vacant(slot) =
                resources.entry((key.group_kind(), version.clone()))
            {
                let discovery = &subscriptions.target.cluster.discovery;
                slot.insert(match step {
                    Step::Create { .. } | Step::Write { .. } | Step::Recreate { .. } => {
                        await_served(discovery, &key.group_kind(), version).await
                    }
                    _ => discovery.resolve_any(&key.group_kind(), version).await,
                });
            }
        }
        // A kind without a status is watched only at the end of the pass, if the owner is brief or creates in bulk. The
        // watch's first list then tells what it has missed, and costs the server far less than an event for each.
        let is_bulk = steps.iter().filter(|step| matches!(step, Step::Create { .. })).count() >= BULK;
        let is_to_be_watched = |(key, version): &(&ObjectKey, &Arc<str>)| {
            let Some(Ok(Some(resource))) = resources.get(&(key.group_kind(), Arc::clone(version))) else {
                return false;
            };
            !(subscriptions.is_brief || is_bulk) || resource.view_for(&settings.judge, key) == View::Whole
        };
        let written: Vec<_> =
            steps.iter().filter(|step| !step.only_reads()).filter_map(subject).filter(is_to_be_watched).collect();
        // The replies of dry runs must not get into a watch's summaries.
        if !subscriptions.target.client.is_dry() {
            subscriptions.cover(&written, &settings.marks).await;
        }
        let subscriptions = &*subscriptions;
        let target = &subscriptions.target;
        Self {
            subscriptions,
            client: target.client.collecting_warnings(),
            discovery: &target.cluster.discovery,
            settings,
            mask,
            resources,
            findings: Mutex::default(),
        }
    }

    pub fn take_findings(&self) -> Findings {
        std::mem::take(&mut self.findings.lock())
    }

    /// What the API server has warned of, such as deprecated versions.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        // The name of our own finalizer is fixed by the operator that we replace, and no user can act on that.
        let is_for_users = |warning: &String| {
            !self.settings.marks.scheme.type_finalizer.is_some_and(|ours| warning.contains(&format!("\"{ours}\"")))
        };
        self.client.take_warnings().into_iter().filter(is_for_users).map(|warning| self.mask.apply(&warning))
    }

    /// The outcomes, as they come.
    pub async fn run(&self, steps: Vec<Step>) -> BoxStream<'_, (Step, Outcome)> {
        let (listed, steps) = self.read_in_bulk(steps).await;
        let runs = stream::iter(steps).map(move |step| async move { (self.execute(&step).await, step) }.boxed());
        stream::iter(listed)
            .chain(runs.buffer_unordered(REQUESTS_IN_FLIGHT).map(|(outcome, step)| (step, outcome)))
            .boxed()
    }

    async fn execute(&self, step: &Step) -> Outcome {
        let (verb, result) = match step {
            Step::Count(census) => return Outcome::Counted(self.count(census).await.map_err(|error| error.message)),
            Step::FindOwner(claim) => {
                return Outcome::OwnerExists(owners::exists(&self.subscriptions.target.cluster, claim).await);
            }
            Step::ReadClass(name) => return Outcome::BindsLate(self.binds_late(name).await),
            Step::Read { key, version } => ("read", self.read(key, version).await),
            Step::EnsureNamespace(key) => ("created", self.ensure_namespace(&key.name).await),
            Step::Create { member, .. } => ("created", self.create(member).await),
            Step::Write { member, live, why, report_only } => (
                if why.is_drift() { "reapplied" } else { "updated" },
                self.write(member, live, *why, *report_only).await,
            ),
            Step::Mark { member, live } => ("adopted", self.mark(member, live).await),
            Step::Migrate { member, live, so_far } => ("migrated", self.migrate(member, live, so_far.as_ref()).await),
            Step::Recreate { member, live } => ("recreated", self.recreate(member, live).await),
            Step::Delete { key, version, live } => ("deleted", self.delete(key, version, live).await),
            Step::Unblock { key, version, live } => ("deleted", self.unblock(key, version, live).await),
            Step::Release { key, version, live, .. } => ("released", self.release(key, version, live.as_deref()).await),
        };
        result.unwrap_or_else(|error| self.failure(step, verb, &error))
    }

    fn failure(&self, step: &Step, verb: &str, error: &ApiError) -> Outcome {
        let is_gone =
            step.key().is_some_and(|key| error.is_absence_of(&key.name)) && !matches!(step, Step::Create { .. });
        if !step.only_reads() && (error.is_conflict() || is_gone) {
            return Outcome::Outdated;
        }
        if let (true, Some((key, version))) = (error.is_not_found(), subject(step))
            && let Ok(resource) = self.resource(key, version)
        {
            self.discovery.forget(resource);
        }
        self.findings.lock().errors.extend(step.key().map(|key| (key.clone(), error.clone())));
        let mut mask = self.mask.clone();
        if let Step::Create { member, .. } | Step::Write { member, .. } | Step::Recreate { member, .. } = step
            && member.key.is_secret()
        {
            mask.add_secret(&member.body());
        }
        // Some refusals quote a whole Pod template.
        let cause: String = mask.apply(&error.message).chars().take(1000).collect();
        Outcome::Failed { message: format!("cannot be {verb}: {cause}"), trouble: error.trouble() }
    }

    fn resolved(&self, key: &ObjectKey, version: &Arc<str>) -> Result<Option<&Arc<Resource>>, ApiError> {
        let resolved = self.resources.get(&(key.group_kind(), version.clone()));
        resolved.map_or(Ok(None), |resolved| resolved.as_ref().map(Option::as_ref).map_err(Clone::clone))
    }

    fn resource(&self, key: &ObjectKey, version: &Arc<str>) -> Result<&Arc<Resource>, ApiError> {
        match self.resolved(key, version)? {
            Some(resource) if resource.namespaced == key.namespace.is_some() => Ok(resource),
            Some(resource) if resource.namespaced => {
                Err(ApiError::other("its kind is namespaced, and it has no namespace"))
            }
            Some(_) => Err(ApiError::other("its kind is cluster-scoped, and it has a namespace")),
            None => {
                Err(ApiError::passing(format!("the cluster does not serve {} in version {version}", key.group_kind())))
            }
        }
    }

    /// The path for a write to `key`, under our field manager.
    fn write_path(&self, key: &ObjectKey, version: &Arc<str>) -> Result<String, ApiError> {
        Ok(self.managed(&self.resource(key, version)?.path_of(key)))
    }

    fn managed(&self, path: &str) -> String {
        format!("{path}?fieldManager={}", encode(self.settings.marks.scheme.field_manager))
    }

    /// Summarises a whole object from a reply, and tells its watch.
    fn take_in(&self, key: &ObjectKey, object: &Value) -> Arc<Live> {
        let version = object["apiVersion"].as_str().and_then(|text| text.rsplit('/').next()).unwrap_or_default();
        let promises_status = !key.is_built_in() && self.discovery.has_status(&key.group_kind(), version);
        let live = Live::of_whole(key, object, self.settings.marks.scheme);
        self.remember(key, live.judged(&self.settings.judge, key, object, promises_status))
    }

    fn remember(&self, key: &ObjectKey, live: Live) -> Arc<Live> {
        let live = Arc::new(live);
        // Only our own: the holder of any other object must still be woken by its event.
        let is_ours = live.holder.as_ref().is_some_and(|holder| holder.id == self.settings.marks.id);
        if let (true, Some(watch)) = (is_ours, self.subscriptions.watch_of(key)) {
            watch.remember(key, &live);
        }
        live
    }
}

/// Discovery lags a moment behind a CRD that has just been established.
async fn await_served(discovery: &Discovery, kind: &GroupKind, version: &Arc<str>) -> Resolved {
    for delay in [25, 100, 400] {
        match discovery.resolve(kind, version).await {
            Ok(None) => tokio::time::sleep(Duration::from_millis(delay)).await,
            resolved => return resolved,
        }
    }
    discovery.resolve(kind, version).await
}
