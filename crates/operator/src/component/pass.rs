//! One pass over one Component: where it delivers, and the driver's step there.

use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use tidewright_api::core::{Component, State, TargetCluster};
use tidewright_cluster::{ApiError, Report, Target};
use tidewright_engine::{Entry, Note, annotations};
use tidewright_owner::{Driver, HeadStore, Revision, StoreError, Wish, history};

use super::connection::{is_same_cluster, label_of};
use super::outcome::Outcome;
use super::resolve::Links;
use super::revisions::Revisions;
use super::services::Destination;
use super::status::StatusWriter;
use super::subject::Subject;
use crate::Context;
use crate::revisions::{AWAITING_APPROVAL, ROLLED_BACK};
use crate::runtime::{Name, error_backoff};

/// A remote cluster may hang for a minute with each request, and a correction must not wait for that.
const BETWEEN_LOOKS_FOR_EDITS: Duration = Duration::from_secs(5);

/// Ends when the Component's spec or annotations have changed, or it has been deleted.
async fn edited(context: &Context, component: &Component) {
    let (name, known) = (Name::of(component), &component.metadata);
    let is_unchanged = |latest: Arc<Component>| {
        latest.metadata.generation == known.generation && latest.metadata.annotations == known.annotations
    };
    loop {
        tokio::time::sleep(BETWEEN_LOOKS_FOR_EDITS).await;
        if !context.components.peek(&name).is_some_and(is_unchanged) {
            return;
        }
    }
}

/// What is remembered of a Component between passes.
pub struct Memory {
    pub driver: Driver,
    pub revisions: Revisions,
    pub links: Links,
    pub teardown: Option<Teardown>,
    /// It had our finalizer before this process could have added it, and nobody has looked for members yet.
    pub may_be_restored: bool,
}

/// How far a deletion has come in this process.
#[derive(Default)]
pub struct Teardown {
    /// `Some` once it is known which hooks there are.
    pub hooks: Option<Option<Arc<Revision>>>,
    /// The Component's own namespace is being deleted, so its rights and its hooks' home will not come back.
    pub is_namespace_going: bool,
}

pub struct Pass<'a> {
    pub subject: Subject<'a>,
    pub memory: &'a mut Memory,
    pub status: StatusWriter<'a>,
}

impl Pass<'_> {
    /// Returns the report on the wish, and what the work on the current revision adds to the outcome.
    pub async fn step(&mut self, target: &Target, wish: Wish<'_>) -> Result<(Option<Report>, Holding), StoreError> {
        let (subject, Memory { driver, revisions, .. }) = (self.subject, &mut *self.memory);
        let (stored, mut holding) = (self.status.draft.stored_render.clone(), Holding::NothingToRepair);
        let recall = async {
            revisions.recall(subject, stored, target).await.unwrap_or_else(|cause| {
                holding = Holding::Unreadable(cause);
                None
            })
        };
        let is_remote = !Arc::ptr_eq(&target.cluster, &subject.context.cluster);
        let stepped = tokio::select! {
            stepped = driver.step(target, wish, &mut self.status, recall) => stepped?,
            () = edited(subject.context, subject.component), if is_remote => {
                return Err(ApiError::other("it changed while its remote cluster was being waited for").into());
            }
        };
        let holding = match (stepped.rollback, stepped.held) {
            (Some(rollback), held) => Holding::RollsBack(Box::new(rollback), held.and_then(|it| it.wake_after)),
            (None, held) => held.map_or(holding, Holding::Repairs),
        };
        Ok((stepped.report, holding))
    }

    /// Reports `outcome`, and meanwhile repairs what the last usable revision delivered.
    pub async fn hold(&mut self, outcome: Outcome, target: &Target) -> Result<Outcome, StoreError> {
        // A bad commit may have broken a dependency too, and that must not stand in the way back.
        let goes_back = self.status.terms().request.is_some() || self.memory.driver.course().rollback.is_some();
        if (self.subject.check_dependencies(None).is_err() && !goes_back) || self.memory.driver.is_inventory_lost() {
            return Ok(outcome);
        }
        let (_, holding) = self.step(target, Wish::Hold).await?;
        Ok(self.while_holding(outcome, holding))
    }

    /// For a pass in which the offered revision was not tried, or was stopped: it waits for approval, or is held back.
    pub fn of_detour(&self, holding: Holding) -> Outcome {
        let (driver, owner) = (&self.memory.driver, self.subject.reference());
        match (&driver.course().pending_plan, holding) {
            (Some(plan), holding) => self.while_holding(
                Outcome::new(State::Pending, AWAITING_APPROVAL, history::describe_pending(plan, &owner)),
                holding,
            ),
            (None, Holding::RollsBack(report, wake_after)) => {
                let outcome = Outcome::of_delivery(*report, driver.inventory()).again_within(wake_after);
                let message = format!(
                    "{}; {}",
                    outcome.message,
                    history::describe_rollback(driver.course(), &owner).unwrap_or_default()
                );
                match (outcome.state, driver.course().rollback.as_ref().is_some_and(|it| it.automatic)) {
                    // Whoever waits for the revision that has failed must not take this for its success.
                    (State::Ready, true) => Outcome { state: State::Error, reason: ROLLED_BACK, message, ..outcome },
                    (State::Ready, false) => Outcome { reason: ROLLED_BACK, message, ..outcome },
                    _ => Outcome { message, ..outcome },
                }
            }
            // The rollback has just been lifted.
            (None, holding) => self
                .while_holding(Outcome::busy(false, "following the source again"), holding)
                .again_within(Some(Duration::ZERO)),
        }
    }

    pub fn while_holding(&self, mut outcome: Outcome, holding: Holding) -> Outcome {
        match holding {
            Holding::RollsBack(report, wake_after) => {
                outcome
                    .notes
                    .extend(report.next.wait().map(|wait| Note::Warning(format!("the rollback waits: {wait}"))));
                outcome.notes.extend(report.notes);
                outcome.again_within(report.wake_after).again_within(wake_after)
            }
            Holding::Repairs(report) => Outcome { notes: report.notes, ..outcome }.again_within(report.wake_after),
            Holding::NothingToRepair => {
                if self.memory.driver.inventory().iter().any(Entry::is_delivered) && !outcome.is_busy {
                    outcome.notes.push(Note::Warning("nothing is repaired until the source renders again".to_owned()));
                }
                outcome
            }
            Holding::Unreadable(cause) => {
                let note = Note::Warning(format!("nothing is repaired meanwhile: {cause}"));
                outcome.notes.extend((cause != outcome.message).then_some(note));
                outcome.again_within(Some(error_backoff(8)))
            }
        }
    }

    /// Where the spec says to deliver, unless that would leave objects behind in another cluster.
    pub async fn destination(&mut self) -> Result<Destination, Outcome> {
        let kubeconfig = self.subject.input_reader().kubeconfig().await?;
        self.connect(kubeconfig.as_ref().map(|entry| entry.bytes())).await
    }

    pub async fn connect(&mut self, kubeconfig: Option<&[u8]>) -> Result<Destination, Outcome> {
        let destination =
            self.subject.services.destination(self.subject.component, kubeconfig).map_err(Outcome::error)?;
        let identity = destination.connection.identity().await.map_err(Outcome::retried)?;
        let is_restored = |former: &TargetCluster| former.server.is_empty() && identity.server.is_empty();
        let is_this_one = |former: &TargetCluster| {
            is_same_cluster(former, identity)
                || (is_restored(former) && self.subject.services.cluster_ids.former.contains(&former.id))
        };
        if let Some(former) = self.occupied_cluster().filter(|former| !is_this_one(former)) {
            let cause = match is_restored(former) {
                true => format!("this Component was restored from another cluster; pass the operator --former-cluster-id={}", former.id),
                false => "spec.kubeConfig now leads to another cluster than the one that holds this Component's objects; change it back".to_owned(),
            };
            let outcome = Outcome::error(format!("{cause}, or {}", how_to_abandon(former)));
            return Err(Outcome { is_move: true, ..outcome });
        }
        self.status.draft.target_cluster = Some(identity.clone());
        self.memory.links.connection = Some(destination.connection.clone());
        let is_muted = self.subject.is_switched_on(annotations::DISABLE_EVENTS);
        self.status.journal.member_events =
            (self.subject.context.options.dependent_events && !is_muted).then(|| destination.target.client.clone());
        Ok(destination)
    }

    pub fn has_members(&self) -> bool {
        !self.memory.driver.inventory().is_empty() || self.memory.driver.is_inventory_lost()
    }

    pub fn occupied_cluster(&self) -> Option<&TargetCluster> {
        self.status.draft.target_cluster.as_ref().filter(|_| self.has_members())
    }

    /// Forgets the inventory if the user has given up its cluster.
    pub async fn abandon_if_asked(&mut self) -> Result<bool, StoreError> {
        let asked = self.subject.component.annotations().get(annotations::ABANDON_CLUSTER);
        let Some(label) = self.occupied_cluster().map(label_of).filter(|label| asked.is_some_and(|it| it == label))
        else {
            return Ok(false);
        };
        let message = format!("left {} objects behind in the cluster {label}", self.memory.driver.inventory().len());
        // The next cluster gets an install, not an upgrade.
        let draft = &mut self.status.draft;
        (draft.target_cluster, draft.last_applied_at, draft.revision) = (None, None, 0);
        draft.last_processing_digest.clear();
        draft.stored_render = None;
        self.memory.driver.vacate(&mut self.status, true).await?;
        (self.memory.revisions, self.memory.may_be_restored) = Default::default();
        self.status.journal.tell(true, "Abandoned", &message);
        Ok(true)
    }
}

pub fn how_to_abandon(cluster: &TargetCluster) -> String {
    format!("leave the objects behind with the annotation {}={}", annotations::ABANDON_CLUSTER, label_of(cluster))
}

pub enum Holding {
    Repairs(Report),
    /// With when the revision before it needs another look, if the rollback is refused.
    RollsBack(Box<Report>, Option<Duration>),
    NothingToRepair,
    /// The stored render cannot be read.
    Unreadable(String),
}
