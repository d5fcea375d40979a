//! An owner with its members as they are now, and what stands between it and readiness.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use tidewright_cluster::causes_now;
use tidewright_cluster::diagnosis::Evidence;
use tidewright_cluster::inspect;
use tidewright_cluster::{Cluster, Target};
use tidewright_engine::{DriftPolicy, Entry, Inventory, Marks, Mask, ObjectKey, Readiness, Seen, Settings, Stage};
use tidewright_owner::fields::has_reported_drift;

use super::links::{self, Link};
use super::reference::release_of;
use super::{Kind, OwnerView, drift};
use crate::terminal::evidence;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Health {
    Ready,
    /// It has run, and is gone.
    Completed,
    /// Its turn has not come.
    Pending,
    Progressing,
    Failed,
    Missing,
    Terminating,
    Unknown,
}

impl Health {
    pub fn is_good(self) -> bool {
        matches!(self, Self::Ready | Self::Completed)
    }
}

#[derive(Serialize)]
pub struct Member {
    pub object: ObjectKey,
    pub health: Health,
    pub message: String,
    /// Someone has changed or removed a field that its manifest sets.
    pub drifted: bool,
}

impl Member {
    pub fn needs_attention(&self) -> bool {
        !self.health.is_good() || (self.health == Health::Ready && !self.message.is_empty())
    }
}

pub struct Wave {
    pub stage: Stage,
    pub members: Vec<Member>,
}

#[derive(Serialize)]
pub struct Obstacle {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<ObjectKey>,
    pub message: String,
}

pub struct Status {
    pub owner: OwnerView,
    pub sources: Vec<Link>,
    pub dependencies: Vec<Link>,
    pub waves: Vec<Wave>,
    /// The deepest cause first. Empty when all is well.
    pub blocking: Vec<Obstacle>,
    pub evidence: Vec<Evidence>,
    pub warning: Option<String>,
}

/// The members as they were read, or why one could not be.
pub type Sightings = HashMap<ObjectKey, Result<Seen, String>>;

/// Only a release's name their owner.
fn marks_of(cluster: &Arc<Cluster>, owner: &OwnerView) -> Marks {
    match owner.kind {
        Kind::NamespacedDeployer | Kind::Deployer => Marks::apply_set("", "", None, ""),
        _ => release_of(cluster, owner).map_or_else(|| Marks::owner_id(String::new()), |release| release.marks()),
    }
}

fn in_waves(inventory: &Inventory, mut member: impl FnMut(&Entry) -> Member) -> Vec<Wave> {
    let mut waves = BTreeMap::<_, Vec<_>>::new();
    for entry in inventory.iter() {
        let id = if entry.is_wanted() { (false, entry.apply_order) } else { (true, entry.delete_order) };
        waves.entry(id).or_default().push(member(entry));
    }
    let stage = |(leaves, order)| if leaves { Stage::Delete(order) } else { Stage::Apply(order) };
    waves.into_iter().map(|(id, members)| Wave { stage: stage(id), members }).collect()
}

impl Status {
    pub async fn of(cluster: &Arc<Cluster>, owner: OwnerView) -> Self {
        let (inventory, warning) = Self::inventory_of(cluster, &owner).await;
        let seen = Self::look_at(cluster, &owner, &inventory).await;
        Self::of_seen(cluster, owner, (&inventory, warning), &seen).await
    }

    /// With a warning if it cannot be read.
    pub async fn inventory_of(cluster: &Cluster, owner: &OwnerView) -> (Inventory, Option<String>) {
        match owner.inventory(cluster).await {
            Ok(inventory) => (inventory, None),
            Err(error) => (Default::default(), Some(format!("the members are left out: {error}"))),
        }
    }

    /// `members` may be any part of the owner's.
    pub async fn look_at(cluster: &Arc<Cluster>, owner: &OwnerView, members: &Inventory) -> Sightings {
        if !owner.is_here() {
            return Sightings::new();
        }
        let settings = Settings { judge: owner.judge(), ..Settings::new(marks_of(cluster, owner), "") };
        inspect(&Target::new(cluster, None), &settings, members).await
    }

    /// Takes no request.
    pub fn as_recorded(owner: OwnerView, inventory: &Inventory, warning: Option<String>) -> Self {
        let waves = in_waves(inventory, |entry| {
            let (health, message) = health_of(entry, None, None);
            Member { object: entry.key.clone(), health, message, drifted: false }
        });
        let (sources, dependencies, blocking, evidence) = Default::default();
        let status = Self { owner, sources, dependencies, waves, blocking, evidence, warning };
        Self { blocking: status.obstacles(), ..status }
    }

    pub async fn of_seen(
        cluster: &Arc<Cluster>,
        owner: OwnerView,
        (inventory, warning): (&Inventory, Option<String>),
        seen: &Sightings,
    ) -> Self {
        let (release, marks) = (release_of(cluster, &owner), marks_of(cluster, &owner));
        let drifts = drift::find(cluster, (&owner, inventory), marks.scheme, seen).await;
        let mut unrepaired = Vec::new();
        let waves = in_waves(inventory, |entry| {
            let (health, mut message) = health_of(entry, seen.get(&entry.key), release.as_ref().and(Some(&marks)));
            let drift = drifts.get(&entry.key);
            if let Some(drift) = drift {
                message =
                    if message.is_empty() { drift.message.clone() } else { format!("{message}; {}", drift.message) };
                if drift.policy == DriftPolicy::Repair && health.is_good() {
                    unrepaired.push(Obstacle { object: Some(entry.key.clone()), message: drift.message.clone() });
                }
            }
            Member { object: entry.key.clone(), health, message, drifted: drift.is_some() }
        });
        let (sources, dependencies) =
            tokio::join!(links::source_chain(cluster, &owner), links::dependencies(cluster, &owner));
        let (blocking, evidence) = Default::default();
        let mut status = Self { owner, sources, dependencies, waves, blocking, evidence, warning };
        status.blocking = status.obstacles();
        status.diagnose(&Target::new(cluster, None), seen).await;
        status.blocking.extend(unrepaired);
        if let Some(release) = release.filter(|_| !status.blocking.is_empty()) {
            let has_work = status
                .members()
                .any(|member| member.drifted || matches!(member.health, Health::Pending | Health::Missing));
            let command = if status.owner.state == "Deleting" { "delete" } else { "apply" };
            let message = match release.writer().await {
                Ok(Some(writer)) => Some(format!("{writer} is working on it")),
                Ok(None) if has_work || status.owner.state != "Ready" => {
                    Some(format!("no command is working on it; run `tidewright {command}` again"))
                }
                Ok(None) | Err(_) => None,
            };
            status.blocking.extend(message.map(|message| Obstacle { object: None, message }));
        }
        status
    }

    async fn diagnose(&mut self, target: &Target, seen: &Sightings) {
        let unready = self.members().filter(|member| matches!(member.health, Health::Progressing | Health::Failed));
        let unready: Vec<_> = unready
            .filter_map(|member| match seen.get_key_value(&member.object)? {
                (key, Ok(Seen::Present(live))) => Some((key, &**live)),
                _ => None,
            })
            .collect();
        let causes = causes_now(target, unready.iter().copied()).await;
        let with_causes = unready.iter().map(|(key, _)| (*key, causes.get(key)));
        self.evidence = evidence::gather(&target.client, with_causes, &Mask::default()).await;
        let members = self.waves.iter_mut().flat_map(|wave| &mut wave.members).map(|it| (&it.object, &mut it.message));
        let obstacles = self.blocking.iter_mut().filter_map(|it| Some((it.object.as_ref()?, &mut it.message)));
        for (key, message) in members.chain(obstacles) {
            if let Some(cause) = causes.get(key) {
                *message = cause.added_to(key, message);
            }
        }
        if unready.iter().any(|(_, live)| live.health.is_stricter) {
            let switch =
                if self.owner.kind == Kind::Release { "apply with --readiness" } else { "set spec.readiness:" };
            let message = format!("to judge custom resources leniently, {switch} kstatus");
            self.blocking.push(Obstacle { object: None, message });
        }
    }

    /// Whether it is known to be ready and without drift, even drift that is only reported.
    pub fn is_in_order(&self) -> bool {
        let has_drifted = has_reported_drift(&self.owner.object);
        self.blocking.is_empty() && self.warning.is_none() && !has_drifted && !self.members().any(|it| it.drifted)
    }

    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.waves.iter().flat_map(|wave| &wave.members)
    }

    fn obstacles(&self) -> Vec<Obstacle> {
        let owner = &self.owner;
        let about =
            |object: &ObjectKey, message: &str| Obstacle { object: Some(object.clone()), message: message.to_owned() };
        let general = |message: String| Obstacle { object: None, message };
        let mut found = Vec::new();
        if owner.suspended {
            found.push(general(format!("it is suspended; `tidewright resume {}` ends that", owner.reference())));
        }
        let is_unready = |link: &&Link| link.ready == Some(false) && owner.state != "Deleting";
        let links =
            self.sources.iter().rfind(is_unready).into_iter().chain(self.dependencies.iter().filter(is_unready));
        found.extend(links.map(|link| about(&link.object, &link.message)));
        let is_explained = !found.is_empty();

        let is_ailing = |member: &&Member| !member.health.is_good() && member.health != Health::Pending;
        found.extend(self.members().filter(is_ailing).map(|member| about(&member.object, &member.message)));
        // Only the owner knows of a refused write or a guard. What it says of readiness, the members have said better.
        let is_repeated = found.iter().any(|one| {
            one.object.as_ref().is_some_and(|key| owner.message.contains(&format!("{key} {}", one.message)))
        });
        let is_stale = owner.kind == Kind::Release && owner.state == "Processing" && !owner.is_troubled;
        if owner.state != "Ready" && !is_explained && !is_repeated && !is_stale && !owner.message.is_empty() {
            found.insert(0, general(owner.message.clone()));
        }
        if found.is_empty() {
            found.extend(
                self.members()
                    .find(|member| !member.health.is_good())
                    .map(|member| about(&member.object, &member.message)),
            );
        }
        if found.is_empty() && owner.state != "Ready" && !is_stale {
            found.push(general(format!("its state is {}", owner.state)));
        }
        found
    }
}

fn health_of(entry: &Entry, seen: Option<&Result<Seen, String>>, marks: Option<&Marks>) -> (Health, String) {
    let (health, message) = match seen {
        Some(Ok(Seen::Present(live))) if live.terminating => {
            (Health::Terminating, live.health.detail(Timestamp::now()).to_owned())
        }
        Some(Ok(Seen::Absent)) if !entry.is_wanted() => (Health::Completed, "is gone".to_owned()),
        _ if !entry.is_wanted() => (Health::Pending, "waits to be removed".to_owned()),
        _ if entry.is_purged() => (Health::Completed, "has run".to_owned()),
        // A record lags behind its members, so the digest on the object has the last word.
        Some(Ok(Seen::Present(live))) if entry.is_delivered() || live.digest.as_ref() == Some(&entry.digest) => {
            let other = live
                .rival
                .as_ref()
                .or(live.holder.as_ref())
                .filter(|holder| marks.is_some_and(|marks| marks.id != holder.id));
            match (other, entry.readiness_of(live, Timestamp::now())) {
                (Some(other), _) => (Health::Failed, format!("is now owned by {other}")),
                (None, (readiness, detail)) => (of_readiness(readiness), detail.to_owned()),
            }
        }
        _ if !entry.is_delivered() => (Health::Pending, "has not been applied yet".to_owned()),
        Some(Ok(Seen::Absent)) if entry.has_run() => (Health::Completed, "has run".to_owned()),
        Some(Ok(Seen::Absent)) if entry.finished => (Health::Failed, "is gone, and was not seen to succeed".to_owned()),
        Some(Ok(Seen::Absent)) => (Health::Missing, "is missing".to_owned()),
        Some(Ok(Seen::Unreachable(cause))) => (Health::Unknown, format!("cannot be reached: {cause}")),
        _ => (entry.status.map_or(Health::Unknown, of_readiness), String::new()),
    };
    (
        health,
        if message.is_empty() && !health.is_good() {
            "was not ready when its owner last looked".to_owned()
        } else {
            message
        },
    )
}

fn of_readiness(readiness: Readiness) -> Health {
    match readiness {
        Readiness::Current => Health::Ready,
        Readiness::InProgress => Health::Progressing,
        Readiness::Failed => Health::Failed,
        Readiness::Terminating => Health::Terminating,
        Readiness::NotFound => Health::Missing,
        Readiness::Unknown => Health::Unknown,
    }
}
