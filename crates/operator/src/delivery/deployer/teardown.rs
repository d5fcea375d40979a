//! Removes or releases a deployer's members, then its watches, then lets the deployer go.

use std::collections::BTreeSet;
use std::time::Duration;

use k8s_openapi::api::core::v1::ObjectReference;
use tidewright_api::delivery::DeletionPolicy;
use tidewright_cluster::ApiError;
use tidewright_engine::{DeletePolicy, Entry, Inventory, ObjectKey, Trouble, Wait};
use tidewright_owner::{Driver, StoreError, Wish};

use super::head::{DeployerHead, Deploys, PRUNE_FINALIZER, WATCH_FINALIZER, account_name, missing_account};
use super::memory::{Memory, open};
use super::recover::Extent;
use super::{Intent, report};
use crate::delivery::attempt::{Attempt, Setback, reason};
use crate::delivery::link::{Pass, TOOLKIT};
use crate::runtime::{Event, Waker, sooner};

/// More would not fit into a condition.
const NAMED_IN_FULL: usize = 100;
/// In bytes, beside a first name. An event's message ends at 1,024.
const NAMES_IN_AN_EVENT: usize = 400;

pub async fn tear_down<K: Deploys>(
    pass: &mut Pass<'_, K>,
    memory: &mut Memory,
) -> Result<Option<Duration>, StoreError> {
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
    Ok(pass.status.handle.remove_finalizer(WATCH_FINALIZER).await.map(|()| None)?)
}

/// `None` once nothing is left to do for the members, else when to pass again.
async fn prune<K: Deploys>(
    pass: &mut Pass<'_, K>,
    memory: &mut Memory,
) -> Result<Option<Option<Duration>>, StoreError> {
    let (object, intent, idle) = (pass.object, pass.object.intent(), Attempt::<()>::default());
    let opened = open(pass, &intent, &mut memory.driver).await?;
    let mut teardown = Teardown { waker: pass.reader.waker, head: DeployerHead::of(pass, &intent) };
    let driver = match opened {
        Ok(driver) => driver,
        Err(cause) => {
            let setback = match teardown.head.account_exists().await? {
                true => Some(Setback::polled(reason::DELETION, cause)),
                false => {
                    teardown.without_account(Some(format!("any among {}", Extent::recorded(object, &intent)))).await?
                }
            };
            let Some(setback) = setback else { return Ok(None) };
            return Ok(Some(pass.finish(Err(setback), &idle).await?));
        }
    };
    if memory.deleting_by.replace(intent.deletion_policy) != Some(intent.deletion_policy) {
        teardown.drop_former_orphan_policy(driver).await;
    }
    let settings = intent.bare_settings();
    let wish =
        Wish::Remove { settings: &settings, last: None, keep_all: intent.deletion_policy == DeletionPolicy::Orphan };
    let Some((setback, wake_after)) = teardown.advance(driver, wish).await? else {
        return driver.vacate(&mut teardown.head, false).await.map(|()| None);
    };
    Ok(Some(sooner(wake_after, report::finish(pass, &intent, driver, Err(setback), &idle).await?)))
}

struct Teardown<'a, 'pass, K: Deploys> {
    head: DeployerHead<'a, 'pass, K>,
    waker: &'a Waker,
}

impl<K: Deploys> Teardown<'_, '_, K> {
    /// What the deletion waits for, if anything, and when the engine wants to look again.
    async fn advance(
        &mut self,
        driver: &mut Driver,
        wish: Wish<'_>,
    ) -> Result<Option<(Setback, Option<Duration>)>, StoreError> {
        let intent = self.head.intent;
        if driver.inventory().is_empty() {
            return Ok(None);
        }
        if !self.head.account_exists().await? {
            self.forget_the_absent(driver, |_| true).await;
            if driver.inventory().is_empty() {
                return Ok(None);
            }
            return Ok(self.without_account(outside(driver.inventory(), intent)).await?.map(|setback| (setback, None)));
        }
        let target = intent.target(&self.head.context.cluster);
        loop {
            let report = driver.step(&target, wish, &mut self.head, async { None }).await?.report;
            let Some((wait, wake_after)) = report.as_ref().and_then(|it| Some((it.next.wait()?, it.wake_after))) else {
                return Ok(None);
            };
            let forbidden = wait.on.iter().filter(|blocker| blocker.trouble == Trouble::Forbidden);
            let forbidden: BTreeSet<_> = forbidden.filter_map(|blocker| blocker.key.as_ref()).collect();
            if !forbidden.is_empty() {
                if self.forget_the_absent(driver, |key| forbidden.contains(key)).await {
                    continue;
                }
                // Its bindings have gone with the Namespace, and nobody can bring them back.
                if self.is_namespace_terminating().await? {
                    let cause = format!("{} has lost its rights", account_name(intent));
                    self.abandon(&cause, outside(driver.inventory(), intent), true);
                    return Ok(None);
                }
            }
            return Ok(Some((setback(wait, &forbidden, intent), wake_after)));
        }
    }

    /// The members as the operator sees them, or `None` if it cannot.
    async fn survey(&self, inventory: &Inventory) -> Option<Inventory> {
        let DeployerHead { context, intent, .. } = self.head;
        Extent::of(inventory).labelled(&intent.target(&context.cluster), &intent.bare_settings().marks).await.ok()
    }

    /// Drops those of the suspects whose object is gone or no longer ours, which the account may be unable to see.
    /// Returns whether there were any.
    async fn forget_the_absent(&self, driver: &mut Driver, is_suspect: impl Fn(&ObjectKey) -> bool) -> bool {
        let suspects: Inventory = driver.inventory().iter().filter(|entry| is_suspect(&entry.key)).cloned().collect();
        let Some(present) = self.survey(&suspects).await else { return false };
        let absent = suspects.iter().filter(|entry| present.get(&entry.key).is_none());
        absent.map(|entry| driver.inventory_mut().remove(&entry.key)).count() > 0
    }

    /// The inventory may date from a time when the policy was Orphan. Only a member's own annotation counts now.
    async fn drop_former_orphan_policy(&self, driver: &mut Driver) {
        let is_kept = |entry: &Entry| entry.delete_policy == DeletePolicy::OrphanOnDelete;
        if self.head.intent.deletion_policy == DeletionPolicy::Orphan || !driver.inventory().iter().any(is_kept) {
            return;
        }
        let Some(present) = self.survey(driver.inventory()).await else { return };
        for found in present.iter() {
            if driver.inventory().get(&found.key).is_some_and(is_kept) {
                driver.inventory_mut().edit(&found.key, |entry| entry.delete_policy = found.delete_policy);
            }
        }
    }

    async fn without_account(&mut self, left: Option<String>) -> Result<Option<Setback>, ApiError> {
        let (intent, is_terminating) = (self.head.intent, self.is_namespace_terminating().await?);
        let cause = missing_account(intent);
        if intent.deletion_policy == DeletionPolicy::Orphan && !is_terminating {
            let message = format!("{cause}, so the objects cannot be released; create it again to finish the deletion");
            return Ok(Some(Setback::polled(reason::DELETION, message)));
        }
        self.abandon(&cause, left, is_terminating);
        Ok(None)
    }

    async fn is_namespace_terminating(&self) -> Result<bool, ApiError> {
        if self.head.intent.namespace.is_none() {
            return Ok(false);
        }
        Ok(self.head.intent.own_namespace(&self.head.context.cluster).await?["metadata"]["deletionTimestamp"]
            .is_string())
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
        self.head.status.journal.tell(true, reason::DELETION, &message);
        // A terminating Namespace takes no events. Those about the Namespace itself are kept elsewhere.
        if is_terminating {
            let about = ObjectReference {
                api_version: Some("v1".into()),
                kind: Some("Namespace".into()),
                name: self.head.intent.namespace.clone(),
                ..ObjectReference::default()
            };
            let message = format!("NamespacedDeployer {}: {message}", self.waker.name());
            let reason = reason::DELETION.to_owned();
            let event =
                Event { about, source: TOOLKIT, is_warning: true, reason, message, annotations: Default::default() };
            self.head.context.events.send(&self.head.context.cluster.client, event);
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
        None if wait.trouble() == Trouble::None => Setback::new(reason::DELETING, wait),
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
