//! Takes an owner of any kind back to an earlier revision, for the command and for the console.

use std::sync::Arc;

use anyhow::{Context, Error, Result, ensure};
use tidewright_api::{PendingPlan, RevisionOutcome};
use tidewright_cluster::Cluster;
use tidewright_cluster::preview::{Preview, Verb};
use tidewright_engine::{Blocker, ObjectKey, Stage, Trouble, Wait};
use tidewright_owner::history::{self, Request};
use tidewright_owner::release::{End, Release};

use crate::delivering::{self, Delivered, Manner};
use crate::owner::{OwnerView, earlier, release_of, steering};
use crate::revision::{self, Proposal};
use crate::session::Session;
use crate::terminal::warn;

pub struct Planned {
    pub to: i64,
    pub preview: Preview,
    /// For the others, the operator does the work.
    pub of_release: Option<(Release, Proposal)>,
}

/// Writes nothing. Without `to`, it is for the last revision that was ready.
pub async fn plan(
    cluster: &Arc<Cluster>,
    owner: &OwnerView,
    to: Option<i64>,
    allows_data_loss: bool,
) -> Result<Planned> {
    let Some(release) = release_of(cluster, owner) else {
        let to =
            history::target(&owner.course.history, to).map_err(Error::msg).with_context(|| owner.name.to_string())?;
        let preview = earlier::plan_of_rollback(cluster, owner, to, !allows_data_loss).await?;
        return Ok(Planned { to: to.revision, preview, of_release: None });
    };
    let propose = async {
        let record = release.read().await?.context("it has just been deleted")?;
        let to = history::target(&record.course.history, to).map_err(Error::msg)?.clone();
        let proposal = revision::going_back(&release, record, &to, !allows_data_loss).await?;
        let preview = proposal.preview(&release).await?;
        anyhow::Ok(Planned { to: to.revision, preview, of_release: Some((release.clone(), proposal)) })
    };
    propose.await.with_context(|| release.to_string())
}

pub async fn deliver(session: &mut Session<'_>, release: &Release, proposal: Proposal) -> Result<Delivered> {
    let lock = session.lock(release).await?;
    let delivered = async {
        let is_unchanged = release.read().await?.and_then(|it| it.resource_version) == proposal.record.resource_version;
        ensure!(is_unchanged, "{release} has changed since the plan was made; run the command again");
        delivering::deliver(session, (release, &lock), proposal, Manner::default()).await
    };
    let delivered = delivered.await;
    lock.release().await;
    delivered
}

/// Continues a sentence that starts with the owner's name.
pub fn success_of(request: &Request) -> String {
    request.to.map_or("follows its source again".to_owned(), |to| format!("is back at revision {to}, and stays there"))
}

/// Follows the operator through a request.
pub struct Watch<'a> {
    cluster: &'a Arc<Cluster>,
    shown: Preview,
    tell: &'a dyn Fn(&str),
    /// Of the revision that goes back.
    pub number: i64,
    message: String,
}

impl<'a> Watch<'a> {
    /// `tell` hears what is waited for.
    pub fn new(cluster: &'a Arc<Cluster>, shown: Preview, tell: &'a dyn Fn(&str)) -> Self {
        Self { cluster, shown, tell, number: 0, message: "the operator has not answered yet".to_owned() }
    }

    pub async fn follow(&mut self, session: &Session<'_>, owner: &OwnerView, request: Request) -> Result<End> {
        tokio::select! {
            end = self.await_end(owner, request) => end,
            stop = session.stop() => Ok(End::Stopped(Some(self.wait()), stop)),
        }
    }

    fn wait(&self) -> Wait {
        Wait {
            stage: Stage::Checks,
            on: vec![Blocker { key: None, detail: self.message.clone(), trouble: Trouble::None }],
        }
    }

    async fn await_end(&mut self, owner: &OwnerView, request: Request) -> Result<End> {
        let (is_lifted, mut has_approved) = (request.lifts, false);
        let mut now = steering::request(self.cluster, owner, request).await?;
        loop {
            let (course, is_news) = (&now.course, self.message != now.message);
            self.message.clone_from(&now.message);
            let Some(rollback) = course.rollback.as_ref().filter(|_| !is_lifted) else {
                ensure!(is_lifted, "{}: a newer revision has taken the rollback's place", now.name);
                self.number = course.history.last().map_or(0, |last| last.revision);
                return Ok(End::Settled(None));
            };
            self.number = rollback.revision;
            let inputs = history::entry(&course.history, rollback.to).map(|to| &to.inputs);
            let pending = course.pending_plan.as_ref().filter(|plan| Ok(&plan.inputs) == inputs);
            match (history::entry(&course.history, rollback.revision).map(|entry| entry.outcome), pending) {
                (Ok(RevisionOutcome::Succeeded), _) => return Ok(End::Settled(None)),
                (Ok(RevisionOutcome::Failed), _) => return Ok(End::Failed(self.wait())),
                (Err(_), None) if now.state == "Error" => return Ok(End::Refused(self.wait())),
                // Whoever may approve has just seen the plan, and said yes.
                (_, Some(plan)) if self.has_shown(plan) && !std::mem::replace(&mut has_approved, true) => {
                    if let Err(error) = steering::approve(self.cluster, &now, &plan.id).await {
                        warn(&format!("someone else has to approve it: {error:#}"));
                    }
                }
                _ if is_news => (self.tell)(&self.message),
                _ => {}
            }
            now = steering::read_again(self.cluster, &now).await?;
        }
    }

    fn has_shown(&self, plan: &PendingPlan) -> bool {
        let is_shown = |key: &ObjectKey| {
            self.shown.changes.iter().any(|it| it.key == *key && matches!(it.verb, Verb::Prune | Verb::Recreate))
        };
        let is_within =
            |verb: Verb| plan.summary.get(verb.word()).is_none_or(|count| *count as usize <= self.shown.count(verb));
        plan.destroys.iter().all(is_shown) && is_within(Verb::Prune) && is_within(Verb::Recreate)
    }
}
