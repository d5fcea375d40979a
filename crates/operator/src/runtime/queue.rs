//! Runs the passes of one controller. One object never has two passes at once, and waiting holds no worker.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::Name;
use super::schedule::{LONGEST_SLEEP, Schedule};
use crate::metrics::Load;

const AFTER_A_PANIC: Duration = Duration::from_secs(60);

pub trait Controller: Send + Sync + 'static {
    /// What is remembered of one object between passes. It must be possible to carry on without it.
    type Memory: Send + 'static;

    /// Returns when to pass again if nothing wakes the object first. Leaves `memory` empty once the object is gone.
    fn pass(&self, waker: &Waker, memory: &mut Option<Self::Memory>) -> impl Future<Output = Option<Duration>> + Send;
}

/// Asks for another pass over one object.
#[derive(Clone)]
pub struct Waker(Arc<(Weak<Queue>, Name)>);

/// Does not keep the object's waker alive, so that interest in something ends with the object.
pub(super) struct WeakWaker(Weak<(Weak<Queue>, Name)>);

impl Waker {
    pub fn name(&self) -> &Name {
        &self.0.1
    }

    pub fn wake(&self) {
        if let Some(queue) = self.0.0.upgrade() {
            queue.wake(self.name());
        }
    }

    /// How many objects of this kind wait for their turn.
    pub fn backlog(&self) -> usize {
        self.0.0.upgrade().map_or(0, |queue| queue.schedule.lock().waiting())
    }

    pub(super) fn id(&self) -> usize {
        Arc::as_ptr(&self.0) as usize
    }

    pub(super) fn downgrade(&self) -> WeakWaker {
        WeakWaker(Arc::downgrade(&self.0))
    }
}

impl WeakWaker {
    pub fn upgrade(&self) -> Option<Waker> {
        self.0.upgrade().map(Waker)
    }
}

#[derive(Default)]
pub struct Queue {
    schedule: Mutex<Schedule>,
    changed: Notify,
}

impl Queue {
    pub fn wake(&self, name: &Name) {
        self.schedule.lock().wake(name, Instant::now());
        self.changed.notify_one();
    }

    pub fn load(&self) -> Load {
        self.schedule.lock().load()
    }

    /// `concurrency` is for one namespace. All together get twice that.
    ///
    /// Never returns. Dropping the future ends all passes. Controllers come here through [`super::serve`].
    pub async fn run<C: Controller>(self: Arc<Self>, controller: C, concurrency: usize) {
        let controller = Arc::new(controller);
        let memories = Arc::new(Mutex::new(HashMap::<Name, (Waker, Box<Option<C::Memory>>)>::new()));
        let mut passes = JoinSet::new();
        loop {
            let name = self.next(concurrency.max(1).saturating_mul(2)).await;
            while passes.try_join_next().is_some() {}
            let (queue, controller, memories) = (self.clone(), controller.clone(), memories.clone());
            passes.spawn(async move {
                let known = memories.lock().remove(&name);
                let new = || (Waker(Arc::new((Arc::downgrade(&queue), name.clone()))), Box::new(None));
                let (waker, mut memory) = known.unwrap_or_else(new);
                let pass = AssertUnwindSafe(Box::pin(controller.pass(&waker, &mut memory))).catch_unwind();
                let ended = tidewright_budget::as_tenant(name.namespace.clone(), pass).await;
                let again_after = ended.unwrap_or_else(|_| {
                    tracing::error!(%name, "a pass panicked; carrying on from what is stored");
                    *memory = None;
                    Some(AFTER_A_PANIC)
                });
                if memory.is_some() {
                    memories.lock().insert(name.clone(), (waker, memory));
                }
                queue.schedule.lock().finish(&name, again_after, Instant::now());
                queue.changed.notify_one();
            });
        }
    }

    async fn next(&self, places: usize) -> Name {
        loop {
            let due = {
                let (mut schedule, now) = (self.schedule.lock(), Instant::now());
                if let Some(name) = schedule.next(now, places) {
                    return name;
                }
                schedule.next_due().unwrap_or(now + LONGEST_SLEEP)
            };
            tokio::select! {
                () = self.changed.notified() => {}
                () = sleep_until(due) => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;

    /// Notes who has begun. Passes in a namespace that starts with `slow` take a minute.
    struct Sleeper(Arc<Mutex<Vec<Name>>>);

    impl Controller for Sleeper {
        type Memory = ();

        async fn pass(&self, waker: &Waker, _: &mut Option<()>) -> Option<Duration> {
            self.0.lock().push(waker.name().clone());
            sleep(Duration::from_secs(if waker.name().namespace.starts_with("slow") { 60 } else { 0 })).await;
            None
        }
    }

    #[tokio::test(start_paused = true)]
    async fn slow_passes_stay_bounded_and_two_namespaces_of_them_hold_up_no_other() {
        let (queue, begun) = (Arc::new(Queue::default()), Arc::new(Mutex::new(Vec::new())));
        tokio::spawn(queue.clone().run(Sleeper(begun.clone()), 2));
        let begun_after = async |namespaces: &[&str], seconds| {
            for (namespace, number) in namespaces.iter().flat_map(|it| (0..10).map(move |number| (it, number))) {
                queue.wake(&Name::new(namespace, &number.to_string()));
            }
            sleep(Duration::from_secs(seconds)).await;
            begun.lock().len()
        };
        assert_eq!(begun_after(&["slow-a"], 1).await, 2);
        assert_eq!(begun_after(&["quick"], 1).await, 12);
        assert_eq!(begun_after(&["slow-b"], 1).await, 13);
        assert_eq!(begun_after(&["quick"], 1).await, 23);
        assert_eq!(begun_after(&["slow-c", "slow-d"], 30).await, 24);
        assert_eq!(begun_after(&[], 3600).await, 60);
    }
}
