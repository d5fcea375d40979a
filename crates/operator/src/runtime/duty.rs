//! Runs a controller on those objects that are this instance's, and accounts for its work.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use super::gaps;
use super::{Controller, Name, Queue, Store, Waker};
use crate::metrics::{self, Load, Managed, Running, Standing};
use crate::{Role, Scope};

/// Never returns. Dropping the future ends all passes. `concurrency` holds unless `scope` names one for the kind.
pub async fn serve<K: Managed>(
    (scope, concurrency): (&Scope, usize),
    store: &Arc<Store<K>>,
    queue: Arc<Queue>,
    controller: impl Controller,
) {
    let (scope, store) = (scope.clone(), store.clone());
    let concurrency = scope.concurrency.get(&K::ROLE).copied().unwrap_or(concurrency);
    let duty = Arc::new(Duty { scope, store, queue: queue.clone(), one_left: Notify::new() });
    let weak = Arc::downgrade(&duty);
    if duty.scope.runs(K::ROLE) {
        metrics::enlist(weak.clone());
    }
    if let Some(scope) = Some(duty.scope.clone()).filter(|scope| scope.shard.is_some()) {
        duty.store.listen(move |object| {
            if let Some(duty) = weak.upgrade().filter(|_| !scope.selects(K::ROLE, object)) {
                duty.one_left.notify_waiters();
                duty.queue.wake(&Name::of(object));
            }
        });
    }
    queue.run(OnDuty(duty, controller), concurrency).await;
}

struct Duty<K> {
    scope: Scope,
    store: Arc<Store<K>>,
    queue: Arc<Queue>,
    /// Some object of another shard has changed, perhaps by moving there.
    one_left: Notify,
}

impl<K: Managed> Duty<K> {
    /// An object that is gone is everybody's, so that what it left behind is tidied up.
    async fn until_not_ours(&self, name: &Name) {
        loop {
            let changed = self.one_left.notified();
            let is_ours = self.store.peek(name).is_none_or(|object| self.scope.selects(K::ROLE, &*object));
            if !is_ours || !self.scope.runs(K::ROLE) {
                return;
            }
            changed.await;
        }
    }
}

impl<K: Managed> Running for Duty<K> {
    fn role(&self) -> Role {
        K::ROLE
    }

    fn load(&self) -> Load {
        self.queue.load()
    }

    fn kind(&self) -> (&str, &str) {
        (&self.store.resource.kind.group, &self.store.resource.kind.kind)
    }

    fn standings(&self) -> Vec<(Name, Standing)> {
        let ours = self.store.all().into_iter().filter(|object| self.scope.selects(K::ROLE, &**object));
        ours.filter_map(|object| Some((Name::of(&*object), object.standing()?))).collect()
    }
}

struct OnDuty<K, C>(Arc<Duty<K>>, C);

impl<K: Managed, C: Controller> Controller for OnDuty<K, C> {
    type Memory = C::Memory;

    async fn pass(&self, waker: &Waker, memory: &mut Option<C::Memory>) -> Option<Duration> {
        gaps::until_closed().await;
        let (Self(duty, controller), started) = (self, Instant::now());
        let finished = tokio::select! {
            biased;
            () = duty.until_not_ours(waker.name()) => None,
            again_after = controller.pass(waker, memory) => Some(again_after),
        };
        let Some(again_after) = finished else {
            *memory = None;
            return None;
        };
        let standing = duty.store.peek(waker.name()).and_then(|object| object.standing());
        metrics::pass_ended(K::ROLE, standing, again_after.is_some(), started.elapsed());
        again_after
    }
}
