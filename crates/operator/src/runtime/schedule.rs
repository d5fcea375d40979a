//! Decides which object has the next pass.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::Name;
use crate::metrics::Load;

pub const LONGEST_SLEEP: Duration = Duration::from_secs(24 * 3600);
/// Wakes that follow each other more closely belong to one piece of work.
const QUIET_BETWEEN_WORK: Duration = Duration::from_secs(30);

/// Serves the longest wait and the newest work in turns: nobody starves, and a small change need not wait for a rollout.
///
/// The newest wake would not do. Each pass of a rollout causes more of them, and they would bury the newcomer's.
#[derive(Default)]
pub struct Schedule {
    slots: HashMap<Name, Slot>,
    /// The objects that wait, by their ticket.
    waiting: BTreeMap<u64, Name>,
    /// The work and the ticket of each of them.
    by_work: BTreeSet<(u64, u64)>,
    timers: BTreeSet<(Instant, Name)>,
    /// For each namespace with running passes: how many, and the objects that wait for one to end.
    namespaces: HashMap<Arc<str>, (usize, Vec<Parked>)>,
    /// Numbers both tickets and work.
    counter: u64,
    is_turn_of_newest: bool,
    /// When a pass last began or ended, or an object joined `waiting` while it was empty.
    moved_at: Option<Instant>,
}

struct Parked {
    ticket: u64,
    work: u64,
    name: Name,
}

#[derive(Default)]
struct Slot {
    /// In `waiting`, or due to go there when the running pass ends.
    woken: bool,
    running: bool,
    due: Option<Instant>,
    /// Higher for work that began later.
    work: u64,
    /// The object's own timer does not count.
    woken_at: Option<Instant>,
}

impl Schedule {
    pub fn wake(&mut self, name: &Name, now: Instant) {
        let slot = self.slots.entry(name.clone()).or_default();
        let was_quiet = slot.woken_at.replace(now).is_none_or(|at| now.duration_since(at) >= QUIET_BETWEEN_WORK);
        // A waiting object is filed under its work, and to be woken again while waiting is no news.
        if was_quiet && !slot.woken {
            self.counter += 1;
            slot.work = self.counter;
        }
        self.enqueue(name, now);
    }

    fn enqueue(&mut self, name: &Name, now: Instant) {
        let slot = self.slots.entry(name.clone()).or_default();
        if let Some(due) = slot.due.take() {
            self.timers.remove(&(due, name.clone()));
        }
        if !std::mem::replace(&mut slot.woken, true) && !slot.running {
            if self.waiting.is_empty() {
                self.moved_at = Some(now);
            }
            self.counter += 1;
            self.waiting.insert(self.counter, name.clone());
            self.by_work.insert((slot.work, self.counter));
        }
    }

    /// A namespace starts a pass only while it has fewer running than there are `places` free. So it gets half of them at
    /// most, the next half of the rest, and passes that hang leave room for a newcomer.
    pub fn next(&mut self, now: Instant, places: usize) -> Option<Name> {
        while let Some((_, name)) = self.timers.first().filter(|(due, _)| *due <= now).cloned() {
            self.enqueue(&name, now);
        }
        let free = places.checked_sub(self.running()).filter(|free| *free > 0)?;
        loop {
            let ticket = if self.is_turn_of_newest { self.by_work.last()?.1 } else { *self.waiting.keys().next()? };
            let name = self.waiting.remove(&ticket)?;
            let slot = self.slots.entry(name.clone()).or_default();
            self.by_work.remove(&(slot.work, ticket));
            let (running, parked) = self.namespaces.entry(name.namespace.clone()).or_default();
            if *running >= free {
                parked.push(Parked { ticket, work: slot.work, name });
                continue;
            }
            *running += 1;
            (slot.woken, slot.running) = (false, true);
            self.is_turn_of_newest = !self.is_turn_of_newest;
            self.moved_at = Some(now);
            return Some(name);
        }
    }

    pub fn finish(&mut self, name: &Name, again_after: Option<Duration>, now: Instant) {
        let Some((running, parked)) = self.namespaces.get_mut(&name.namespace) else { return };
        *running -= 1;
        let turns: [fn(&Parked) -> u64; 2] = [|longest| longest.ticket, |newest| u64::MAX - newest.work];
        for rank in turns {
            if let Some(at) = (0..parked.len()).min_by_key(|at| rank(&parked[*at])) {
                let Parked { ticket, work, name } = parked.swap_remove(at);
                self.by_work.insert((work, ticket));
                self.waiting.insert(ticket, name);
            }
        }
        if *running == 0 && parked.is_empty() {
            self.namespaces.remove(&name.namespace);
        }
        self.moved_at = Some(now);
        let Some(slot) = self.slots.get_mut(name) else { return };
        slot.running = false;
        if std::mem::take(&mut slot.woken) {
            self.enqueue(name, now);
        } else if let Some(delay) = again_after {
            let due = now + delay.min(LONGEST_SLEEP);
            slot.due = Some(due);
            self.timers.insert((due, name.clone()));
        } else {
            self.slots.remove(name);
        }
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.timers.first().map(|(due, _)| *due)
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    fn running(&self) -> usize {
        self.namespaces.values().map(|(running, _)| running).sum()
    }

    pub fn load(&self) -> Load {
        let running = self.running();
        Load {
            waiting: self.waiting() + self.namespaces.values().map(|(_, parked)| parked.len()).sum::<usize>(),
            running,
            standstill: self
                .moved_at
                .filter(|_| running == 0 && !self.waiting.is_empty())
                .map_or(Duration::ZERO, |at| at.elapsed()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REQUEUE: Option<Duration> = Some(Duration::from_secs(600));

    fn fleet() -> impl Iterator<Item = Name> {
        (0..100).map(|number| Name::new("fleet", &number.to_string()))
    }

    /// A pass after which the object is woken again, as by a member that it has just written.
    fn busy_pass(schedule: &mut Schedule, now: Instant) -> Name {
        let name = schedule.next(now, 100).unwrap();
        schedule.finish(&name, REQUEUE, now);
        schedule.wake(&name, now);
        name
    }

    #[test]
    fn wakes_during_a_pass_make_one_more_pass_after_it() {
        let (mut schedule, name, now) = (Schedule::default(), Name::new("a", "b"), Instant::now());
        schedule.wake(&name, now);
        assert_eq!(schedule.next(now, 100), Some(name.clone()));
        schedule.wake(&name, now);
        schedule.wake(&name, now);
        assert_eq!(schedule.next(now, 100), None);
        schedule.finish(&name, REQUEUE, now);
        assert_eq!(schedule.next(now, 100), Some(name.clone()));
        schedule.finish(&name, None, now);
        assert_eq!(schedule.next(now, 100), None);
        assert!(schedule.slots.is_empty() && schedule.timers.is_empty() && schedule.by_work.is_empty());
    }

    #[test]
    fn a_newcomer_has_every_other_pass_during_a_rollout_and_the_rollout_goes_on() {
        let (mut schedule, newcomer, now) = (Schedule::default(), Name::new("team", "new"), Instant::now());
        fleet().for_each(|name| schedule.wake(&name, now));
        let under_way: Vec<_> = (0..16).map(|_| schedule.next(now, 100).unwrap()).collect();
        schedule.wake(&newcomer, now);
        for name in &under_way {
            schedule.finish(name, REQUEUE, now);
            schedule.wake(name, now);
        }
        let passes: Vec<_> = (0..200).map(|_| busy_pass(&mut schedule, now)).collect();
        assert_eq!(passes[..8].iter().filter(|name| **name == newcomer).count(), 4);
        assert!(fleet().all(|name| passes.contains(&name)));
    }

    #[test]
    fn a_change_to_a_quiet_object_is_new_work_and_a_timer_is_not() {
        let (mut schedule, start) = (Schedule::default(), Instant::now());
        let (edited, due) = (Name::new("team", "edited"), Name::new("team", "due"));
        for (name, again_after) in [(&edited, REQUEUE), (&due, Some(QUIET_BETWEEN_WORK))] {
            schedule.wake(name, start);
            assert_eq!(schedule.next(start, 100).as_ref(), Some(name));
            schedule.finish(name, again_after, start);
        }
        let now = start + QUIET_BETWEEN_WORK;
        fleet().for_each(|name| schedule.wake(&name, now));
        schedule.wake(&edited, now);
        assert_eq!([schedule.next(now, 100), schedule.next(now, 100)], [fleet().next(), Some(edited)]);
        assert_eq!(schedule.waiting(), 100);
    }
}
