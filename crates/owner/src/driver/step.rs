//! Chooses what to work on: a removal, the offered revision, a rollback, or the repair of what is there.

use std::sync::Arc;

use tidewright_cluster::{Report, Target};
use tidewright_engine::lifecycle::Offer;
use tidewright_engine::{Consent, Goal, Mask, Note, Settings};

use super::attempt::{Attempted, standing_consent};
use super::state::Driver;
use crate::{HeadStore, Revision, StoreError, Terms, history};

#[derive(Clone, Copy)]
pub enum Wish<'a> {
    Deliver(&'a Arc<Revision>),
    /// There is no usable revision.
    Hold,
    /// `last` brings the delete hooks.
    Remove {
        settings: &'a Settings,
        last: Option<&'a Revision>,
        keep_all: bool,
    },
}

#[derive(Default)]
pub struct Stepped {
    /// On the wish. Absent for [`Wish::Hold`], and for a revision that waits for approval or that a rollback holds back.
    pub report: Option<Report>,
    /// On the rollback that takes its place.
    pub rollback: Option<Report>,
    /// On the repair of the current revision, while no newer one can be delivered.
    pub held: Option<Report>,
}

impl Stepped {
    pub fn reports(&self) -> impl Iterator<Item = &Report> {
        [&self.report, &self.rollback, &self.held].into_iter().flatten()
    }
}

impl Driver {
    /// Works until the wish is fulfilled or has to be waited for. `recall` is awaited only if the current revision has
    /// to be kept in repair, and this process has not delivered it.
    pub async fn step(
        &mut self,
        target: &Target,
        wish: Wish<'_>,
        store: &mut impl HeadStore,
        recall: impl Future<Output = Option<Arc<Revision>>>,
    ) -> Result<Stepped, StoreError> {
        if self.is_inventory_lost() {
            return Err(StoreError::Blob("the stored inventory is missing or damaged".to_owned()));
        }
        let (mut terms, mut stepped) = (store.terms(), Stepped::default());
        match wish {
            Wish::Remove { settings, last, keep_all } => {
                self.start(Offer::Removal { keep_all, foreground: settings.foreground }, store);
                self.delivery.situation().set_consent(Consent::Needless);
                self.keeper.chronicle.edit(|course| course.pending_plan = None);
                let (goal, no_secrets) =
                    (Goal::Remove { settings, last: last.map(|last| &last.desired), keep_all }, Mask::default());
                let report = self.pass(target, goal, last.map_or(&no_secrets, |last| &last.mask), None, store).await?;
                return Ok(Stepped { report: Some(report), ..stepped });
            }
            Wish::Deliver(revision) => {
                terms.offered_inputs = Some(revision.origin.inputs.clone());
                // Even if a rollback holds it back, since that may be lifted.
                self.keeper.newest_render.clone_from(&revision.render);
            }
            Wish::Hold => {}
        }
        let offered = if let Wish::Deliver(revision) = wish { Some(revision) } else { None };
        if !self.go_forth_or_back(target, offered, (&terms, store), &mut stepped).await? {
            stepped.held = self.hold(target, &terms, store, recall).await?;
        }
        self.keeper.shelve(store).await;
        if let Some((failure, retry_after)) = self.keeper.chronicle.failure() {
            for report in [&mut stepped.report, &mut stepped.rollback, &mut stepped.held].into_iter().flatten() {
                report.notes.push(Note::Warning(failure.to_owned()));
                report.wake_within(Some(retry_after));
            }
        }
        Ok(stepped)
    }

    /// Works on the offered revision, or on the rollback that stands in its way. Says whether either was taken on.
    async fn go_forth_or_back(
        &mut self,
        target: &Target,
        offered: Option<&Arc<Revision>>,
        (terms, store): (&Terms, &mut impl HeadStore),
        stepped: &mut Stepped,
    ) -> Result<bool, StoreError> {
        let inputs = terms.offered_inputs.as_deref();
        self.keeper.chronicle.edit(|course| {
            history::answer(course, terms.request.as_deref(), inputs);
            let asked = course.rollback.as_ref().and_then(|it| history::entry(&course.history, it.to).ok());
            let is_of_rollback = |pending: &str| asked.is_some_and(|asked| asked.inputs == pending);
            let is_outdated =
                |pending: &str| inputs.is_some_and(|it| it != pending) || history::rejects(course, pending);
            if course.pending_plan.as_ref().is_some_and(|it| is_outdated(&it.inputs) && !is_of_rollback(&it.inputs)) {
                course.pending_plan = None;
            }
        });
        let mut is_another_pending = false;
        let offered = offered.filter(|it| it.id.may_follow(&store.head().revision));
        if let Some(revision) = offered.filter(|it| !history::rejects(self.course(), &it.origin.inputs)) {
            match self.attempt(target, revision, (terms, &mut *store)).await? {
                Attempted::Taken(report) if self.course().rollback.is_none() => {
                    (stepped.report, self.revived) = (Some(report), None);
                    return Ok(true);
                }
                // It has just failed.
                Attempted::Taken(_) => {}
                Attempted::Refused(report) => {
                    stepped.report = Some(report);
                    return Ok(false);
                }
                Attempted::Pending => is_another_pending = true,
            }
        }
        let Some(rollback) = self.course().rollback.clone() else { return Ok(false) };
        // Only one plan can wait, and the newer wish has that place.
        if is_another_pending && !rollback.automatic && store.head().revision.number != rollback.revision {
            return Ok(false);
        }
        let attempted = match self.rollback_revision(&rollback, target, (terms, &mut *store)).await {
            Ok(revision) if is_another_pending => self.deliver(target, &revision, (terms, store)).await?,
            Ok(revision) => self.attempt(target, &revision, (terms, store)).await?,
            Err(report) => Attempted::Refused(*report),
        };
        let is_taken = matches!(attempted, Attempted::Taken(_));
        if let Attempted::Taken(report) | Attempted::Refused(report) = attempted {
            stepped.rollback = Some(report);
        }
        Ok(is_taken)
    }

    /// Repairs the current revision, if its manifests can be had.
    async fn hold(
        &mut self,
        target: &Target,
        terms: &Terms,
        store: &mut impl HeadStore,
        recall: impl Future<Output = Option<Arc<Revision>>>,
    ) -> Result<Option<Report>, StoreError> {
        self.vigil = None;
        self.delivery.situation().set_consent(standing_consent(terms.approval));
        // What the owner itself has stored is of the revision that a rollback has left.
        if self.keeper.current.is_none() && !store.head().revision.is_rollback() {
            self.keeper.current = recall.await;
        }
        if self.keeper.current.is_none() && !self.is_brief {
            self.keeper.current = self.recall(target, (terms, &mut *store)).await;
        }
        let Some(current) = self.keeper.current.clone() else { return Ok(None) };
        self.pass(target, Goal::Hold(&current.desired), &current.mask, None, store).await.map(Some)
    }
}
