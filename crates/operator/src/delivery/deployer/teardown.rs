//! Removes or releases a deployer's members, then its watches, then lets the deployer go.

use std::collections::BTreeSet;
use std::time::Duration;

use k8s_openapi::api::core::v1::ObjectReference;
use tidewright_api::delivery::DeletionPolicy;
use tidewright_cluster::{ApiError, Delivery};
use tidewright_engine::{DeletePolicy, Entry, Goal, Inventory, Next, ObjectKey, Trouble, Wait};

use super::ledger::{Books, account_name, missing_account};
use super::recover::Extent;
use super::report::{self, BETWEEN_PROGRESS_WRITES};
use super::{Deploys, Intent, Memory, PRUNE_FINALIZER, WATCH_FINALIZER, own_namespace, resume, target};
use crate::delivery::attempt::{Attempt, Setback, reason};
use crate::delivery::link::{Pass, Passed, TOOLKIT};
use crate::runtime::{Event, Waker, sooner};

/// More would not fit into a condition.
const NAMED_IN_FULL: usize = 100;
/// In bytes, beside a first name. An event's message ends at 1,024.
const NAMES_IN_AN_EVENT: usize = 400;

pub async fn tear_down<K: Deploys>(pass: &mut Pass<'_, K>, memory: &mut Memory) -> Passed {
    if pass.object.is_suspended() {
        return Ok(None);
    }
    if pass.status.handle.has_finalizer(PRUNE_FINALIZER) {
        if let Some(passed) = prune(pass, memory).await.transpose() {
            return passed;
        }
        pass.status.handle.remove_finalizer(PRUNE_FINALIZER).await?;
    }
    *memory = Memory::default();
    pass.status.handle.remove_finalizer(WATCH_FINALIZER).await.map(|()| None)
}

/// `None` once nothing is left to do for the members, else when to pass again.
async fn prune<K: Deploys>(pass: &mut Pass<'_, K>, memory: &mut Memory) -> Result<Option<Option<Duration>>, ApiError> {
    let (reader, intent, idle) = (pass.reader, pass.object.intent(), Attempt::<()>::default());
    let resumed = resume(pass, &intent, &mut memory.delivery).await;
    let books = Books { context: reader.context, intent: &intent, status: &mut pass.status, has_account: None };
    let mut teardown = Teardown { books, waker: reader.waker };
    let delivery = match resumed {
        Ok(delivery) => delivery,
        Err(cause) => {
            let setback = match teardown.books.account_exists().await? {
                true => Some(Setback::polled(reason::DELETION, cause)),
                false => {
                    teardown
                        .without_account(Some(format!("any among {}", Extent::recorded(pass.object, &intent))))
                        .await?
                }
            };
            let Some(setback) = setback else { return Ok(None) };
            return pass.finish(Err(setback), &idle).await.map(Some);
        }
    };
    if memory.deleting_by.replace(intent.deletion_policy) != Some(intent.deletion_policy) {
        teardown.drop_former_orphan_policy(delivery).await;
        delivery.start_afresh();
    }
    let settings = intent.bare_settings();
    let goal =
        Goal::Remove { settings: &settings, last: None, keep_all: intent.deletion_policy == DeletionPolicy::Orphan };
    let Some((setback, wake_after)) = teardown.advance(delivery, goal).await? else { return Ok(None) };
    Ok(Some(sooner(wake_after, report::finish(pass, delivery, Err(setback), &idle).await?)))
}

struct Teardown<'a, 'pass, K: Deploys> {
    books: Books<'a, 'pass, K>,
    waker: &'a Waker,
}

impl<K: Deploys> Teardown<'_, '_, K> {
    /// What the deletion waits for, if anything, and when the engine wants to look again.
    async fn advance(
        &mut self,
        delivery: &mut Delivery,
        goal: Goal<'_>,
    ) -> Result<Option<(Setback, Option<Duration>)>, ApiError> {
        let intent = self.books.intent;
        if delivery.inventory().is_empty() {
            return Ok(None);
        }
        if !self.books.account_exists().await? {
            self.forget_the_absent(delivery, |_| true).await;
            if delivery.inventory().is_empty() {
                return Ok(None);
            }
            return Ok(self
                .without_account(outside(delivery.inventory(), intent))
                .await?
                .map(|setback| (setback, None)));
        }
        let target = target(self.books.context, intent);
        loop {
            let report = delivery.pass(&target, goal, &mut self.books).await?;
            let (Next::Wait(wait) | Next::Refused(wait)) = report.next else { return Ok(None) };
            let forbidden = wait.on.iter().filter(|blocker| blocker.trouble == Trouble::Forbidden);
            let forbidden: BTreeSet<_> = forbidden.filter_map(|blocker| blocker.key.as_ref()).collect();
            if !forbidden.is_empty() {
                if self.forget_the_absent(delivery, |key| forbidden.contains(key)).await {
                    continue;
                }
                // Its bindings have gone with the Namespace, and nobody can bring them back.
                if self.is_namespace_terminating().await? {
                    let cause = format!("{} has lost its rights", account_name(intent));
                    self.abandon(&cause, outside(delivery.inventory(), intent), true);
                    return Ok(None);
                }
            }
            return Ok(Some((setback(&wait, &forbidden, intent), report.wake_after)));
        }
    }

    /// The members as the operator sees them, or `None` if it cannot.
    async fn survey(&self, inventory: &Inventory) -> Option<Inventory> {
        let Books { context, intent, .. } = self.books;
        Extent::of(inventory).labelled(&target(context, intent), &intent.bare_settings().marks).await.ok()
    }

    /// Drops those of the suspects whose object is gone or no longer ours, which the account may be unable to see.
    /// Returns whether there were any.
    async fn forget_the_absent(&self, delivery: &mut Delivery, is_suspect: impl Fn(&ObjectKey) -> bool) -> bool {
        let suspects: Inventory = delivery.inventory().iter().filter(|entry| is_suspect(&entry.key)).cloned().collect();
        let Some(present) = self.survey(&suspects).await else { return false };
        let remains = |entry: &&Entry| suspects.get(&entry.key).is_none() || present.get(&entry.key).is_some();
        let remaining: Inventory = delivery.inventory().iter().filter(remains).cloned().collect();
        let is_smaller = remaining.len() < delivery.inventory().len();
        if is_smaller {
            *delivery.inventory_mut() = remaining;
        }
        is_smaller
    }

    /// The inventory may date from a time when the policy was Orphan. Only a member's own annotation counts now.
    async fn drop_former_orphan_policy(&self, delivery: &mut Delivery) {
        let is_kept = |entry: &Entry| entry.delete_policy == DeletePolicy::OrphanOnDelete;
        if self.books.intent.deletion_policy == DeletionPolicy::Orphan || !delivery.inventory().iter().any(is_kept) {
            return;
        }
        let Some(present) = self.survey(delivery.inventory()).await else { return };
        let corrected = delivery.inventory().iter().map(|entry| match present.get(&entry.key) {
            Some(found) if is_kept(entry) => Entry { delete_policy: found.delete_policy, ..entry.clone() },
            _ => entry.clone(),
        });
        *delivery.inventory_mut() = corrected.collect();
    }

    async fn without_account(&mut self, left: Option<String>) -> Result<Option<Setback>, ApiError> {
        let (intent, is_terminating) = (self.books.intent, self.is_namespace_terminating().await?);
        let cause = missing_account(intent);
        if intent.deletion_policy == DeletionPolicy::Orphan && !is_terminating {
            let message = format!("{cause}, so the objects cannot be released; create it again to finish the deletion");
            return Ok(Some(Setback::polled(reason::DELETION, message)));
        }
        self.abandon(&cause, left, is_terminating);
        Ok(None)
    }

    async fn is_namespace_terminating(&self) -> Result<bool, ApiError> {
        if self.books.intent.namespace.is_none() {
            return Ok(false);
        }
        Ok(own_namespace(self.books.context, self.books.intent).await?["metadata"]["deletionTimestamp"].is_string())
    }

    fn abandon(&mut self, cause: &str, left: Option<String>, is_terminating: bool) {
        let names: Vec<_> = left.iter().flat_map(|left| left.split(", ")).collect();
        let mut length = 0;
        let fits = |_: &&str, next: &&str| {
            length = if length + next.len() < NAMES_IN_AN_EVENT { length + next.len() + 2 } else { 0 };
            length > 0
        };
        names.chunk_by(fits).for_each(|some| self.announce_orphans(cause, &some.join(", "), is_terminating));
    }

    fn announce_orphans(&mut self, cause: &str, left: &str, is_terminating: bool) {
        let message = format!("{cause}, so these objects are orphaned: {left}");
        self.books.status.journal.tell(true, reason::DELETION, &message);
        // A terminating Namespace takes no events. Those about the Namespace itself are kept elsewhere.
        if is_terminating {
            let about = ObjectReference {
                api_version: Some("v1".into()),
                kind: Some("Namespace".into()),
                name: self.books.intent.namespace.clone(),
                ..ObjectReference::default()
            };
            let message = format!("NamespacedDeployer {}: {message}", self.waker.name());
            let reason = reason::DELETION.to_owned();
            let event =
                Event { about, source: TOOLKIT, is_warning: true, reason, message, annotations: Default::default() };
            self.books.context.events.send(&self.books.context.cluster.client, event);
        }
    }
}

fn setback(wait: &Wait, forbidden: &BTreeSet<&ObjectKey>, intent: &Intent) -> Setback {
    match wait.on.iter().find(|blocker| blocker.trouble == Trouble::Forbidden) {
        Some(first) => {
            let who = if intent.namespace.is_some() { account_name(intent) } else { "the operator".to_owned() };
            let verb = if intent.deletion_policy == DeletionPolicy::Orphan { "release" } else { "delete" };
            Setback::new(
                reason::DELETION,
                format!("{who} may not {verb} {}: {first}", names(forbidden.iter().copied(), NAMED_IN_FULL)),
            )
        }
        None if wait.trouble() == Trouble::None => {
            Setback::new(reason::DELETING, wait).with_patience(BETWEEN_PROGRESS_WRITES)
        }
        None => Setback::new(reason::DELETION, wait),
    }
}

/// Names the members that the garbage collector will not remove with their deployer.
fn outside(inventory: &Inventory, intent: &Intent) -> Option<String> {
    let stays = |entry: &&Entry| {
        entry.key.namespace.as_deref() != intent.namespace.as_deref() || entry.delete_policy.keeps_when_owner_goes()
    };
    Some(names(inventory.iter().filter(stays).map(|entry| &entry.key), usize::MAX)).filter(|it| !it.is_empty())
}

fn names<'a>(keys: impl Iterator<Item = &'a ObjectKey>, most: usize) -> String {
    let name = |key: &ObjectKey| match &key.namespace {
        Some(namespace) => format!("{} {namespace}/{}", key.group_kind(), key.name),
        None => format!("{} {}", key.group_kind(), key.name),
    };
    let mut names = Vec::from_iter(keys.map(name).collect::<BTreeSet<_>>());
    if let more @ 1.. = names.len().saturating_sub(most) {
        names.splice(most.., [format!("and {more} more")]);
    }
    names.join(", ")
}
