//! How every history ends: faults cease, the cluster converges and stays quiet, and the owners are removed.

use std::collections::BTreeSet;
use std::time::Duration;

use tidewright_engine::{Blocker, Next, Trouble};

use crate::api::{Key, Kind, Object, fields, is_ready, is_terminating};
use crate::checker::{Offence, Verdict, Violation, claims, ensure, entry_of, ever_since, is_marked_by};
use crate::history::{Action, Meddling, OWNERS};
use crate::manifests::{Item, KEYS, payload, stamp_of};
use crate::owner::{Wish, is_deployer, marks_of};
use crate::run::Run;
use crate::world::{FINALIZER, Weather, World};

/// Longer than a poll.
const ROUND: Duration = Duration::from_secs(20);
/// Together longer than the longest backoff.
const ROUNDS: usize = 40;
/// More moves than this in one round are a busy loop.
const MOVES: u32 = 3000;

const TYPE_FINALIZER: &str = "component-operator.cs.sap.com";

fn is_a_components(object: &Object) -> bool {
    claims(object).all(|(_, holder)| holder.is_some_and(|holder| !is_deployer(holder))) && claims(object).count() == 1
}

fn wanted_by(world: &World, owner: usize) -> Option<Vec<Item>> {
    Some(world.aim(owner)?.0.items.iter().map(|(item, _)| item.clone()).collect())
}

fn is_settled(world: &World) -> bool {
    world.owners.iter().all(|owner| {
        !owner.is_busy
            && (owner.governance.request.is_none() || !matches!(owner.wish, Wish::Deliver(_)))
            && matches!((&owner.wish, &owner.standing), (Wish::Nothing, _) | (_, Some((Ok(Next::Settled), _))))
    })
}

/// Revisions that can all be true at once: no object is wanted twice, and no instance without its CRD.
fn reconciled_wishes(world: &World) -> Vec<Action> {
    let mut sets: Vec<_> = (0..OWNERS).filter_map(|owner| Some((owner, wanted_by(world, owner)?))).collect();
    let mut taken = BTreeSet::new();
    sets.iter_mut().for_each(|(_, items)| items.retain(|item| taken.insert(item.key)));
    if !taken.contains(&Key::CRD)
        && let Some((_, items)) =
            sets.iter_mut().find(|(_, items)| items.iter().any(|item| item.key.kind == Kind::Widget))
    {
        items.push(Item::plain(Key::CRD));
    }
    // Others may need it, so it must come back when it is missing.
    let containers = sets.iter_mut().flat_map(|(_, items)| items).filter(|item| item.key.kind.is_container());
    containers.for_each(|item| item.drift = "");
    sets.retain(|(owner, items)| wanted_by(world, *owner).as_ref() != Some(items));
    sets.into_iter().map(|(owner, items)| Action::Publish { owner, items }).collect()
}

/// What a person would do on reading why an owner waits. Fails if the reason is untrue.
fn remedies(world: &World, owner: usize) -> Result<Vec<Action>, Violation> {
    if world.owners[owner].head.course.pending_plan.is_some() {
        return Ok(vec![Action::Approve(owner)]);
    }
    let Some((Ok(Next::Wait(wait) | Next::Refused(wait)), began)) = &world.owners[owner].standing else {
        return Ok(Vec::new());
    };
    let mut items = wanted_by(world, owner).unwrap_or_default();
    let mut actions = Vec::new();
    let is_wanted = |key| (0..OWNERS).filter_map(|owner| wanted_by(world, owner)).flatten().any(|item| item.key == key);
    // These tell of a request that failed, and are tried again. One that lasts keeps the owner from converging.
    let is_passing =
        |it: &&Blocker| ["cannot roll back", "no plan can be made"].iter().any(|start| it.detail.starts_with(start));
    for Blocker { key, detail, trouble } in wait.on.iter().filter(|it| !is_passing(it)) {
        let is_named = |known: &Key| {
            key.as_ref().is_some_and(|key| {
                (known.kind.name(), known.namespace, known.name)
                    == (&key.kind, key.namespace.as_deref().unwrap_or(""), &key.name)
            })
        };
        let key = KEYS.into_iter().find(is_named).filter(|_| !detail.is_empty());
        let key =
            key.ok_or(Violation { offence: Offence::WrongReason, detail: format!("owner {owner} says only: {wait}") })?;
        match (trouble, items.iter_mut().find(|item| item.key == key)) {
            (Trouble::Conflict, _) if detail.contains("cannot be purged") => {
                actions.push(Action::Meddle(key, Meddling::Delete))
            }
            (Trouble::Conflict, Some(item)) => {
                let is_free = ever_since(&world.store, *began, key, |object| {
                    claims(object).all(|(_, holder)| holder == Some(owner))
                });
                ensure(
                    !is_free || item.adoption == "never" || detail.contains("backoff"),
                    Offence::WrongReason,
                    || format!("owner {owner} says: {wait}"),
                )?;
                item.adoption = "always";
            }
            (Trouble::Failed, _) if detail.contains("immutable") => actions.push(Action::Meddle(key, Meddling::Delete)),
            // It is for an owner that is out of reach to lift, or for the one that an earlier stranger took it from.
            (Trouble::None, _)
                if detail.contains(TYPE_FINALIZER)
                    && world.store.objects.get(&key).is_some_and(|crd| !is_a_components(crd)) =>
            {
                actions.push(Action::Meddle(key, Meddling::LiftFinalizer(TYPE_FINALIZER)));
            }
            (Trouble::Guarded, _) => {
                let in_the_way = world
                    .keys_of(Kind::Widget)
                    .into_iter()
                    .filter(|key| !is_wanted(*key) && detail.contains(&format!("{}/{}", key.namespace, key.name)));
                actions.extend(in_the_way.map(|key| Action::Meddle(key, Meddling::Delete)));
            }
            _ => {}
        }
    }
    if wanted_by(world, owner).is_some_and(|before| before != items) {
        actions.push(Action::Publish { owner, items });
    }
    Ok(actions)
}

/// Such as a former owner of another kind, whose annotation an adoption leaves in place.
fn another_asks_to_keep(owner: usize, object: &serde_json::Value) -> bool {
    let policy = object["metadata"]["annotations"]["component-operator.cs.sap.com/delete-policy"].as_str();
    let mut others = fields::managers(object).into_iter().filter(|it| it.name != marks_of(owner).scheme.field_manager);
    policy.is_some_and(|policy| policy.starts_with("orphan"))
        && others.any(|manager| manager.paths.iter().any(|path| path.ends_with("/delete-policy")))
}

fn check_converged(world: &World, owner: usize) -> Verdict {
    let Some((revision, spares_data)) = world.aim(owner) else { return Ok(()) };
    let stored = &world.owners[owner].stored;
    let is_exact = KEYS.into_iter().all(|key| entry_of(stored, key).is_some() == revision.find(key).is_some());
    ensure(is_exact, Offence::DidNotConverge, || {
        format!("owner {owner} is settled, and its inventory is not what it wants")
    })?;
    for (item, stamp) in &revision.items {
        let (key, once) = (item.key, item.reconcile == "once");
        let object = world.store.objects.get(&key);
        let is_as_wanted = match object.filter(|object| is_marked_by(owner, object)) {
            held if item.purged => once || held.is_none_or(|object| another_asks_to_keep(owner, object)),
            _ if !item.drift.is_empty() => true,
            Some(_) if spares_data && key == Key::CRD => true,
            // A Job that has finished is no longer followed, and a `once` member that was purged stays so.
            None => {
                (key.kind == Kind::Job && entry_of(stored, key).unwrap().finished)
                    || (once && entry_of(stored, key).unwrap().is_purged())
            }
            Some(object) => {
                let content = payload(key, object);
                let mut own_fields = fields::managers(object)
                    .into_iter()
                    .filter(|manager| manager.name == marks_of(owner).scheme.field_manager);
                let has_extra = match item.extra {
                    true => content["extra"].is_string(),
                    false => own_fields.any(|manager| manager.paths.iter().any(|path| path.ends_with("f:extra"))),
                };
                let matches = stamp_of(object) == Some(*stamp)
                    && content["value"].as_str() == Some(&item.value.to_string())
                    && has_extra == item.extra;
                is_ready(key, object) && !is_terminating(object) && (once || matches)
            }
        };
        ensure(is_as_wanted, Offence::DidNotConverge, || {
            format!(
                "owner {owner} is settled and wants {item:?}, but it is {}",
                object.map_or("missing".to_owned(), |object| object.to_string())
            )
        })?;
    }
    Ok(())
}

impl Run {
    async fn settle(&mut self, is_done: impl Fn(&World) -> Verdict) -> Verdict {
        for _ in 0..ROUNDS {
            let started = tokio::time::Instant::now();
            if self.advance(MOVES, ROUND, |world| is_settled(world) && is_done(world).is_ok()).await? {
                return Ok(());
            }
            ensure(started.elapsed() >= ROUND, Offence::NotQuiet, || "the operator is in a busy loop".to_owned())?;
            for owner in 0..OWNERS {
                let actions = remedies(&self.world.lock(), owner)?;
                actions.iter().for_each(|action| self.act(action));
            }
            // A rollback that was still on its way may have changed what is wanted.
            let revisions = reconciled_wishes(&self.world.lock());
            revisions.iter().for_each(|action| self.act(action));
        }
        let world = self.world.lock();
        let standings: Vec<_> = world.owners.iter().map(|owner| &owner.standing).collect();
        ensure(is_settled(&world), Offence::DidNotConverge, || format!("the owners stand at {standings:?}"))?;
        is_done(&world)
    }

    /// Returns the members, without what differs from run to run.
    pub async fn converge(&mut self) -> Result<Vec<String>, Violation> {
        self.world.lock().weather = Weather::default();
        for rule in self.world.lock().owners.iter_mut().filter_map(|owner| owner.governance.rule.as_mut()) {
            rule.goes_back_by_itself = false;
        }
        KEYS.into_iter().for_each(|key| self.world.lock().meddle(key, Meddling::LiftFinalizer(FINALIZER)));
        let revisions = reconciled_wishes(&self.world.lock());
        revisions.iter().for_each(|action| self.act(action));
        self.settle(|world| (0..OWNERS).try_for_each(|owner| check_converged(world, owner))).await?;
        let world = self.world.lock();
        let describe = |key: Key| {
            let object = world.store.objects.get(&key)?;
            Some(format!("{key:?} {} {:?}", payload(key, object), claims(object).collect::<Vec<_>>()))
        };
        Ok(KEYS.into_iter().filter_map(describe).collect())
    }

    async fn idle(&mut self, seconds: u64) -> Verdict {
        self.advance(MOVES, Duration::from_secs(seconds), |_| false).await.map(drop)
    }

    /// Nothing is asked while nothing happens, and neither a check of all members nor a restart writes anything.
    pub async fn stay_quiet(&mut self) -> Verdict {
        // The first check may still take back what `kubectl` added, and a backoff may still run out.
        self.act(&Action::Recheck);
        self.idle(340).await?;
        self.settle(|world| (0..OWNERS).try_for_each(|owner| check_converged(world, owner))).await?;
        self.world.lock().note(|| "All is settled".to_owned());
        let before = self.world.lock().counts;
        self.idle(120).await?;
        ensure(self.world.lock().counts == before, Offence::NotQuiet, || "a settled owner made a request".to_owned())?;
        self.act(&Action::Recheck);
        self.idle(20).await?;
        ensure(self.world.lock().counts.writes == before.writes, Offence::NotQuiet, || {
            "another pass wrote".to_owned()
        })?;
        self.restart().await;
        self.idle(20).await?;
        ensure(self.world.lock().counts.writes == before.writes, Offence::NotQuiet, || "a restart wrote".to_owned())
    }

    pub async fn remove_all(&mut self) -> Verdict {
        (0..OWNERS).for_each(|owner| self.act(&Action::Remove { owner, keep_all: false }));
        self.settle(|_| Ok(())).await
    }
}
