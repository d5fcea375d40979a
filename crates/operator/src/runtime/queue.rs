//! Decides which object is worked on next. One object never has two passes at once, and waiting holds no worker.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout};

use super::Name;

/// A pass that takes longer gives up its place and goes on beside the others, so that slow ones cannot starve the rest.
const PLACE_HELD_FOR: Duration = Duration::from_secs(3);
const AFTER_A_PANIC: Duration = Duration::from_secs(60);
const LONGEST_SLEEP: Duration = Duration::from_secs(24 * 3600);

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
        self.0.0.upgrade().map_or(0, |queue| queue.state.lock().ready.len())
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
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    slots: HashMap<Name, Slot>,
    ready: VecDeque<Name>,
    timers: BTreeSet<(Instant, Name)>,
    turn: usize,
    /// When an object was last taken from `ready`, or joined it while it was empty.
    moved_at: Option<Instant>,
}

pub struct Load {
    pub waiting: usize,
    pub running: usize,
    /// For how long objects have waited without any getting its turn.
    pub standstill: Duration,
}

#[derive(Default)]
struct Slot {
    /// In `ready`, or due to go there when the running pass ends.
    woken: bool,
    running: bool,
    due: Option<Instant>,
}

impl State {
    fn wake(&mut self, name: &Name) {
        let slot = self.slots.entry(name.clone()).or_default();
        if let Some(due) = slot.due.take() {
            self.timers.remove(&(due, name.clone()));
        }
        if !std::mem::replace(&mut slot.woken, true) && !slot.running {
            if self.ready.is_empty() {
                self.moved_at = Some(Instant::now());
            }
            self.ready.push_back(name.clone());
        }
    }

    /// Takes the oldest and the newest in turns: a newcomer need not wait behind a whole fleet, and nobody starves.
    fn next(&mut self) -> Option<Name> {
        let now = Instant::now();
        while let Some((_, name)) = self.timers.first().filter(|(due, _)| *due <= now).cloned() {
            self.wake(&name);
        }
        self.turn += 1;
        let name = if self.turn.is_multiple_of(2) { self.ready.pop_back() } else { self.ready.pop_front() }?;
        self.moved_at = Some(now);
        self.slots.insert(name.clone(), Slot { running: true, ..Slot::default() });
        Some(name)
    }

    fn finish(&mut self, name: &Name, again_after: Option<Duration>) {
        if self.slots.remove(name).is_some_and(|slot| slot.woken) {
            self.wake(name);
        } else if let Some(delay) = again_after {
            let due = Instant::now() + delay.min(LONGEST_SLEEP);
            self.slots.insert(name.clone(), Slot { due: Some(due), ..Slot::default() });
            self.timers.insert((due, name.clone()));
        }
    }
}

impl Queue {
    pub fn wake(&self, name: &Name) {
        self.state.lock().wake(name);
        self.changed.notify_one();
    }

    pub fn load(&self) -> Load {
        let state = self.state.lock();
        Load {
            waiting: state.ready.len(),
            running: state.slots.values().filter(|slot| slot.running).count(),
            standstill: state.moved_at.filter(|_| !state.ready.is_empty()).map_or(Duration::ZERO, |at| at.elapsed()),
        }
    }

    /// Never returns. Dropping the future ends all passes. Controllers come here through [`super::serve`].
    pub async fn run<C: Controller>(self: Arc<Self>, controller: C, concurrency: usize) {
        let controller = Arc::new(controller);
        let memories = Arc::new(Mutex::new(HashMap::<Name, (Waker, Box<Option<C::Memory>>)>::new()));
        let places = Arc::new(Semaphore::new(concurrency.clamp(1, Semaphore::MAX_PERMITS)));
        let mut passes = JoinSet::new();
        while let Ok(place) = places.clone().acquire_owned().await {
            let name = self.next().await;
            while passes.try_join_next().is_some() {}
            let (queue, controller, memories) = (self.clone(), controller.clone(), memories.clone());
            passes.spawn(async move {
                let known = memories.lock().remove(&name);
                let new = || (Waker(Arc::new((Arc::downgrade(&queue), name.clone()))), Box::new(None));
                let (waker, mut memory) = known.unwrap_or_else(new);
                let pass = AssertUnwindSafe(Box::pin(controller.pass(&waker, &mut memory))).catch_unwind();
                let again_after = holding(place, pass).await.unwrap_or_else(|_| {
                    tracing::error!(%name, "a pass panicked; carrying on from what is stored");
                    *memory = None;
                    Some(AFTER_A_PANIC)
                });
                if memory.is_some() {
                    memories.lock().insert(name.clone(), (waker, memory));
                }
                queue.state.lock().finish(&name, again_after);
                queue.changed.notify_one();
            });
        }
    }

    async fn next(&self) -> Name {
        loop {
            let due = {
                let mut state = self.state.lock();
                if let Some(name) = state.next() {
                    return name;
                }
                state.timers.first().map_or(Instant::now() + LONGEST_SLEEP, |(due, _)| *due)
            };
            tokio::select! {
                () = self.changed.notified() => {}
                () = sleep_until(due) => {}
            }
        }
    }
}

async fn holding<T>(place: OwnedSemaphorePermit, mut pass: impl Future<Output = T> + Unpin) -> T {
    let early = timeout(PLACE_HELD_FOR, &mut pass).await;
    drop(place);
    match early {
        Ok(output) => output,
        Err(_) => pass.await,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wakes_during_a_pass_make_one_more_pass_after_it() {
        let (mut state, name) = (State::default(), Name::new("a", "b"));
        state.wake(&name);
        assert_eq!(state.next(), Some(name.clone()));
        state.wake(&name);
        state.wake(&name);
        assert_eq!(state.next(), None);
        state.finish(&name, Some(Duration::from_secs(60)));
        assert_eq!(state.next(), Some(name.clone()));
        state.finish(&name, None);
        assert_eq!(state.next(), None);
        assert!(state.slots.is_empty() && state.timers.is_empty());
    }

    #[test]
    fn a_newcomer_does_not_wait_behind_a_fleet() {
        let mut state = State::default();
        (0..100).for_each(|n| state.wake(&Name::new("fleet", &n.to_string())));
        state.wake(&Name::new("team", "new"));
        let first_two = [state.next(), state.next()];
        assert!(
            first_two.contains(&Some(Name::new("team", "new"))) && first_two.contains(&Some(Name::new("fleet", "0")))
        );
    }
}
