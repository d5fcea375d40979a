//! Decides whether a revision may go ahead, and what it may destroy.

use std::collections::BTreeSet;
use std::sync::Arc;

use sha2::{Digest, Sha256};
use tidewright_api::{ApprovalPolicy, PendingPlan};
use tidewright_cluster::Target;
use tidewright_cluster::preview::{Preview, Verb, preview};
use tidewright_engine::{Goal, Inventory, ObjectKey};

use crate::blobs::pack;
use crate::shelf::LARGEST;
use crate::{HeadStore, Revision, Shelf};

const DESTROYS_LISTED: usize = 20;

type Keys = Arc<BTreeSet<ObjectKey>>;

/// A revision that asks to go ahead.
pub(crate) struct Petition<'a> {
    pub revision: &'a Revision,
    pub policy: ApprovalPolicy,
    /// For one that is under way: the objects at which it was stopped.
    pub stopped_at: Option<BTreeSet<ObjectKey>>,
}

pub(crate) enum Ruling {
    /// With the plan's id and its approver, if it needed one.
    Go { destroys: Keys, approval: Option<(String, String)> },
    /// With its packed preview, if that has just been made.
    Wait(Box<PendingPlan>, Option<Vec<u8>>),
}

/// Remembers the last plan, so that a wake costs no request.
#[derive(Default)]
pub(crate) struct Gate(Option<Box<Weighed>>);

struct Weighed {
    subject: String,
    destroys: Keys,
    plan: PendingPlan,
    /// `Some` once it may go ahead.
    approver: Option<Option<String>>,
    is_stale: bool,
}

fn hash(parts: impl Iterator<Item = String>) -> String {
    let hasher = parts.fold(Sha256::new(), |hasher, part| hasher.chain_update(part).chain_update([0]));
    hex::encode(&hasher.finalize()[..10])
}

impl Gate {
    /// Has the plan made again.
    pub fn doubt(&mut self) {
        self.0.iter_mut().for_each(|weighed| weighed.is_stale = true);
    }

    pub fn forget(&mut self) {
        self.0 = None;
    }

    pub async fn rule(
        &mut self,
        Petition { revision, policy, stopped_at }: Petition<'_>,
        (target, inventory): (&Target, &Inventory),
        store: &mut impl HeadStore,
    ) -> Result<Ruling, String> {
        let Revision { id, origin, desired, mask, .. } = revision;
        let (head, blobs) = (store.head(), store.blobs());
        let details = format!("{} {} {policy:?} {}", id.number, head.revision.digest, desired.settings.spares_data);
        let subject = hash([blobs.uid.clone(), origin.inputs.clone(), origin.objects.clone(), details].into_iter());
        self.0.take_if(|known| known.subject != subject);
        let is_covered = |known: &Weighed| match &stopped_at {
            Some(keys) => known.approver.is_none() && keys.is_subset(&known.destroys),
            None => true,
        };
        if let Some(known) = self.0.as_deref().filter(|known| is_covered(known) && !known.is_stale) {
            match &known.approver {
                Some(approver) => return Ok(known.go(approver.clone())),
                None if store.approver(&known.plan.id).is_none() => {
                    return Ok(Ruling::Wait(known.plan.clone().into(), None));
                }
                // The cluster may have changed since the plan was made.
                None => {}
            }
        }

        let goal = (Goal::Deliver(desired), id.start_after(&head.revision));
        let planned = Box::pin(preview(target, goal, inventory.clone(), mask))
            .await
            .map_err(|error| mask.apply(&error.message))?;
        let is_under_way = stopped_at.is_some();
        let destroys = Keys::new(
            planned.destroyed(desired, inventory).into_iter().chain(stopped_at.into_iter().flatten()).collect(),
        );
        let is_needed =
            !destroys.is_empty() || (policy == ApprovalPolicy::Always && !is_under_way && !planned.changes.is_empty());
        // A plan that has come to destroy less is still the one that was approved. Before that it needs a new id,
        // or approving the smaller plan would approve the larger one too.
        let earlier = self
            .0
            .take()
            .filter(|known| store.approver(&known.plan.id).is_some())
            .filter(|known| destroys.is_subset(&known.destroys) && (known.approver.is_none() || !is_under_way));
        let new_id =
            || hash([subject.clone()].into_iter().chain(destroys.iter().map(|key| format!("{} {key}", key.group))));
        let plan = PendingPlan {
            id: earlier.map_or_else(new_id, |known| known.plan.id),
            approval_namespace: Shelf::from(blobs).namespace().to_owned(),
            ..outline(revision, &planned, &destroys)
        };
        let approver = if is_needed { store.approver(&plan.id).map(Some) } else { Some(None) };
        let known = self.0.insert(Box::new(Weighed { subject, destroys, plan, approver, is_stale: false }));
        Ok(match &known.approver {
            Some(approver) => known.go(approver.clone()),
            None => Ruling::Wait(known.plan.clone().into(), packed(planned)),
        })
    }
}

impl Weighed {
    fn go(&self, approver: Option<String>) -> Ruling {
        Ruling::Go { destroys: self.destroys.clone(), approval: approver.map(|by| (self.plan.id.clone(), by)) }
    }
}

fn outline(revision: &Revision, planned: &Preview, destroys: &Keys) -> PendingPlan {
    let counts = Verb::ALL.map(|verb| (verb.word().to_owned(), planned.count(verb) as i64));
    PendingPlan {
        revision: revision.id.number,
        summary: counts.into_iter().filter(|(_, count)| *count > 0).collect(),
        destroys: destroys.iter().take(DESTROYS_LISTED).cloned().collect(),
        source_revision: format!("{:.160}", revision.origin.source_revision),
        inputs: revision.origin.inputs.clone(),
        stored_render: revision.render.clone(),
        ..PendingPlan::default()
    }
}

/// A plan that is too large is kept without its fields.
fn packed(mut planned: Preview) -> Option<Vec<u8>> {
    pack(&planned).ok().filter(|packed| packed.len() <= LARGEST).or_else(|| {
        planned.changes.iter_mut().for_each(|change| (change.before, change.after) = (None, None));
        pack(&planned).ok()
    })
}
